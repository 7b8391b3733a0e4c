package timing

import (
	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Phase is what a stretch of a prompt's time went to. Where phases overlap, the first in this list counts.
type Phase uint8

const (
	// Person is a tool that waits for a person's answer.
	Person Phase = iota
	// Generating runs from the first visible chunk to the end.
	Generating
	// Waiting is the time to first token.
	Waiting
	// BeforeOutput is a wait for the first output that may hide retries.
	BeforeOutput
	// Unsplit is an attempt whose first chunk the logs do not date, or that never had one.
	Unsplit
	// Retrying is failed attempts and their backoff.
	Retrying
	// Tools is every other tool call.
	Tools
	// Untimed leads up to a request whose start is unknown, so it may or may not be model time.
	Untimed
	// Rest is when nothing that the logs show was running.
	Rest

	// PhaseCount is the number of phases.
	PhaseCount
)

var phaseNames = [PhaseCount]string{
	"person", "generating", "first_token", "first_output", "model_unsplit", "retrying", "tools", "untimed", "rest",
}

func (p Phase) String() string { return phaseNames[p] }

// Segment is a stretch of time in one phase. Its End is after its Start.
type Segment struct {
	Phase      Phase
	Start, End fact.Time
}

// Length is in milliseconds.
func (s Segment) Length() int64 { return int64(s.End - s.Start) }

// Request is a request with its numbers.
type Request struct {
	*correlate.Request
	Timing Timing
}

// Began is the earliest moment known of the request, which is its start if the logs show one.
func (r *Request) Began() fact.Time {
	began := r.End()
	if r.Timing.Sampling.Known {
		began = r.FirstChunk
	}
	for _, attempt := range r.Attempts {
		began = fact.Earlier(began, fact.Earlier(attempt.Start, attempt.End))
	}
	return began
}

// HidesBackoff reports whether the logs leave open where the last backoff ended and the final attempt began.
func (r *Request) HidesBackoff() bool {
	n := len(r.Attempts)
	return n > 1 && r.Final().Start == 0 && !r.Attempts[n-2].Delay.Known
}

// AppendSegments appends the request's phases in order, from Began to its end.
func (r *Request) AppendSegments(segments []Segment) []Segment {
	at, end := r.Began(), r.End()
	advance := func(phase Phase, to fact.Time) {
		if to = min(to, end); to > at {
			segments, at = append(segments, Segment{phase, at, to}), to
		}
	}
	if n := len(r.Attempts); n > 1 {
		if failed := r.Attempts[n-2]; r.Final().Start == 0 {
			advance(Retrying, failed.End.Add(fact.Millis(failed.Delay.Value)))
		} else {
			advance(Retrying, r.Final().Start)
		}
	}
	switch {
	case !r.Timing.Sampling.Known:
		advance(Unsplit, end)
	case r.Timing.TTFT.Known:
		advance(Waiting, r.FirstChunk)
	default:
		advance(BeforeOutput, r.FirstChunk)
	}
	advance(Generating, end)
	return segments
}

// ToolSegment is a tool call's time, if the logs show any.
func ToolSegment(tool *correlate.Tool) (Segment, bool) {
	segment := Segment{Tools, tool.Start, tool.End}
	if tool.AwaitsPerson {
		segment.Phase = Person
	}
	return segment, tool.Start != 0 && tool.End > tool.Start
}

// Split is the milliseconds of each phase.
type Split [PhaseCount]int64

// Add adds another split.
func (s *Split) Add(other *Split) {
	for phase, ms := range other {
		s[phase] += ms
	}
}

// Active is all of the time but the waits for a person.
func (s *Split) Active() (ms int64) {
	for _, part := range s[Person+1:] {
		ms += part
	}
	return ms
}
