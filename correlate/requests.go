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
		isSettled[i] = d.isFinished() && (s.watermark.Final || d.receipt != nil || !s.waits(s.readyAt(d)))
		if isSettled[i] && d.receipt == nil {
			lastSettled = d.from
		}
	}
	s.out.Requests = make([]Request, 0, len(s.drafts)-len(s.past.requests))
	if s.hasNextCall() && lastSettled != 0 {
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
			isDead := s.isAbandoned(d, lastSettled)
			s.settleRetries(d, isDead)
			if !isDead {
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

// isAbandoned holds for an open request once later work has replaced it and left, or after OpenWait without news.
func (s *settling) isAbandoned(d *draft, lastSettled fact.Time) bool {
	if d.isFinished() {
		return false
	}
	isReplaced := d.isSuperseded() && d.until <= lastSettled && !s.waits(s.endSureAt(d))
	return isReplaced || !s.waits(d.seen().Add(OpenWait))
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

// giveOut lets a request leave, with its claim and its receipt, and counts it in its parent spans.
func (s *settling) giveOut(d *draft) {
	if d.Success {
		d.Final().Error = fact.Error{}
	}
	d.Final().Delay, d.Final().DelayStated = fact.Number{}, false
	s.out.Requests = append(s.out.Requests, d.Request)
	if s.agent.HiddenForks && d.ResponseID != "" {
		s.out.Claims = append(s.out.Claims, claimOf(d))
	}
	if s.hasNextCall() {
		s.out.Receipts = append(s.out.Receipts, receiptFor(d))
	}
	d.prompt.isFixed = true
	for _, g := range s.groupsOf(d.prompt, d.thread) {
		g.count(&d.Request)
		g.Touched = max(g.Touched, d.seen())
	}
}

// keepDraft saves all that the next call needs to build the same draft again.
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
