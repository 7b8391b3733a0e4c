package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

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

func when(how fit, holds bool) fit {
	if holds {
		return how
	}
	return noFit
}

// speaksFor reports whether a note that merely falls inside a request can be taken as its own.
// While a sub-agent works, calls that no source shows may be failing too.
func (s *settling) speaksFor(note *fact.Fact, d *draft) bool {
	return note.Kind != fact.Failed || d.isMain() || !callerOf(note).isVague() || s.agent.Source(note.Source).Witnesses&d.role != 0
}

// reopens reports whether a note shows that a request went on after the last failure that its chains tell of.
func (s *settling) reopens(note *fact.Fact, d *draft) bool {
	at := recorded(note)
	return d.outcome == fact.Failure && d.ending != nil && !endsRequest(d.ending.last()) &&
		s.agent.Source(note.Source).Witnesses&d.role != 0 && d.to.Add(s.agent.NoteWindow) < at && at < d.until
}

func (d *draft) hasResponse(id string) bool {
	return slices.ContainsFunc(d.chains, func(c *chain) bool {
		return slices.ContainsFunc(c.attempts, func(f *fact.Fact) bool { return f.ResponseID == id })
	})
}

// attemptStarting finds the attempt that began nearest t, or -1.
func (d *draft) attemptStarting(t fact.Time, window fact.Millis) int {
	best := -1
	for i, end := d.attemptsNear(t); i < end; i++ {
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
