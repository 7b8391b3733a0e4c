package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// chain is one source's account of one request.
type chain struct {
	source *fact.Source
	caller
	// attempts is never empty.
	attempts []*fact.Fact
	// The chain is known to cover from..to. If it is unfinished, the request may run on to until.
	from, to, until fact.Time
	// isClosed means that no further attempt will join.
	isClosed bool
	// isSuperseded means that later work has begun in its lane.
	isSuperseded bool
	// boundary is the start or end of a prompt that closed it, if one did.
	boundary *fact.Fact
	// receipt is set if the chain stands for a request that has left.
	receipt *Receipt
	draft   *draft
}

func (c *chain) first() *fact.Fact { return c.attempts[0] }
func (c *chain) last() *fact.Fact  { return c.attempts[len(c.attempts)-1] }

func (c *chain) isFinished() bool { return c.last().Outcome != fact.Open && c.last().End != 0 }

// isBlind holds if the source would not show a retry, so that one attempt may stand for several.
func (c *chain) isBlind() bool {
	return slices.ContainsFunc(c.attempts, func(f *fact.Fact) bool { return f.Flags.Has(fact.Blind) })
}

func (c *chain) failsNear(t fact.Time, window fact.Millis) bool {
	at := len(c.attempts) - len(after(c.attempts, t))
	near := c.attempts[max(at-nearAttempts, 0):min(at+nearAttempts, len(c.attempts))]
	return slices.ContainsFunc(near, func(f *fact.Fact) bool { return f.Outcome == fact.Failure && isWithin(f.End, t, window) })
}

// endsRequest holds for an attempt that no retry can follow.
func endsRequest(f *fact.Fact) bool { return f.Outcome == fact.Success || f.Verdict == fact.Final }

// chains links each source's attempts into requests.
func (s *settling) chains() []*chain {
	type lane struct {
		source string
		caller
		key fact.Key
	}
	// Only a chain that is unfinished or may go on needs to know what follows it.
	waiting := map[lane]*chain{}
	store := resize(&s.scratch.chains, len(s.attempts))[:0]
	chains := make([]*chain, 0, len(s.attempts)+len(s.past.requests))
	for i, f := range s.attempts {
		in := lane{f.Source, callerOf(f), f.Lane}
		c := waiting[in]
		if c != nil && s.isSequel(c.last(), f) {
			c.attempts = append(c.attempts, f)
		} else {
			if c != nil {
				c.isClosed, c.isSuperseded, c.until = true, true, f.Beginning()
			}
			store = append(store, chain{source: s.agent.Source(f.Source), caller: in.caller, attempts: s.attempts[i : i+1 : i+1]})
			c = &store[len(store)-1]
			chains = append(chains, c)
		}
		if c.isClosed = endsRequest(f); c.isClosed && c.isFinished() {
			delete(waiting, in)
		} else {
			waiting[in] = c
		}
	}
	for _, c := range chains {
		s.setExtent(c)
	}
	return append(chains, s.past.chains()...)
}

// isSequel reports whether next is a retry of previous, which is the attempt before it in its lane.
func (s *settling) isSequel(previous, next *fact.Fact) bool {
	if endsRequest(previous) || recorded(next) > previous.Latest().Add(SequelWait) {
		return false
	}
	boundary := s.boundaryAfter(previous)
	return boundary == nil || recorded(boundary) > next.Earliest()
}

// boundaryAfter is the first start or end of a prompt after an attempt, on its thread, or nil.
func (s *settling) boundaryAfter(attempt *fact.Fact) *fact.Fact {
	first := func(marks []*fact.Fact, since fact.Time, applies func(*fact.Fact) bool) *fact.Fact {
		marks = after(marks, since)
		for _, mark := range marks[:min(len(marks), maxNeighbours)] {
			// Another source may date an open attempt's own prompt after its start.
			if (attempt.End != 0 || mark.Source == attempt.Source) && applies(mark) {
				return mark
			}
		}
		return nil
	}
	began := first(s.promptMarks, attempt.Latest()+1, func(*fact.Fact) bool {
		// Side calls of one kind share a lane, and the agent drops a failed one when the person goes on.
		return callerOf(attempt).isMain() || attempt.Role == fact.Side && attempt.Outcome == fact.Failure
	})
	ended := first(s.endMarks, attempt.Latest(), func(end *fact.Fact) bool {
		return end.Thread == attempt.Thread && attempt.Role != fact.Side && !differ(end.Prompt, attempt.Prompt) && recorded(end) > attempt.NotBefore
	})
	if began == nil || ended != nil && recorded(ended) <= recorded(began) {
		return ended
	}
	return began
}

// setExtent finds the time that a chain covers, and how long its request may run on.
func (s *settling) setExtent(c *chain) {
	first, last := c.first(), c.last()
	c.from = cmp.Or(first.Start, first.NotBefore, first.Earliest())
	c.to = max(c.from, cmp.Or(last.End, last.Latest()))
	if endsRequest(last) && c.isFinished() {
		c.until = c.to
		return
	}
	if c.boundary = s.boundaryAfter(last); c.boundary != nil {
		c.isClosed, c.isSuperseded, c.until = true, true, fact.Earlier(c.until, recorded(c.boundary))
	}
	c.until = max(c.to, fact.Earlier(c.until, c.to.Add(OpenWait)))
}
