package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// noteKinds is the order of a draft's notes, which then go by time.
var noteKinds = []fact.Kind{fact.Started, fact.Failed, fact.Detail}

// attachNotes gives each note to the one request that it fits, and completes the drafts.
// Starts and failures come first, because a detail needs to know the attempts.
func (s *settling) attachNotes() {
	var spans spanIndex
	if len(s.notes) > 0 {
		spans = indexSpans(s.drafts)
	}
	for _, kind := range noteKinds {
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

// attach gives a note to the request that fits it best. If several fit as well, it is a doubt for each.
func (s *settling) attach(note *fact.Fact, spans spanIndex) {
	var takers []*draft
	best := fitsSpan
	for d := range spans.around(note.Earliest(), note.Latest(), s.widestWindow()) {
		if how := s.fit(note, d); how > best {
			best, takers = how, append(takers[:0], d)
		} else if how == best {
			takers = append(takers, d)
		}
	}
	goesByEnd := note.Kind == fact.Detail && note.End != 0 && (best == fitsID || note.Start == 0)
	if goesByEnd && len(takers) > 1 {
		takers = []*draft{slices.MinFunc(takers, func(a, b *draft) int {
			return cmp.Compare(max(a.to-note.End, note.End-a.to), max(b.to-note.End, note.End-b.to))
		})}
	}

	isWarning, isContested := note.Kind == fact.Failed && note.Verdict == fact.Retried, note.Flags.Has(fact.Contested)
	switch {
	case len(takers) == 1 && !isContested && (best > fitsSpan || s.speaksFor(note, takers[0])):
		takers[0].notes = append(takers[0].notes, note)
		return
	case isWarning && best == fitsSpan && !isContested:
		// No request shows this failure, but the retry is a fact all the same.
		s.strays = append(s.strays, note)
	case len(takers) == 0 && !isWarning && s.waits(note.Seen.Add(SequelWait)):
		// Its request may show only when it ends.
		s.keep(note)
	}
	for _, d := range takers {
		d.doubts = append(d.doubts, note)
	}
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

// noteAt finds the first note of a kind that was recorded at a time, or nil.
func (d *draft) noteAt(kind fact.Kind, at fact.Time) *fact.Fact {
	i, isFound := slices.BinarySearchFunc(d.notes, at, func(note *fact.Fact, at fact.Time) int {
		return cmp.Or(cmp.Compare(slices.Index(noteKinds, note.Kind), slices.Index(noteKinds, kind)), cmp.Compare(recorded(note), at))
	})
	if !isFound {
		return nil
	}
	return d.notes[i]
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
	best := d.chains[0]
	knowsBetter := best.source.TimingRank < s.agent.Source(starts[0].Source).TimingRank && best.first().Start != 0 && !best.isBlind()
	if knowsBetter && !d.hidesAttempts {
		return
	}
	d.layOutAnew(starts)
}

// layOutAnew makes an attempt of each start. The last known attempt stays the last, and each other goes to the latest start before its end.
func (d *draft) layOutAnew(starts []*fact.Fact) {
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
			// The agent gave up.
			if !d.isFinished() {
				d.outcome, d.to = fact.Failure, at
			}
			d.Final().takeFailure(note, at)
			d.isConcluded = true
		case i >= 0 && (!d.hidesAttempts || i == final || previous == nil || previous.Source != note.Source):
			// The attempt is known already. A second warning from the source that split it off is of another one.
			d.Attempts[i].takeFailure(note, at)
			d.isRetryAnnounced = d.isRetryAnnounced || i == final && note.Verdict == fact.Retried
		case d.hidesAttempts && note.Verdict == fact.Retried:
			// Only the warning shows this attempt.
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
