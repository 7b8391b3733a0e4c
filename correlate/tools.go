package correlate

import (
	"slices"

	"llmtail/parsers/fact"
)

// settleTools gives out each tool call once, as its best source tells it.
func (s *settling) settleTools() {
	calls := s.toolCalls()
	session := fact.KeyOf("tool", s.agent.Name, s.session)
	s.out.Tools = make([]Tool, 0, len(calls))
	for _, f := range calls {
		tool := Tool{
			Place: Place{Agent: s.agent.Name, Session: s.session}, ID: ID(session.With(int64(f.Key)).With(int64(f.End))),
			Name: f.Name, Start: fact.Earlier(f.Start, f.End), End: f.End,
			Success: f.Outcome == fact.Success, AwaitsPerson: f.Flags.Has(fact.AwaitsPerson),
		}
		if s.past.left[tool.ID] || slices.ContainsFunc(s.past.tools[f.Key], func(other *fact.Fact) bool { return s.isSameCall(f, other) }) {
			continue
		}
		p := s.prompts.find(callerOf(f), f.Prompt, tool.Start)
		if s.toolWaits(f, p) {
			s.keep(f)
			if p != nil {
				p.isBusy = true
			}
			continue
		}
		if p == nil || !p.isFixed {
			// No request of this session called it: it is copied history, or its request is lost.
			continue
		}
		tool.take(f)
		tool.Origin = combineOrigins(p.Origin, tool.Origin)
		s.enter(&tool.Place, p, f.Thread)
		for _, g := range s.groupsOf(p, f.Thread) {
			g.cover(tool.Start, tool.End)
			g.Touched = max(g.Touched, f.Seen)
		}
		s.out.Tools = append(s.out.Tools, tool)
		if s.hasNextCall() {
			summary := fact.Fact{Kind: fact.Tool, Source: f.Source, Key: f.Key, At: f.At, Start: f.Start, End: f.End}
			s.out.Receipts = append(s.out.Receipts, Receipt{ID: tool.ID, End: tool.End, kind: toolReceipt, summary: summary})
		}
	}
}

// toolCalls lists the finished calls, each from its best source.
func (s *settling) toolCalls() []*fact.Fact {
	calls := slices.DeleteFunc(s.tools, func(f *fact.Fact) bool { return f.End == 0 || f.Outcome == fact.Open || f.Outcome == fact.Void })
	if len(s.memory.Heard) == 1 {
		return calls
	}
	latest := make(map[fact.Key]int, len(calls))
	best := calls[:0]
	for _, f := range calls {
		if i, isKnown := latest[f.Key]; !isKnown || !s.isSameCall(f, best[i]) {
			latest[f.Key], best = len(best), append(best, f)
		} else if s.agent.Source(f.Source).TimingRank < s.agent.Source(best[i].Source).TimingRank {
			best[i] = f
		}
	}
	return best
}

// isSameCall judges two facts with one call id.
func (s *settling) isSameCall(a, b *fact.Fact) bool {
	if a.Source == b.Source {
		return a.At == b.At
	}
	return a.Earliest() <= b.End.Add(s.agent.JoinWindow) && b.Earliest() <= a.End.Add(s.agent.JoinWindow)
}

func (s *settling) toolWaits(f *fact.Fact, p *prompt) bool {
	if s.watermark.Final {
		return false
	}
	if s.waits(f.Seen) {
		// A replay of old logs reads ahead of its clock.
		return true
	}
	isInUnopenedPrompt := f.Thread == "" && s.prompts.unopened != 0 && s.prompts.unopened <= f.Earliest()
	if isInUnopenedPrompt || p != nil && !p.isFixed {
		// The request that called it has not left yet.
		return s.waits(f.Seen.Add(SequelWait + SourceWait))
	}
	awaitsSource := slices.ContainsFunc(s.memory.Heard, func(h heard) bool { return h.Source != f.Source && s.isBehind(h, f.Role, f.End) })
	return (p == nil || awaitsSource) && s.waits(f.Seen.Add(SourceWait))
}
