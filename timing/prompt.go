package timing

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Prompt is one prompt's work and where its time went. Every millisecond from Start to End is in exactly one phase.
type Prompt struct {
	correlate.Place
	Start, End fact.Time
	// Requests are ordered by end time, and there is at least one.
	Requests  []Request
	Tools     []*correlate.Tool
	Subagents []*correlate.Group
	Split     Split
}

// Prompts gathers a whole session's prompts that have requests. They borrow from the result.
func Prompts(result *correlate.Result) []Prompt {
	prompts := make([]Prompt, 0, len(result.Prompts))
	index := make(map[correlate.TraceID]int, len(result.Prompts))
	counts := make([]int, 0, len(result.Prompts))
	for i := range result.Requests {
		r := &result.Requests[i]
		at, found := index[r.Trace]
		if !found {
			at, index[r.Trace] = len(prompts), len(prompts)
			prompts, counts = append(prompts, Prompt{Place: r.Place}), append(counts, 0)
		}
		counts[at]++
	}
	for i := range result.Requests {
		r := &result.Requests[i]
		at := index[r.Trace]
		if prompts[at].Requests == nil {
			prompts[at].Requests = make([]Request, 0, counts[at])
		}
		prompts[at].Requests = append(prompts[at].Requests, Request{r, Of(r)})
	}
	for i := range result.Tools {
		if at, found := index[result.Tools[i].Trace]; found {
			prompts[at].Tools = append(prompts[at].Tools, &result.Tools[i])
		}
	}
	for i := range result.Subagents {
		if at, found := index[result.Subagents[i].Trace]; found {
			prompts[at].Subagents = append(prompts[at].Subagents, &result.Subagents[i])
		}
	}
	for i := range result.Prompts {
		group := &result.Prompts[i]
		if at, found := index[group.Trace]; found {
			p := &prompts[at]
			project := p.Project
			p.Place, p.Start, p.End = group.Place, group.Start, group.End
			p.Project = cmp.Or(p.Project, project)
		}
	}
	var scratch sweep
	for i := range prompts {
		prompts[i].measure(&scratch)
	}
	return prompts
}

// Alone views one request as if it were a whole prompt.
func (r *Request) Alone() *Prompt {
	p := &Prompt{Place: r.Place, Requests: []Request{*r}}
	p.measure(&sweep{})
	return p
}

// Clone copies the prompt, so that keeping it does not keep its session.
func (p *Prompt) Clone() *Prompt {
	clone := *p
	clone.Requests, clone.Tools, clone.Subagents = slices.Clone(p.Requests), cloneEach(p.Tools), cloneEach(p.Subagents)
	for i, r := range p.Requests {
		request := *r.Request
		request.Attempts = slices.Clone(r.Attempts)
		clone.Requests[i].Request = &request
	}
	return &clone
}

func cloneEach[T any](items []*T) []*T {
	clones := make([]*T, len(items))
	for i, item := range items {
		clone := *item
		clones[i] = &clone
	}
	return clones
}

// Model is the one that did most of the prompt's own work: main-thread requests count first, then time, then number.
func (p *Prompt) Model() string {
	first := p.Requests[0].Model
	if !slices.ContainsFunc(p.Requests, func(r Request) bool { return r.Model != first }) {
		return first
	}
	weights, best := map[string][4]int64{}, first
	for _, r := range p.Requests {
		weight := weights[r.Model]
		if r.Subagent == "" && !r.Side && r.Model != "" {
			weight[0], weight[1] = 1, weight[1]+r.Timing.Duration.Value
		}
		weight[2], weight[3] = weight[2]+r.Timing.Duration.Value, weight[3]+1
		if leader := weights[best]; slices.Compare(weight[:], leader[:]) > 0 {
			best = r.Model
		}
		weights[r.Model] = weight
	}
	return best
}

func (p *Prompt) measure(scratch *sweep) {
	for i := range p.Requests {
		p.Start, p.End = fact.Earlier(p.Start, p.Requests[i].Began()), max(p.End, p.Requests[i].End())
	}
	for _, tool := range p.Tools {
		p.Start, p.End = fact.Earlier(p.Start, fact.Earlier(tool.Start, tool.End)), max(p.End, tool.End)
	}
	for _, segment := range scratch.flatten(p) {
		p.Split[segment.Phase] += segment.Length()
	}
}

// sweep walks along a prompt's time. It keeps its buffers from one prompt to the next.
type sweep struct {
	segments []Segment
	edges    []edge
}

type edge struct {
	at    fact.Time
	phase Phase
	// opens is 1 where a phase begins and -1 where it ends.
	opens int8
	// isUntimed marks the first moment known of a request without a start.
	isUntimed bool
}

func (s *sweep) flatten(p *Prompt) []Segment {
	s.gather(p)
	var running [PhaseCount]int
	running[Rest] = 1
	at, flat := p.Start, s.segments[:0]
	for _, e := range s.edges {
		if e.at > at {
			phase := Phase(slices.IndexFunc(running[:], func(n int) bool { return n > 0 }))
			if phase == Rest && e.isUntimed {
				phase = Untimed
			}
			if last := len(flat) - 1; last >= 0 && flat[last].Phase == phase {
				flat[last].End = e.at
			} else {
				flat = append(flat, Segment{phase, at, e.at})
			}
			at = e.at
		}
		running[e.phase] += int(e.opens)
	}
	s.segments = flat
	return flat
}

// gather lists the moments at which anything begins or ends, in order.
func (s *sweep) gather(p *Prompt) {
	s.segments, s.edges = s.segments[:0], append(s.edges[:0], edge{at: p.End})
	for i := range p.Requests {
		r := &p.Requests[i]
		if s.segments = r.AppendSegments(s.segments); !r.Timing.Duration.Known {
			s.edges = append(s.edges, edge{at: r.Began(), isUntimed: true})
		}
	}
	for _, tool := range p.Tools {
		if segment, isTimed := ToolSegment(tool); isTimed {
			s.segments = append(s.segments, segment)
		}
	}
	for _, segment := range s.segments {
		s.edges = append(s.edges, edge{at: segment.Start, phase: segment.Phase, opens: 1}, edge{at: segment.End, phase: segment.Phase, opens: -1})
	}
	slices.SortFunc(s.edges, func(a, b edge) int {
		if a.at != b.at || a.isUntimed == b.isUntimed {
			return cmp.Compare(a.at, b.at)
		}
		if a.isUntimed {
			return -1
		}
		return 1
	})
}
