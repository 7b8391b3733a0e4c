package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// attachNotes gives each note to the one request that it fits, and completes the drafts.
// Starts and failures come first, because a detail needs to know the attempts.
func (s *settling) attachNotes() {
	var spans spanIndex
	if len(s.notes) > 0 {
		spans = indexSpans(s.drafts)
	}
	for _, kind := range [...]fact.Kind{fact.Started, fact.Failed, fact.Detail} {
		for _, note := range s.notes {
			if note.Kind == kind {
				s.attach(note, spans)
			}
		}
		for _, d := range s.drafts {
			switch kind {
			case fact.Started:
				s.applyStarts(d)
			case fact.Failed:
				s.applyFailures(d)
			default:
				s.resolve(d)
			}
		}
	}
}

// A fit says how well a note suits a request. Only the best fits compete.
type fit int

const (
	noFit fit = iota
	// fitsSpan means that the note falls inside the request.
	fitsSpan
	// fitsEvent means that the request shows the very event that the note tells of.
	fitsEvent
	// fitsID means that they share a response id.
	fitsID
)

func (s *settling) attach(note *fact.Fact, spans spanIndex) {
	var takers []*draft
	best := fitsSpan
	for d := range spans.around(note.Earliest(), note.Latest(), max(s.agent.JoinWindow, s.agent.NoteWindow)) {
		if how := s.fit(note, d); how > best {
			best, takers = how, append(takers[:0], d)
		} else if how == best {
			takers = append(takers, d)
		}
	}
	if note.Kind == fact.Detail && note.End != 0 && len(takers) > 1 && (best == fitsID || note.Start == 0) {
		takers = []*draft{slices.MinFunc(takers, func(a, b *draft) int {
			return cmp.Compare(max(a.to-note.End, note.End-a.to), max(b.to-note.End, note.End-b.to))
		})}
	}

	isWarning := note.Kind == fact.Failed && note.Verdict == fact.Retried
	switch {
	case len(takers) == 1 && !note.Flags.Has(fact.Contested) && (best > fitsSpan || s.speaksFor(note, takers[0])):
		takers[0].notes = append(takers[0].notes, note)
		return
	case isWarning && best == fitsSpan && !note.Flags.Has(fact.Contested):
		s.strays = append(s.strays, note)
	case len(takers) == 0 && !isWarning && s.waits(note.Seen.Add(SequelWait)):
		// Its request may show only when it ends.
		s.keep(note)
	}
	for _, d := range takers {
		d.doubts = append(d.doubts, note)
	}
}

// speaksFor reports whether a note that merely falls inside a request can be taken as its own.
// While a sub-agent works, calls that no source shows may be failing too.
func (s *settling) speaksFor(note *fact.Fact, d *draft) bool {
	return note.Kind != fact.Failed || d.isMain() || !callerOf(note).isVague() || s.agent.Source(note.Source).Witnesses&d.role != 0
}

func (s *settling) fit(note *fact.Fact, d *draft) fit {
	if note.ResponseID != "" && note.Kind == fact.Detail {
		return when(fitsID, d.hasResponse(note.ResponseID))
	}
	if !d.mayBe(callerOf(note)) || differ(note.Prompt, d.promptID()) {
		return noFit
	}
	at, window := recorded(note), s.agent.NoteWindow
	switch note.Kind {
	case fact.Started:
		hasStart := d.attemptStarting(at, window) >= 0
		return max(when(fitsEvent, hasStart), when(fitsSpan, d.from <= at && at < d.lastPossibleRetry()))
	case fact.Failed:
		if s.failedAttemptAt(d, at, note.Error.Status) >= 0 || s.past.hasRetry(d, at, window) {
			return fitsEvent
		}
		if note.Verdict == fact.Final {
			return when(fitsSpan, d.outcome != fact.Success && d.from <= at && at <= d.until.Add(window))
		}
		return when(fitsSpan, s.reopens(note, d) || d.hidesAttempts && cmp.Or(d.Final().Start, d.from) <= at && at < d.lastPossibleRetry())
	}
	switch {
	case note.Start != 0 && d.attemptStarting(note.Start, window) >= 0:
		return fitsEvent
	case note.End != 0:
		return when(fitsEvent, d.outcome == fact.Success && isWithin(d.to, note.End, s.agent.JoinWindow))
	default:
		return when(fitsSpan, d.from <= at && at <= d.until)
	}
}

// reopens reports whether a note shows that a request went on after the last failure that its chains tell of.
func (s *settling) reopens(note *fact.Fact, d *draft) bool {
	at := recorded(note)
	return d.outcome == fact.Failure && d.ending != nil && !endsRequest(d.ending.last()) &&
		s.agent.Source(note.Source).Witnesses&d.role != 0 && d.to.Add(s.agent.NoteWindow) < at && at < d.until
}

func when(how fit, holds bool) fit {
	if holds {
		return how
	}
	return noFit
}

