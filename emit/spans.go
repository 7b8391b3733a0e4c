package emit

import (
	"cmp"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// The fields and values of OTLP's Span and Status.
const (
	spanTrace      otlp.Field = 1
	spanID         otlp.Field = 2
	spanParent     otlp.Field = 4
	spanName       otlp.Field = 5
	spanKind       otlp.Field = 6
	spanStart      otlp.Field = 7
	spanEnd        otlp.Field = 8
	spanAttributes otlp.Field = 9
	spanStatus     otlp.Field = 15
	statusMessage  otlp.Field = 2
	statusCode     otlp.Field = 3

	kindInternal = 1
	kindClient   = 3
	codeError    = 2
)

type span struct {
	name       string
	kind       uint64
	id, parent correlate.ID
	start, end fact.Time
	// failure is nil for a success.
	failure *fact.Error
}

// width is the time from start to end, if both are known and in order.
func width(start, end fact.Time) fact.Number {
	if start > end {
		return fact.Number{}
	}
	return end.Since(start)
}

// beginSpan writes all that spans share. OTLP needs both times, so a span that has only one is an instant.
func (e *Encoder) beginSpan(place *correlate.Place, s span) otlp.Attributes {
	if !width(s.start, s.end).Known {
		s.end = cmp.Or(s.end, s.start)
		s.start = s.end
	}
	w := e.spans.Begin()
	w.Bytes(spanTrace, place.Trace[:])
	writeID(w, spanID, s.id)
	writeID(w, spanParent, s.parent)
	w.String(spanName, s.name)
	w.Varint(spanKind, cmp.Or(s.kind, kindInternal))
	w.Time(spanStart, s.start)
	w.Time(spanEnd, s.end)
	a := w.Attributes(spanAttributes)
	if s.failure != nil {
		status := w.Begin(spanStatus)
		w.String(statusMessage, s.failure.Message)
		w.Varint(statusCode, codeError)
		w.End(status)
		a.Text("error.type", s.failure.Class())
	}
	describePlace(a, place)
	return a
}

func writeID(w *otlp.Writer, field otlp.Field, id correlate.ID) {
	if id != 0 {
		bytes := id.Bytes()
		w.Bytes(field, bytes[:])
	}
}

func (e *Encoder) requestSpans(r *correlate.Request, t *timing.Timing) {
	speaker := e.speakerOf(&r.Place)
	s := span{name: speaker.request, kind: kindClient, id: r.ID, parent: r.Parent, start: r.Start(), end: r.End()}
	if !r.Success {
		s.failure = &r.Final().Error
	}
	a := e.beginSpan(&r.Place, s)
	describeOutcome(a, r.Model, s.failure)
	describeTiming(a, t)
	describeTokens(a, &r.Tokens)
	describeGenAI(a, r, t)
	if len(r.Attempts) > 1 {
		a.Ints("attempt_durations_ms", attemptDurations(r.Attempts))
	}
	e.spans.Add(speaker.spanResource)
	if len(r.Attempts) > 1 {
		e.attemptSpans(speaker, r, t)
	}
}

func describeOutcome(a otlp.Attributes, model string, failure *fact.Error) {
	a.Text("model", model)
	a.Bool("success", failure == nil)
	if failure != nil {
		describeFailure(a, *failure)
	}
}

func describeTiming(a otlp.Attributes, t *timing.Timing) {
	a.Number("attempt", t.Attempt)
	a.Number("retry_total_delay_ms", t.RetryTotalDelay)
	a.Number("duration_ms", t.Duration)
	a.Number("request_setup_ms", t.Setup)
	a.Number("ttft_ms", t.TTFT)
	a.Number("sampling_ms", t.Sampling)
	a.Number("first_output_ms", t.FirstOutput)
	a.Number("first_byte_ms", t.FirstByte)
	if rate, known := t.TokensPerSecond(); known {
		a.Float("output_tokens_per_second", rate)
	}
	a.Number("ttft_to_answer_ms", t.TTFTToAnswer)
	a.Number("max_chunk_gap_ms", t.MaxChunkGap)
	a.Strings("derived", t.Derived.Names())
}

// attemptDurations is nil unless all are known, since an array cannot have gaps.
func attemptDurations(attempts []correlate.Attempt) []int64 {
	durations := make([]int64, len(attempts))
	for i, attempt := range attempts {
		duration := width(attempt.Start, attempt.End)
		if !duration.Known {
			return nil
		}
		durations[i] = duration.Value
	}
	return durations
}

// attemptSpans writes a retried request's attempts and the backoffs between them, as far as the logs date them.
func (e *Encoder) attemptSpans(speaker *speaker, r *correlate.Request, t *timing.Timing) {
	isNumbered, delaySoFar := t.Attempt.Known, fact.Some(0)
	for i := range r.Attempts {
		attempt, isFinal := &r.Attempts[i], i == len(r.Attempts)-1
		number := fact.Number{Value: int64(i + 1), Known: isNumbered}
		s := span{name: speaker.attempt, id: r.ID.Child("attempt", i+1), parent: r.ID, start: attempt.Start, end: attempt.End}
		if !isFinal || !r.Success {
			s.failure = &attempt.Error
		}
		if s.start != 0 || s.end != 0 {
			a := e.beginSpan(&r.Place, s)
			describeOutcome(a, r.Model, s.failure)
			a.Number("attempt", number)
			a.Number("duration_ms", width(attempt.Start, attempt.End))
			if isNumbered {
				a.Number("request_setup_ms", width(r.Start(), attempt.Start))
				a.Number("retry_total_delay_ms", delaySoFar)
			}
			if isFinal {
				a.Number("ttft_ms", t.TTFT)
				a.Number("sampling_ms", t.Sampling)
			}
			e.spans.Add(speaker.spanResource)
		}
		if !isFinal {
			e.backoffSpan(speaker, r, i, number)
		}
		delaySoFar = fact.Number{Value: delaySoFar.Value + attempt.Delay.Value, Known: delaySoFar.Known && attempt.Delay.Known}
	}
}

func (e *Encoder) backoffSpan(speaker *speaker, r *correlate.Request, i int, number fact.Number) {
	failed, next := &r.Attempts[i], &r.Attempts[i+1]
	s := span{name: speaker.retry, id: r.ID.Child("backoff", i+1), parent: r.ID, start: failed.End, end: next.Start}
	if delay := fact.Millis(failed.Delay.Value); failed.Delay.Known && failed.End != 0 {
		s.end = failed.End.Add(delay)
	} else if failed.Delay.Known {
		s.start = next.Start.Add(-delay)
	}
	if s.start == 0 && s.end == 0 {
		return
	}
	a := e.beginSpan(&r.Place, s)
	describeRetry(a, r.Model, number, failed.Error, failed.Delay)
	e.spans.Add(speaker.spanResource)
}

// surroundingSpans writes the spans that are not model calls.
func (e *Encoder) surroundingSpans(result *correlate.Result) {
	for i := range result.Tools {
		e.toolSpan(&result.Tools[i])
	}
	for i := range result.Subagents {
		group := &result.Subagents[i]
		speaker := e.speakerOf(&group.Place)
		e.groupSpan(speaker, speaker.subagent, group)
	}
	for i := range result.Prompts {
		group := &result.Prompts[i]
		speaker := e.speakerOf(&group.Place)
		e.groupSpan(speaker, speaker.interaction, group)
	}
}

func (e *Encoder) toolSpan(tool *correlate.Tool) {
	if tool.Start == 0 && tool.End == 0 {
		return
	}
	speaker := e.speakerOf(&tool.Place)
	s := span{name: speaker.tool, id: tool.ID, parent: tool.Parent, start: tool.Start, end: tool.End}
	if !tool.Success {
		s.failure = &fact.Error{}
	}
	a := e.beginSpan(&tool.Place, s)
	a.Text("tool.name", tool.Name)
	a.Bool("success", tool.Success)
	a.Number("duration_ms", width(tool.Start, tool.End))
	e.spans.Add(speaker.spanResource)
}

func (e *Encoder) groupSpan(speaker *speaker, name string, g *correlate.Group) {
	if g.Start == 0 && g.End == 0 {
		return
	}
	a := e.beginSpan(&g.Place, span{name: name, id: g.ID, parent: g.Parent, start: g.Start, end: g.End})
	a.Number("duration_ms", width(g.Start, g.End))
	a.Int("request_count", g.Requests)
	a.Int("failure_count", g.Failures)
	a.Int("retry_count", g.Retries)
	a.Number("request_time_ms", fact.Number{Value: int64(g.RequestTime), Known: g.RequestTime > 0})
	describeTokens(a, &g.Tokens)
	e.spans.Add(speaker.spanResource)
}
