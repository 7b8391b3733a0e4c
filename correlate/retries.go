package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// retryWait lets a retry's other sources add its status and delay, which they write at about the same moment.
const retryWait = fact.Second / 4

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
		if !d.hidesAttempts || i < d.counted || s.isWitnessed(d) {
			retry.Number = fact.Some(int64(i + 1))
		}
		if s.past.left[retry.ID] || s.leftAsStray(retry.At, "") {
			continue
		}
		if !isLastChance && (s.noteWaits(d, retry.At) || s.retryWaits(d, i == count-1)) {
			return
		}
		d.prompt.isFixed = true
		s.giveOutRetry(retry, "")
	}
}

// noteWaits reports whether only a note tells of the retry at a time, while a source that
// has not come so far may yet show that it was another request's.
func (s *settling) noteWaits(d *draft, at fact.Time) bool {
	note := cmp.Or(d.noteAt(fact.Started, at), d.noteAt(fact.Failed, at))
	if note == nil || slices.ContainsFunc(d.chains, func(c *chain) bool { return c.failsNear(at, s.agent.NoteWindow) }) {
		return false
	}
	mayDiffer := slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		return h.Source != note.Source && s.agent.Source(h.Source).Sees&note.Role != 0 && h.mayLagBehind(at)
	})
	return mayDiffer && s.waits(note.Seen.Add(SourceWait))
}

// retryWaits reports whether another source may be about to add to a retry, or to show an earlier
// record of its request, on which the ids rest.
func (s *settling) retryWaits(d *draft, isLatest bool) bool {
	if len(s.memory.Heard) == 1 {
		return false
	}
	if s.waits(max(s.idSureAt(d), s.traceSureAt(d))) {
		return true
	}
	return isLatest && !d.isSuperseded() && s.waits(d.seen().Add(retryWait))
}

func (s *settling) giveOutRetry(retry Retry, source string) {
	s.out.Retries = append(s.out.Retries, retry)
	if retry.Parent == 0 {
		s.past.addStray(retry.At, source)
	}
	if !s.hasNextCall() {
		return
	}
	receipt := Receipt{ID: retry.ID, End: retry.At, kind: retryReceipt, request: retry.Parent}
	if retry.Parent == 0 {
		receipt.summary = fact.Fact{Kind: fact.Failed, Source: source}
	}
	s.out.Receipts = append(s.out.Receipts, receipt)
}

// leftAsStray reports whether another source's warning at about this time has left on its own.
func (s *settling) leftAsStray(at fact.Time, source string) bool {
	i, _ := slices.BinarySearchFunc(s.past.strays, at.Add(-s.agent.NoteWindow), stray.compare)
	for _, other := range s.past.strays[i:min(len(s.past.strays), i+maxNeighbours)] {
		if other.at > at.Add(s.agent.NoteWindow) {
			break
		}
		if other.source != source {
			return true
		}
	}
	return false
}

// settleWarnings gives out the retry warnings that no request has taken, without span context.
func (s *settling) settleWarnings() {
	s.out.Retries = slices.Grow(s.out.Retries, len(s.strays))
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
