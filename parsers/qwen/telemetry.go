package qwen

import (
	"cmp"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

const (
	// spanHold covers the 5 s by which a batch of spans may follow the events.
	spanHold = 6 * fact.Second
	// retryLag is how soon the event of a retry follows the attempt's own.
	retryLag  = 300
	maxRecent = 32
)

// telemetry reads the agent's own OpenTelemetry records. Events make the attempts, and spans add to them.
type telemetry struct {
	// Recent holds the attempts that a retry event or a span may still tell more about, oldest first.
	Recent []recentAttempt `json:",omitzero"`
}

type recentAttempt struct {
	Fact                fact.Fact
	HasText, MayBeEmpty bool `json:",omitzero"`
}

func isTelemetry(r *parsers.Record) bool {
	attributes := r.JSON.Get("attributes")
	return attributes.IsObject() && (strings.HasPrefix(attributes.Get("event.name").Peek(), eventPrefix) ||
		strings.HasPrefix(r.JSON.Get("name").Peek(), eventPrefix) || r.JSON.Get("instrumentationScope", "name").Peek() == name)
}

func resourceAttribute(record jsonview.Value, key string) (value jsonview.Value) {
	for pair := range record.Get("resource", "_rawAttributes").Items() {
		if pair.First().Peek() != key {
			continue
		}
		for item := range pair.Items() {
			value = item
		}
	}
	return value
}

func (t *telemetry) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	if !isTelemetry(r) {
		if resourceAttribute(r.JSON, "service.name").Peek() == name {
			return parsers.Understood
		}
		return parsers.Foreign
	}
	attributes := r.JSON.Get("attributes")
	f := fact.Fact{Session: attributes.Get("session.id").Name(), At: attributes.Get("event.timestamp").Time()}
	if r.JSON.Get("name").Peek() == eventPrefix+"llm_request" {
		out.Answer(resourceAttribute(r.JSON, "service.version").Name())
		t.span(&f, r.JSON, out)
		return parsers.Understood
	}
	out.Alive("", f.Session, f.At)
	switch event := attributes.Get("event.name").Peek(); event {
	case responseEvent, errorEvent:
		if !readAttempt(&f, attributes) {
			return parsers.Incomplete
		}
		f.Version = resourceAttribute(r.JSON, "service.version").Name()
		t.attempt(&f, event, attributes, out)
	default:
		if f.At != 0 {
			t.event(&f, event, attributes, out)
		}
	}
	return parsers.Understood
}

func (t *telemetry) event(f *fact.Fact, event string, attributes jsonview.Value, out *parsers.Output) {
	switch event {
	case eventPrefix + "api_retry":
		t.retry(f, attributes, out)
	case eventPrefix + "chat.content_retry":
		t.reject(f, fact.Retried, attributes, out)
	case eventPrefix + "chat.content_retry_failure":
		t.reject(f, fact.Final, attributes, out)
	case toolEvent:
		// Without a call id, the chat file's account of the same call could not be told from a second one.
		if readTool(f, attributes) && f.Key != 0 {
			out.Emit(f)
		}
	case eventPrefix + "user_prompt":
		f.Kind, f.Prompt = fact.Prompt, attributes.Get("prompt_id").Name()
		out.Emit(f)
	case "session.end":
		f.Kind = fact.Ended
		out.Emit(f)
	}
}

func (t *telemetry) attempt(f *fact.Fact, event string, attributes jsonview.Value, out *parsers.Output) {
	a := readOutcome(f, event, attributes)
	admitSideCalls(f)
	if t.latest(f.Session, func(r *recentAttempt) bool { return repeats(f, &r.Fact) }) != nil {
		return
	}
	if f.Outcome == fact.Success && (a.mayBeEmpty() || !a.ttft.Known) {
		f.Hold = spanHold
	}
	out.Emit(f)
	t.Recent = slices.DeleteFunc(t.Recent, func(r recentAttempt) bool { return r.Fact.End < f.End.Add(-fact.Minute) })
	if len(t.Recent) == maxRecent {
		t.Recent = slices.Delete(t.Recent, 0, 1)
	}
	t.Recent = append(t.Recent, recentAttempt{*f, a.hasText, a.mayBeEmpty()})
}

