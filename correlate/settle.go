package correlate

import (
	"slices"

	"llmtail/parsers/fact"
)

// settleRequests gives out the requests that need wait no longer, and every retry that is proven.
func (s *settling) settleRequests() {
	var lastSettled fact.Time
	isSettled := make([]bool, len(s.drafts))
	for i, d := range s.drafts {
		if isSettled[i] = d.isFinished() && (s.mark.Final || d.receipt != nil || !s.waits(s.readyAt(d))); isSettled[i] && d.receipt == nil {
			lastSettled = d.from
		}
	}
	s.out.Requests = make([]Request, 0, len(s.drafts)-len(s.past.requests))
	if s.mark.Now != 0 && lastSettled != 0 {
		s.out.Receipts = make([]Receipt, 0, cap(s.out.Requests)+len(s.tools))
	}
	for i, d := range s.drafts {
		switch {
		case d.receipt != nil:
			s.out.Late += len(d.chains) - 1 + len(d.notes)
		case isSettled[i] && d.isCopy:
			s.out.Copies++
		case isSettled[i]:
			s.settleRetries(d, true)
			s.giveOut(d)
		case d.isCopy:
			s.keepDraft(d)
		default:
			// An open request is forgotten once later work has replaced it and left.
			isDead := !d.isFinished() && (d.isSuperseded() && d.until <= lastSettled && !s.waits(s.endSureAt(d)) || !s.waits(d.seen().Add(OpenWait)))
			if s.settleRetries(d, isDead); !isDead {
				s.keepDraft(d)
			}
		}
	}
	for i, d := range s.drafts {
		if isSettled[i] {
			s.keepContested(d.doubts)
		}
	}
	s.out.SortRequests()
}

// keepContested keeps the notes that a leaving request could have had from falling to its rival.
func (s *settling) keepContested(doubts []*fact.Fact) {
	for _, f := range doubts {
		if kept, isKept := s.kept[f]; isKept && f.Kind != fact.Failed {
			note := *kept
			note.Flags |= fact.Contested
			s.keepAs(f, &note)
		}
	}
}

func (d *draft) isSuperseded() bool {
	return slices.ContainsFunc(d.chains, func(c *chain) bool { return c.isSuperseded })
}

// seen is when the draft's latest evidence came.
func (d *draft) seen() (seen fact.Time) {
	for _, c := range d.chains {
		seen = max(seen, c.last().Seen)
	}
	for _, note := range d.notes {
		seen = max(seen, note.Seen)
	}
	return seen
}

// readyAt is when a finished request may leave, on llmtail's clock.
func (s *settling) readyAt(d *draft) fact.Time {
	ended := d.seen()
	var ready fact.Time
	if d.outcome == fact.Failure && !d.isConcluded {
		ready = ended.Add(SequelWait)
	}
	for _, c := range d.chains {
		if last := c.last(); c.isFinished() && (endsRequest(last) || c == d.ending) {
			ended = min(ended, last.Seen)
			if c == d.ending {
				ready = max(ready, last.Seen.Add(last.Hold))
			} else {
				ready = max(ready, last.Seen.Add(min(last.Hold, SourceWait)))
			}
		}
	}
	if s.awaitsSource(d) || d.thread != "" && !d.prompt.isMainOrCopy() {
		ready = max(ready, ended.Add(SourceWait))
	}
	if d.hidesAttempts || len(d.chains) == 1 && d.chains[0].isBlind() {
		// A source that shows more may not have written its first line yet.
		ready = max(ready, s.memory.Born.Add(SourceWait))
	}
	if d.outcome == fact.Failure {
		ready = max(ready, s.endSureAt(d))
	}
	if d.prompt != nil && d.prompt.opener != d {
		ready = max(ready, s.traceSureAt(d))
	}
	return ready
}

// endSureAt is when to stop waiting for a source that may show further attempts before the boundary that another has told of.
func (s *settling) endSureAt(d *draft) (sure fact.Time) {
	for _, c := range d.chains {
		if c.boundary != nil && c.boundary.Source != c.source.Name && s.heardFrom(c.source.Name).mayLagBehind(recorded(c.boundary)) {
			sure = max(sure, c.boundary.Seen.Add(SourceWait))
		}
	}
	return sure
}

