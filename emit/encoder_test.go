package emit_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

var (
	noon       = fact.ParseTime("2026-03-10T12:00:00Z")
	overloaded = fact.Error{Status: 503, Type: "Overloaded", Message: "503 busy"}
	everything = emit.Signals{Traces: true, Logs: true, Requests: true}
)

const promptID, subagentID, requestID, toolID, retryID = 1, 2, 3, 4, 5

func placeUnder(parent correlate.ID, subagent string) correlate.Place {
	return correlate.Place{
		Agent: "agent", Version: "1.0", Session: "s", Prompt: "p", Subagent: subagent, Project: "secret-project",
		Origin: &fact.Origin{Path: "/secret-path", User: "ana"}, Trace: correlate.TraceID{0xab}, Parent: parent,
	}
}

// prompt has a tool, and a sub-agent whose one request is retried once.
func prompt() *correlate.Result {
	tokens := fact.Tokens{Input: fact.Some(100), Cached: fact.Some(0), Output: fact.Some(60)}
	group := correlate.Group{Start: noon, End: noon + 6000, Requests: 1, Retries: 1, Tokens: tokens, RequestTime: 6000}
	outer, inner := group, group
	outer.Place, outer.ID, outer.End = placeUnder(0, ""), promptID, noon+7000
	inner.Place, inner.ID = placeUnder(promptID, "helper"), subagentID
	return &correlate.Result{
		Prompts: []correlate.Group{outer}, Subagents: []correlate.Group{inner},
		Tools: []correlate.Tool{{Place: placeUnder(promptID, ""), ID: toolID, Name: "shell", Start: noon + 6000, End: noon + 7000}},
		Retries: []correlate.Retry{{
			Place: placeUnder(requestID, "helper"), ID: retryID, Model: "m", At: noon + 500, Number: fact.Some(1), Error: overloaded, Delay: fact.Some(5000),
		}},
		Requests: []correlate.Request{{
			Place: placeUnder(subagentID, "helper"), ID: requestID, Model: "m", Provider: "openai", ResponseID: "r", Success: true, Tokens: tokens,
			Attempts: []correlate.Attempt{
				{Start: noon, End: noon + 500, Error: overloaded, Delay: fact.Some(5000), DelayStated: true},
				{Start: noon + 5500, End: noon + 6000},
			},
			FirstByte: noon + 5550, FirstChunk: noon + 5700, FirstAnswer: noon + 5800, MaxGap: fact.Some(100),
			Flags: fact.StatedDuration | fact.StatedFirstChunk | fact.StatedFirstByte,
		}},
	}
}

func encode(t *testing.T, signals emit.Signals, result *correlate.Result) *emittest.Received {
	t.Helper()
	var got emittest.Received
	encoder := emit.NewEncoder(signals, emit.Host{Name: "box"}, func(batch otlp.Batch) {
		if err := got.Add(batch); err != nil {
			t.Fatal(err)
		}
	})
	encoder.Add(result)
	encoder.Flush()
	return &got
}