func (t *telemetry) latest(session string, fits func(*recentAttempt) bool) *recentAttempt {
	for i := len(t.Recent) - 1; i >= 0; i-- {
		if r := &t.Recent[i]; r.Fact.Session == session && fits(r) {
			return r
		}
	}
	return nil
}

func (t *telemetry) retry(f *fact.Fact, attributes jsonview.Value, out *parsers.Output) {
	setCaller(f, attributes.Get("prompt_id").Name())
	failed := t.latest(f.Session, func(r *recentAttempt) bool {
		return r.Fact.Lane == f.Lane && r.Fact.Outcome == fact.Failure && f.At <= r.Fact.End.Add(reaction)
	})
	if failed != nil {
		f = &failed.Fact
	} else {
		readError(f, attributes)
		admitSideCalls(f)
		f.Kind, f.Key, f.Model = fact.Failed, f.Lane.With(int64(f.At)), attributes.Get("model").Name()
		f.Number = attributes.Get("attempt_number").Count()
	}
	f.Verdict, f.Delay = fact.Retried, attributes.Get("retry_delay_ms").Count()
	out.Emit(f)
}

// reject fails the answer that has just ended. The event names no prompt, so an empty answer is preferred.
func (t *telemetry) reject(f *fact.Fact, verdict fact.Verdict, attributes jsonview.Value, out *parsers.Output) {
	justEnded := func(r *recentAttempt) bool { return r.Fact.Outcome == fact.Success && f.At-r.Fact.End <= retryLag }
	empty := t.latest(f.Session, func(r *recentAttempt) bool { return r.MayBeEmpty && justEnded(r) })
	if r := cmp.Or(empty, t.latest(f.Session, justEnded)); r != nil {
		reject(&r.Fact, verdict)
		r.Fact.Delay = attributes.Get("retry_delay_ms").Count()
		out.Emit(&r.Fact)
	}
}

// span adds what only an llm_request span knows: whether the attempt streamed and, in 0.20, its TTFT.
func (t *telemetry) span(f *fact.Fact, record jsonview.Value, out *parsers.Output) {
	attributes := record.Get("attributes")
	setCaller(f, attributes.Get("qwen-code.prompt_id").Name())
	admitSideCalls(f)
	f.Kind, f.ResponseID = fact.Detail, attributes.Get("gen_ai.response.id").Name()
	f.Start = highResolutionTime(record.Get("startTime"))
	f.End = f.Start.Add(fact.Millis(attributes.Get("duration_ms").Int()))
	f.At, f.Key = f.End, f.Lane.With(int64(f.Start))
	known := t.latest(f.Session, func(r *recentAttempt) bool {
		if f.ResponseID != "" {
			return r.Fact.ResponseID == f.ResponseID && r.Fact.Start <= f.End && f.Start <= r.Fact.End
		}
		return r.Fact.Lane == f.Lane && max(r.Fact.Start-f.Start, f.Start-r.Fact.Start) <= retryLag
	})
	hasText := attributes.Get("success").IsFalse() // A stream that broke cannot have released tool calls.
	if known != nil {
		f, hasText = &known.Fact, hasText || known.HasText
	}
	if f.FirstChunk == 0 {
		setTTFT(f, attributes.Get("ttft_ms").Count(), hasText)
	}
	if attributes.Get("gen_ai.request.stream").IsFalse() || attributes.Get("llm_request.stream").IsFalse() {
		f.Flags |= fact.Unstreamed
	}
	if f.Hold = 0; known != nil || f.FirstChunk != 0 {
		out.Emit(f)
	}
}

// highResolutionTime reads a pair of seconds and nanoseconds.
func highResolutionTime(pair jsonview.Value) fact.Time {
	var nanoseconds int64
	for part := range pair.Items() {
		nanoseconds = nanoseconds*1e9 + part.Count().Value
	}
	return fact.Time(max(nanoseconds, 0) / 1e6)
}
