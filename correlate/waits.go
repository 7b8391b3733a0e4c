package correlate

import (
	"slices"

	"llmtail/parsers/fact"
)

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
	// The main thread's log may yet show the prompt that a sub-agent works for. A copy has no prompt.
	lacksMainPrompt := d.thread != "" && d.prompt != nil && !d.prompt.IsMain
	if lacksMainPrompt || s.awaitsSource(d) {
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
		mayYetTell := source.Sees&d.role != 0 && !source.Batched && d.chainOf(h.Source) == nil
		return mayYetTell && (h.mayLagBehind(recorded(earliest.first())) || earliest.source.Batched)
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

// isBehind reports whether a source that sees such callers may not have reached the end of their work.
func (s *settling) isBehind(h heard, role fact.Role, end fact.Time) bool {
	if h.HasAttempts {
		// Its own account of the same end may be dated later.
		end = end.Add(s.agent.JoinWindow)
	}
	return s.agent.Source(h.Source).Sees&role != 0 && h.mayLagBehind(end)
}