func (d *draft) hasResponse(id string) bool {
	return slices.ContainsFunc(d.chains, func(c *chain) bool {
		return slices.ContainsFunc(c.attempts, func(f *fact.Fact) bool { return f.ResponseID == id })
	})
}

// attemptStarting finds the attempt that began nearest t, or -1.
func (d *draft) attemptStarting(t fact.Time, window fact.Millis) int {
	best := -1
	for i := range d.Attempts {
		if distance, isKnown := apart(d.Attempts[i].Start, t); isKnown && distance <= window {
			best, window = i, distance
		}
	}
	return best
}

// lastPossibleRetry is the moment after which the request was surely on its last attempt.
func (d *draft) lastPossibleRetry() fact.Time {
	if !d.isFinished() || !d.isConcluded {
		return d.until
	}
	if d.outcome == fact.Success {
		return fact.Earlier(d.ending.last().FirstChunk, d.to)
	}
	return d.to
}

func (d *draft) notesOf(kind fact.Kind) []*fact.Fact {
	var notes []*fact.Fact
	for _, note := range d.notes {
		if note.Kind == kind {
			notes = append(notes, note)
		}
	}
	return notes
}

func (d *draft) doubtsAny(kind fact.Kind) bool {
	return slices.ContainsFunc(d.doubts, func(note *fact.Fact) bool { return note.Kind == kind })
}

// applyStarts lays the attempts out anew from a log of their starts, where it knows more than the chains.
func (s *settling) applyStarts(d *draft) {
	starts := d.notesOf(fact.Started)
	if d.outcome == fact.Failure {
		// A start after the last known end is of an attempt that no chain has shown yet.
		starts = starts[:len(starts)-len(after(starts, d.to+1))]
	}
	if len(starts) < len(d.Attempts) || d.doubtsAny(fact.Started) {
		return
	}
	if d.Start() != 0 && recorded(starts[0]) > d.Start().Add(s.agent.JoinWindow) {
		// The log has missed the first attempt, so it may have missed others.
		return
	}
	if len(starts) == len(d.Attempts) && !d.hidesAttempts {
		for i, note := range starts {
			d.Attempts[i].Start = cmp.Or(d.Attempts[i].Start, recorded(note))
		}
		return
	}
	if !d.hidesAttempts && s.agent.Source(starts[0].Source).TimingRank > d.chains[0].source.TimingRank && d.chains[0].first().Start != 0 && !d.chains[0].isBlind() {
		return
	}
	known := d.Attempts
	d.Attempts = make([]Attempt, len(starts))
	for i, note := range starts {
		d.Attempts[i].Start = recorded(note)
	}
	for i, a := range known {
		at := len(starts) - 1
		if i < len(known)-1 {
			if at = len(starts) - 1 - len(after(starts, a.End)); at < 0 || at == len(starts)-1 {
				continue
			}
		}
		a.Start = d.Attempts[at].Start
		d.Attempts[at] = a
	}
	d.hidesAttempts, d.Flags = false, 0
}

// applyFailures enriches the attempts that failed, and splits off those that only a warning shows.
func (s *settling) applyFailures(d *draft) {
	var previous *fact.Fact
	for _, note := range d.notesOf(fact.Failed) {
		if (d.isRetryAnnounced || note.Verdict == fact.Retried) && s.reopens(note, d) {
			d.Attempts = append(d.Attempts, Attempt{Start: d.Final().nextStart()})
			d.outcome, d.ending, d.hidesAttempts, d.isRetryAnnounced, d.Flags = fact.Open, nil, true, false, 0
		}
		at, final := recorded(note), len(d.Attempts)-1
		i := s.failedAttemptAt(d, at, note.Error.Status)
		switch {
		case note.Verdict == fact.Final && (i < 0 || i == final):
			if !d.isFinished() {
				d.outcome, d.to = fact.Failure, at
			}
			d.Final().takeFailure(note, at)
			d.isConcluded = true
		case i >= 0 && (!d.hidesAttempts || i == final || previous == nil || previous.Source != note.Source):
			d.Attempts[i].takeFailure(note, at)
			d.isRetryAnnounced = d.isRetryAnnounced || i == final && note.Verdict == fact.Retried
		case d.hidesAttempts && note.Verdict == fact.Retried:
			failed := Attempt{Start: d.Final().Start}
			failed.takeFailure(note, at)
			d.Final().Start = failed.nextStart()
			d.Attempts, d.Flags = slices.Insert(d.Attempts, final, failed), 0
			previous = note
		}
	}
	if d.hidesAttempts && d.Start() != 0 && !d.doubtsAny(fact.Failed) && s.isWitnessed(d) {
		d.hidesAttempts = false
	}
}

// isWitnessed reports whether some source would have warned of every retry of the request.
func (s *settling) isWitnessed(d *draft) bool {
	return slices.ContainsFunc(s.memory.Heard, func(h heard) bool {
		return s.agent.Source(h.Source).Witnesses&d.role == d.role && h.First <= d.until
	})
}