// expectAttributes compares with the union of some sets, in which an int stands for an int64.
func expectAttributes(t *testing.T, what string, got emittest.Attributes, sets ...emittest.Attributes) {
	t.Helper()
	want := emittest.Attributes{}
	for _, set := range sets {
		for key, value := range set {
			if n, ok := value.(int); ok {
				value = int64(n)
			}
			want[key] = value
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %v\nwant %v", what, got, want)
	}
}

type set = emittest.Attributes

var (
	inMain   = set{"session.id": "s", "prompt_id": "p"}
	inHelper = set{"session.id": "s", "prompt_id": "p", "subagent_name": "helper"}
	usage    = set{"input_tokens": 100, "cached_input_tokens": 0, "output_tokens": 60}
	failure  = set{"error_type": "Overloaded", "error_message": "503 busy", "status_code": 503}
	backoff  = set{"model": "m", "attempt_number": 1, "retry_delay_ms": 5000, "duration_ms": 5000}
	timings  = set{
		"model": "m", "success": true, "attempt": 2, "retry_total_delay_ms": 5000, "duration_ms": 6000, "request_setup_ms": 5500,
		"ttft_ms": 200, "sampling_ms": 300, "first_output_ms": 5700, "first_byte_ms": 50, "output_tokens_per_second": 200.0,
		"ttft_to_answer_ms": 300, "max_chunk_gap_ms": 100,
		"derived": []any{"duration_ms", "request_setup_ms", "first_output_ms", "ttft_to_answer_ms", "max_chunk_gap_ms"},
	}
)

func TestSpanTree(t *testing.T) {
	sums := set{"request_count": 1, "failure_count": 0, "retry_count": 1, "request_time_ms": 6000}
	wants := map[string][]set{
		"agent.interaction 0-7000 under  failed=false":                  {inMain, usage, sums, {"duration_ms": 7000}},
		"agent.tool 6000-7000 under agent.interaction failed=true":      {inMain, {"tool.name": "shell", "success": false, "error.type": "_OTHER", "duration_ms": 1000}},
		"agent.subagent 0-6000 under agent.interaction failed=false":    {inHelper, usage, sums, {"duration_ms": 6000}},
		"agent.api_retry 500-5500 under agent.llm_request failed=false": {inHelper, failure, backoff},
		"agent.llm_attempt 0-500 under agent.llm_request failed=true": {inHelper, failure, {
			"error.type": "Overloaded", "model": "m", "success": false, "attempt": 1, "duration_ms": 500, "request_setup_ms": 0, "retry_total_delay_ms": 0,
		}},
		"agent.llm_attempt 5500-6000 under agent.llm_request failed=false": {inHelper, {
			"model": "m", "success": true, "attempt": 2, "duration_ms": 500, "request_setup_ms": 5500, "retry_total_delay_ms": 5000, "ttft_ms": 200, "sampling_ms": 300,
		}},
		"agent.llm_request 0-6000 under agent.subagent failed=false": {inHelper, usage, timings, {
			"attempt_durations_ms": []any{int64(500), int64(500)},
			"gen_ai.request.model": "m", "gen_ai.operation.name": "chat", "gen_ai.conversation.id": "s", "gen_ai.response.id": "r", "gen_ai.provider.name": "openai",
			"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 60, "gen_ai.usage.cache_read.input_tokens": 0,
			"gen_ai.usage.cached_tokens": 0, "gen_ai.server.time_to_first_token": 0.2,
		}},
	}
	got, names := encode(t, emit.Signals{Traces: true}, prompt()), map[string]string{}
	for _, span := range got.Spans {
		names[span.ID] = span.Name
	}
	if len(names) != len(wants) || len(got.Spans) != len(wants) || len(got.Records) != 0 {
		t.Errorf("got %d spans with %d ids, and %d records", len(got.Spans), len(names), len(got.Records))
	}
	for _, span := range got.Spans {
		key := fmt.Sprintf("%s %d-%d under %s failed=%v", span.Name, fact.TimeOf(span.Start)-noon, fact.TimeOf(span.End)-noon, names[span.Parent], span.Failed)
		expectAttributes(t, key, span.Attributes, wants[key]...)
		expectAttributes(t, key, span.Resource, set{"service.name": "agent", "service.version": "1.0", "host.name": "box", "user.name": "ana"})
		if span.Scope != "llmtail" || span.Trace != (correlate.TraceID{0xab}).String() {
			t.Errorf("%s has the scope %q and the trace %s", key, span.Scope, span.Trace)
		}
	}
}

func TestWhatIsUnknownIsLeftOut(t *testing.T) {
	got := encode(t, everything, &correlate.Result{Requests: []correlate.Request{{
		Place: placeUnder(promptID, ""), ID: requestID, Flags: fact.Blind,
		Attempts: []correlate.Attempt{{End: noon, Error: fact.NewError(400, "", "an echoed prompt")}},
	}}})
	if span := got.Spans[0]; len(got.Spans) != 1 || !span.Failed || !span.Start.Equal(noon.UTC()) || !span.End.Equal(span.Start) {
		t.Fatalf("got %+v", got.Spans)
	}
	expectAttributes(t, "the span", got.Spans[0].Attributes, inMain, set{
		"success": false, "error.type": "400", "error_type": "400", "error_message": "Bad Request", "status_code": 400,
		"gen_ai.operation.name": "chat", "gen_ai.conversation.id": "s",
	})
}

func TestRequestRecordHoldsTheRowWithoutTheProject(t *testing.T) {
	records := encode(t, emit.Signals{Requests: true}, prompt()).Records
	id := correlate.ID(requestID).String()
	if len(records) != 1 || records[0].Event != "llmtail.request" || records[0].Span != id {
		t.Fatalf("got %+v", records)
	}
	expectAttributes(t, "the record", records[0].Attributes, usage, timings, set{
		"event.name": "llmtail.request", "log.record.uid": id, "id": id, "trace_id": records[0].Trace, "agent": "agent", "session_id": "s", "prompt_id": "p",
		"subagent": "helper", "user": "ana", "start_time": "2026-03-10T12:00:00.000Z", "end_time": "2026-03-10T12:00:06.000Z",
		"retries": []any{set{
			"attempt_number": int64(1), "status_code": int64(503), "error_type": "Overloaded", "error_message": "503 busy", "retry_delay_ms": int64(5000),
		}},
	})
}

func TestAWarningWithoutARequestHasNoSpanContext(t *testing.T) {
	got := encode(t, everything, &correlate.Result{Retries: []correlate.Retry{{Place: placeUnder(0, ""), ID: retryID, At: noon}}})
	if r := got.Records[0]; r.Trace != "" || r.Span != "" || r.Body != "API retry for a model call: attempt failed" {
		t.Errorf("got %+v", r)
	}
}

func TestInvalidTextIsRepaired(t *testing.T) {
	result := prompt()
	result.Requests[0].Model, result.Retries[0].Model = "m\xff", "m\xff"
	result.Requests[0].Origin.User, result.Tools[0].Name = "an\xe1", "x"+strings.Repeat("é", 1<<20)
	got := encode(t, everything, result)
	if text := fmt.Sprint(got); !utf8.ValidString(text) || len(text) > 20_000 || got.Named(".llm_request")[0].Attributes["model"] != "m\uFFFD" {
		t.Errorf("got %.20000q", text)
	}
}

func TestResourceDescribesTheAgentsPodAndNotOurOwn(t *testing.T) {
	env := map[string]string{"K8S_NODE_NAME": "node-1", "OTEL_RESOURCE_ATTRIBUTES": "team=a%20b,service.name=ours,k8s.pod.name=ours,k8s.deployment.name=ours"}
	host, err := emit.LocalHost(func(name string) string { return env[name] })
	if err != nil {
		t.Fatal(err)
	}
	const node = "host.name:node-1 k8s.node.name:node-1"
	for want, origin := range map[string]fact.Origin{
		"map[" + node + " k8s.pod.name:theirs team:a b]":                                                 {Pod: "theirs"},
		"map[host.name:node-1 k8s.deployment.name:ours k8s.node.name:node-1 k8s.pod.name:ours team:a b]": {},
	} {
		if got := fmt.Sprint(host.Describe(&origin)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