// idSureAt is when to stop waiting for a source that may show an earlier record of the request, on which its id rests.
func (s *settling) idSureAt(d *draft) fact.Time {
	earliest := d.earliest()
	mayPrecede := slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		source := s.agent.Source(h.Source)
		return source.Sees&d.role != 0 && !source.Batched && d.chainOf(h.Source) == nil && (h.mayLagBehind(recorded(earliest.first())) || earliest.source.Batched)
	})
	if !mayPrecede {
		return 0
	}
	return earliest.first().Seen.Add(SourceWait)
}

// traceSureAt is the same for the request's trace id, which rests on the id of its prompt's first request.
func (s *settling) traceSureAt(d *draft) fact.Time {
	if d.prompt.opener == nil {
		return 0
	}
	return s.idSureAt(d.prompt.opener)
}

func (p *prompt) isMainOrCopy() bool { return p == nil || p.IsMain }

// awaitsSource reports whether some source of the session may yet tell more of the request.
func (s *settling) awaitsSource(d *draft) bool {
	return slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		if c := d.chainOf(h.Source); c != nil {
			// Another of its files may yet show a request that a note fits as well.
			return !c.isFinished() || s.stopsShort(c, d) || h.IsSpread && d.thread != "" && len(d.notes) > 0
		}
		// A source that is written late may date other records after the end before it tells of the request.
		source := s.agent.Source(h.Source)
		// One that ranks high is expected to give an account, even if this is its first.
		h.HasAttempts = h.HasAttempts || slices.ContainsFunc(d.chains, func(c *chain) bool { return source.IdentityRank < c.source.IdentityRank })
		return source.Batched && source.Sees&d.role != 0 || s.isBehind(h, d.role, d.to) || s.owesWarning(h, d)
	})
}

// owesWarning reports whether a source that only warns has yet to reach one of the request's retries.
func (s *settling) owesWarning(h heard, d *draft) bool {
	if s.agent.Source(h.Source).Sees != 0 || len(d.Attempts) == 1 {
		return false
	}
	failed := d.Attempts[len(d.Attempts)-2].End
	hasWarned := slices.ContainsFunc(d.notes, func(note *fact.Fact) bool {
		return note.Source == h.Source && isWithin(recorded(note), failed, s.agent.NoteWindow)
	})
	return !hasWarned && !s.leftAsStray(failed, "") && h.mayLagBehind(failed.Add(s.agent.NoteWindow))
}

func (s *settling) isBehind(h heard, role fact.Role, end fact.Time) bool {
	if h.HasAttempts {
		// Its own account of the same end may be dated later.
		end = end.Add(s.agent.JoinWindow)
	}
	return s.agent.Source(h.Source).Sees&role != 0 && h.mayLagBehind(end)
}

func (s *settling) giveOut(d *draft) {
	if d.Success {
		d.Final().Error = fact.Error{}
	}
	d.Final().Delay, d.Final().DelayStated = fact.Number{}, false
	s.out.Requests = append(s.out.Requests, d.Request)
	if s.agent.HiddenForks && d.ResponseID != "" {
		s.out.Claims = append(s.out.Claims, claimOf(d))
	}
	if s.mark.Now != 0 {
		s.out.Receipts = append(s.out.Receipts, receiptFor(d))
	}
	d.prompt.isFixed = true
	for _, g := range s.groupsOf(d.prompt, d.thread) {
		g.count(&d.Request)
		g.Touched = max(g.Touched, d.seen())
	}
}

func (s *settling) keepDraft(d *draft) {
	for _, c := range d.chains {
		for _, f := range c.attempts {
			s.keep(f)
		}
		// What ended the chain may leave first.
		if c.boundary != nil {
			s.keep(c.boundary)
		} else if c.isSuperseded {
			closed := *c.last()
			closed.Verdict = fact.Final
			s.keepAs(c.last(), &closed)
		}
	}
	for _, f := range slices.Concat(d.notes, d.marks, d.doubts) {
		s.keep(f)
	}
	if d.prompt == nil {
		return
	}
	isRunning := d.isFinished() || !slices.ContainsFunc(d.chains, func(c *chain) bool { return c.isClosed })
	for _, g := range s.groupsOf(d.prompt, d.thread) {
		g.isBusy, g.Touched = g.isBusy || isRunning, max(g.Touched, d.seen())
	}
}
