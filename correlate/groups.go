package correlate

import (
	"cmp"
	"math"
	"slices"

	"llmtail/parsers/fact"
)

// A follower remembers at most this many prompts of a session that have left, and that are idle but open.
const maxPastPrompts, maxIdlePrompts = 8, 64

// groupsOf lists the parent spans of a thread's work.
func (s *settling) groupsOf(p *prompt, threadName string) []*group {
	if threadName == "" {
		return []*group{&p.group}
	}
	return []*group{&p.group, &s.prompts.thread(p, threadName).group}
}

func (g *group) cover(start, end fact.Time) {
	g.Start, g.End = fact.Earlier(g.Start, fact.Earlier(start, end)), max(g.End, end)
}

func (g *group) count(r *Request) {
	g.cover(r.Start(), r.End())
	g.Requests++
	g.Retries += len(r.Attempts) - 1
	if !r.Success {
		g.Failures++
	}
	g.RequestTime += fact.Millis(max(r.End().Since(r.Start()).Value, 0))
	sum := func(total, part fact.Number) fact.Number { return total.Plus(part).Or(part) }
	g.Tokens = fact.Tokens{Input: sum(g.Tokens.Input, r.Tokens.Input), Cached: sum(g.Tokens.Cached, r.Tokens.Cached), Output: sum(g.Tokens.Output, r.Tokens.Output)}
}

// settlePrompts gives out the parent spans whose work is over, and remembers the prompts that may go on.
func (s *settling) settlePrompts() {
	prompts := slices.DeleteFunc(s.prompts.all, func(p *prompt) bool { return !p.isFixed })
	slices.SortStableFunc(prompts, func(a, b *prompt) int { return cmp.Compare(a.Began, b.Began) })
	s.out.Prompts = make([]Group, 0, len(prompts))
	var lastMarked fact.Time
	for _, p := range s.prompts.main {
		if p.IsMarked {
			lastMarked = p.Began
		}
	}
	for i, p := range prompts {
		isCrowdedOut := len(prompts)-i > maxIdlePrompts
		isOver := p.Began < max(lastMarked, s.prompts.unopened) || p.isEnded(s.agent.JoinWindow)
		for j := range p.Threads {
			t := &p.Threads[j]
			s.settleGroup(&t.group, &s.out.Subagents, t.isEnded(s.agent.JoinWindow), isCrowdedOut)
			p.End = max(p.End, t.spanEnd())
			isOver = isOver && (t.HasLeft || t.End == 0)
		}
		s.settleGroup(&p.group, &s.out.Prompts, isOver, isCrowdedOut)
	}
	if s.hasNextCall() {
		s.remember(prompts)
	}
}

func (g *group) isEnded(window fact.Millis) bool {
	return g.EndedAt != 0 && g.EndedAt.Add(window) >= g.End
}

// settleGroup gives out a parent span once its wait has passed, which is short if the log shows that it is over.
func (s *settling) settleGroup(g *group, to *[]Group, isOver, isCrowdedOut bool) {
	wait := SequelWait
	switch {
	case g.isBusy:
		// Its unsettled work has a wait of its own, which ends first.
		wait += SourceWait
	case isCrowdedOut, isOver && s.allHavePassed(g.End.Add(SourceWait)):
		wait = 0
	case isOver && len(s.memory.Heard) == 1:
		wait = fact.Second
	case isOver:
		wait = SourceWait
	}
	if g.HasLeft || g.End == 0 || s.waits(g.Touched.Add(wait)) {
		return
	}
	g.HasLeft = true
	span := g.Group
	span.End = g.spanEnd()
	*to = append(*to, span)
}

func (s *settling) allHavePassed(t fact.Time) bool {
	return !slices.ContainsFunc(s.memory.Heard, func(h heard) bool { return h.Last < t })
}

func (g *group) spanEnd() fact.Time {
	if isWithin(g.EndedAt, g.End, fact.Minute) {
		return max(g.End, g.EndedAt)
	}
	return g.End
}

// remember keeps the open prompts and the latest few, which later work may still join.
func (s *settling) remember(prompts []*prompt) {
	current := openAt(slices.DeleteFunc(slices.Clone(prompts), func(p *prompt) bool { return !p.IsMain }), math.MaxInt64)
	s.memory.Prompts = nil
	for i, p := range prompts {
		if p.HasLeft && !p.isBusy && p != current && len(prompts)-i > maxPastPrompts {
			continue
		}
		if p.End == 0 && !p.isBusy && len(prompts)-i > maxIdlePrompts {
			continue
		}
		kept := *p
		kept.isBusy, kept.opener = false, nil
		for j := range kept.Threads {
			kept.Threads[j].isBusy = false
		}
		s.memory.Prompts = append(s.memory.Prompts, kept)
	}
}
