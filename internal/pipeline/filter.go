package pipeline

import (
	"path"
	"slices"
	"strings"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Filter selects requests, and the retries, tools and prompts that go with them. The zero Filter selects all.
type Filter struct {
	// Since is inclusive and Until exclusive. They select by a request's end.
	Since, Until fact.Time
	// A request must match one entry of each list that is not empty, in any letter case.
	// A model may be a glob, and a session may be shortened.
	Agents, Models, Sessions []string
}

// Apply removes from a result what the filter does not select.
//
// A retry goes with its request, where that is in the result. A parent span goes by its own end, so that
// windows that adjoin give it once, or stays for the sake of a request that is selected.
func (f *Filter) Apply(result *correlate.Result) {
	if f.Since == 0 && f.Until == 0 && len(f.Agents)+len(f.Models)+len(f.Sessions) == 0 {
		return
	}
	isSelected := map[correlate.ID]bool{}
	isTraced := map[correlate.TraceID]bool{}
	result.Requests = slices.DeleteFunc(result.Requests, func(r correlate.Request) bool {
		selected := f.Selects(&r)
		isSelected[r.ID], isSelected[r.Parent] = selected, isSelected[r.Parent] || selected
		isTraced[r.Trace] = isTraced[r.Trace] || selected
		return !selected
	})
	result.Retries = slices.DeleteFunc(result.Retries, func(r correlate.Retry) bool {
		if selected, isHere := isSelected[r.Parent]; isHere {
			return !selected
		}
		return !f.selects(&r.Place, r.At) || !f.selectsModel(r.Model)
	})
	// A trace whose requests have all left earlier has no model to go by.
	selectsTrace := func(id correlate.TraceID) bool {
		selected, isHere := isTraced[id]
		return selected || !isHere || len(f.Models) == 0
	}
	result.Tools = slices.DeleteFunc(result.Tools, func(t correlate.Tool) bool { return !f.selects(&t.Place, t.End) || !selectsTrace(t.Trace) })
	result.Subagents = slices.DeleteFunc(result.Subagents, func(g correlate.Group) bool {
		return !isSelected[g.ID] && (!f.selects(&g.Place, g.End) || !selectsTrace(g.Trace))
	})
	result.Prompts = slices.DeleteFunc(result.Prompts, func(g correlate.Group) bool {
		return !isTraced[g.Trace] && (!f.selects(&g.Place, g.End) || !selectsTrace(g.Trace))
	})
}

// Selects reports whether the filter selects a request.
func (f *Filter) Selects(r *correlate.Request) bool {
	return f.selects(&r.Place, r.End()) && f.selectsModel(r.Model)
}

func (f *Filter) selects(place *correlate.Place, end fact.Time) bool {
	return f.selectsSpan(end, end) && f.selectsAgent(place.Agent) && f.selectsSession(place.Session)
}

// rulesOut reports whether a session need not even be correlated.
func (f *Filter) rulesOut(s *session) bool {
	// An original must still claim its requests, or its fork would be credited with them.
	return !f.selectsSpan(s.first, s.last) || !f.selectsAgent(s.agent.Name) || !s.agent.HiddenForks && !f.selectsSession(s.id)
}

func (f *Filter) selectsSpan(first, last fact.Time) bool {
	return last >= f.Since && (f.Until == 0 || first < f.Until)
}

func (f *Filter) selectsAgent(agent string) bool {
	return matchesAny(f.Agents, agent, strings.EqualFold)
}

func (f *Filter) selectsSession(session string) bool {
	return matchesAny(f.Sessions, session, func(prefix, id string) bool {
		return strings.EqualFold(prefix, id[:min(len(id), len(prefix))])
	})
}

func (f *Filter) selectsModel(model string) bool {
	return matchesAny(f.Models, model, func(glob, name string) bool {
		// A slash in a model's name is an ordinary character.
		flatten := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
		isMatch, _ := path.Match(flatten(glob), flatten(name))
		return isMatch || strings.EqualFold(glob, name)
	})
}

func matchesAny(patterns []string, value string, matches func(pattern, value string) bool) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, value) })
}
