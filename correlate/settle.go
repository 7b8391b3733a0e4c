package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// retryWait lets a retry's other sources add its status and delay, which they write at about the same moment.
const retryWait = fact.Second / 4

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
			isDead := !d.isFinished() && (d.isSuperseded() && d.until <= lastSettled || !s.waits(d.seen().Add(OpenWait)))
			if s.settleRetries(d, isDead); !isDead {
				s.keepDraft(d)
			}
		}
	}
	slices.SortStableFunc(s.out.Requests, func(a, b Request) int { return cmp.Compare(a.End(), b.End()) })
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
	return ready
}

func (p *prompt) isMainOrCopy() bool { return p == nil || p.IsMain }

// awaitsSource reports whether some source of the session may yet tell more of the request.
func (s *settling) awaitsSource(d *draft) bool {
	return slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		if c := d.chainOf(h.Source); c != nil {
			return !c.isFinished() || s.stopsShort(c, d)
		}
		return s.isBehind(h, d.role, d.to)
	})
}

func (s *settling) isBehind(h heard, role fact.Role, end fact.Time) bool {
	if h.HasAttempts {
		// Its own account of the same end may be dated later.
		end = end.Add(s.agent.JoinWindow)
	}
	return s.agent.Source(h.Source).Sees&role != 0 && h.Last < end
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
		if c.isSuperseded {
			// What ended the chain may leave first.
			closed := *c.last()
			closed.Verdict = fact.Final
			s.keepAs(c.last(), closed)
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

// settleRetries gives out the proven retries of a request that have not left yet.
func (s *settling) settleRetries(d *draft, isLastChance bool) {
	count := len(d.Attempts) - 1
	if d.isRetryAnnounced {
		count++
	}
	for i := range count {
		a := &d.Attempts[i]
		retry := Retry{Place: d.Place, ID: d.ID.Child("retry", i+1), Model: d.Model, At: a.End, Error: a.Error, Delay: a.Delay.Or(a.roundedDelay)}
		if retry.At == 0 && i+1 < len(d.Attempts) {
			retry.At = d.Attempts[i+1].Start
		}
		retry.At, retry.Parent = cmp.Or(retry.At, a.Start, d.from), d.ID
		if !d.hidesAttempts || s.isWitnessed(d) {
			retry.Number = fact.Some(int64(i + 1))
		}
		if s.past.left[retry.ID] || s.leftAsStray(retry.At, "") {
			continue
		}
		if !isLastChance && s.retryWaits(d, i == count-1) {
			return
		}
		d.prompt.isFixed = true
		s.giveOutRetry(retry, "")
	}
}

// retryWaits reports whether another source may be about to add to a retry, or to show an earlier
// record of its request, on which the ids rest.
func (s *settling) retryWaits(d *draft, isLatest bool) bool {
	if len(s.memory.Heard) == 1 {
		return false
	}
	earliest := d.earliest()
	mayPrecede := slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		source := s.agent.Source(h.Source)
		return source.Sees&d.role != 0 && !source.Batched && d.chainOf(h.Source) == nil && (h.Last < recorded(earliest.first()) || earliest.source.Batched)
	})
	if mayPrecede && s.waits(earliest.first().Seen.Add(SourceWait)) {
		return true
	}
	return isLatest && !d.isSuperseded() && s.waits(d.seen().Add(retryWait))
}

func (d *draft) chainOf(source string) *chain {
	if i := slices.IndexFunc(d.chains, func(c *chain) bool { return c.source.Name == source }); i >= 0 {
		return d.chains[i]
	}
	return nil
}

func (s *settling) giveOutRetry(retry Retry, source string) {
	s.out.Retries = append(s.out.Retries, retry)
	receipt := Receipt{ID: retry.ID, End: retry.At, kind: retryReceipt, request: retry.Parent}
	if retry.Parent == 0 {
		receipt.summary = fact.Fact{Kind: fact.Failed, Source: source}
		if s.past.retried == nil {
			s.past.retried = map[ID][]*Receipt{}
		}
		s.past.retried[0] = append(s.past.retried[0], &receipt)
	}
	s.out.Receipts = append(s.out.Receipts, receipt)
}

// leftAsStray reports whether another source's warning at about this time has left on its own.
func (s *settling) leftAsStray(at fact.Time, source string) bool {
	for _, r := range slices.Backward(s.past.retried[0]) {
		if r.End < at.Add(-s.agent.NoteWindow) && s.mark.Final {
			break
		}
		if r.summary.Source != source && isWithin(r.End, at, s.agent.NoteWindow) {
			return true
		}
	}
	return false
}

// settleWarnings gives out the retry warnings that no request has taken, without span context.
func (s *settling) settleWarnings() {
	for _, f := range s.strays {
		if s.waits(f.Seen.Add(SourceWait)) {
			s.keep(f)
			continue
		}
		retry := Retry{
			Place: Place{Agent: s.agent.Name, Session: s.session, Subagent: cmp.Or(f.Name, f.Thread)},
			ID:    ID(fact.KeyOf("warning", s.agent.Name, s.session).With(int64(f.Key))),
			Model: f.Model, At: recorded(f), Number: f.Number, Error: f.Error, Delay: f.Delay,
		}
		retry.take(f)
		retry.Origin = cmp.Or(retry.Origin, noOrigin)
		if !s.past.left[retry.ID] && !s.leftAsStray(retry.At, f.Source) {
			s.giveOutRetry(retry, f.Source)
		}
	}
}
