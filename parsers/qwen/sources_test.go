package qwen_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/qwen"
)

func indented(o object) string {
	text, err := json.MarshalIndent(o, "", "  ")
	if err != nil {
		panic(err)
	}
	return string(text)
}

func logRecord(e object) string {
	return indented(object{"attributes": merged(e, object{"session.id": session}), "_body": canary})
}

func span(end int, attributes object) string {
	return indented(object{
		"name": "qwen-code.llm_request", "startTime": []int64{int64(origin) / 1000, 0},
		"attributes": merged(object{"session.id": session, "qwen-code.prompt_id": mainPrompt, "duration_ms": end}, attributes),
	})
}

func TestTelemetryAlone(t *testing.T) {
	old, ttft := logRecord(responseEvent(0, 1000, noTTFT)), object{"gen_ai.response.id": "r1000", "ttft_ms": 400}
	play(t, "telemetry.log", map[string]scenario{
		"TTFT from a span":       {[]string{old, span(1010, ttft)}, []row{{"ttft_ms": 400, "sampling_ms": 600}}},
		"a span that came first": {[]string{span(1010, ttft), old}, []row{{"ttft_ms": 400}}},
		"held calls in a slow span": {
			[]string{logRecord(responseEvent(0, 1000, noTTFT, noText)), span(1200, merged(ttft, object{"ttft_ms": 999}))},
			[]row{{"ttft_ms": nil}},
		},
		"a break after the first chunk": {
			[]string{logRecord(errorEvent(0, 1000, 0)), span(1000, object{"success": false, "ttft_ms": 400})},
			[]row{{"success": false, "ttft_ms": 400}},
		},
		"no streaming": {
			[]string{old, span(1000, merged(ttft, object{"gen_ai.request.stream": false}))},
			[]row{{"duration_ms": 1000, "ttft_ms": nil}},
		},
		"giving up on empty answers": {
			[]string{logRecord(responseEvent(0, 1000, noText, noTTFT)), logRecord(event("chat.content_retry_failure", 0, 1030))},
			[]row{{"success": false, "output_tokens": nil}},
		},
		"exact delays": {
			[]string{
				logRecord(errorEvent(0, 100, 429)), logRecord(event("api_retry", 0, 105, object{"retry_delay_ms": 1587.6})),
				logRecord(responseEvent(1700, 2000, noText, noTTFT)), logRecord(event("chat.content_retry", 0, 2050, object{"retry_delay_ms": 2000})),
				logRecord(responseEvent(4060, 5000)),
			},
			[]row{{"attempt": 3, "retry_total_delay_ms": 3588}},
		},
	})
}

func requestLog(at int, promptID, sent string, outcome object) string {
	fields := object{
		"timestamp": stamp(at), "system": object{"nodeVersion": "v24"},
		"request": object{"model": "qwen3", "stream": true, "messages": []object{{"role": "user", "content": canary + sent}}},
	}
	if promptID != "" {
		fields["context"] = object{"promptId": promptID}
	}
	return lines(indented(merged(fields, outcome)))
}

func answered(text string) object {
	return object{"response": object{
		"choices": []object{{"message": object{"content": text}}}, "usage": object{"prompt_tokens": 100, "completion_tokens": 60},
	}}
}

func TestRequestLogsAlone(t *testing.T) {
	failed := func(message string) object { return object{"error": object{"message": message}} }
	expect(t, logs(t,
		"1.json", requestLog(100, mainPrompt, "", failed("503 busy")),
		"2.json", requestLog(2000, mainPrompt, "", answered("")),
		"3.json", requestLog(5000, mainPrompt, "", answered(canary)),
		"4.json", requestLog(6000, mainPrompt, "", failed("400 "+canary))),
		row{"attempt": 3, "session_id": session, "output_tokens": 60, "duration_ms": nil}, row{"attempt": 1, "status_code": 400})

	expect(t, logs(t, "1.json", requestLog(100, mainPrompt, "", merged(answered(canary), object{"system": object{}}))), row{"output_tokens": 60})

	// Without a context, the messages tell concurrent requests apart.
	expect(t, logs(t,
		"1.json", requestLog(100, "", "a", failed("503 busy")),
		"2.json", requestLog(500, "", "b", answered(canary)),
		"3.json", requestLog(3000, "", "a", answered(canary))),
		row{"attempt": 1}, row{"attempt": 2})

	// So they do for side calls, which share an id.
	expect(t, logs(t,
		"1.json", requestLog(100, "forked_query", "a", failed("503 busy")),
		"2.json", requestLog(9000, "forked_query", "b", answered(canary))),
		row{"success": false}, row{"attempt": 1})
}

const segmentsPath = "sessions/p/" + session + "/segments/run.jsonl"

func segment(at int, kind string, data object) string {
	return encode(object{"ts": stamp(at), "seq": at, "level": "info", "type": kind, "turn_id": "t", "tool_call_id": "c", "data": data})
}

func TestV1Subagents(t *testing.T) {
	begin := func(at int) string {
		return lines(segment(at, "turn.started", object{"is_subagent": true}), segment(at, "loop.iteration.started", object{"model": "openai/qwen3"}))
	}
	end := func(at int) string {
		return lines(segment(at, "loop.iteration.finished", object{"reason": "end_turn"}), segment(at, "turn.finished", object{"reason": "end_turn"}))
	}
	transcript := func(id string, from, to, output int, stopReason any) string {
		own := object{"isSidechain": true, "agentId": id, "businessIdentity": object{}}
		message := object{"id": id, "model": "qwen3", "content": []object{textPart}, "stop_reason": stopReason, "usage": object{"output_tokens": output}}
		return lines(record(from, "user", own), record(to, "assistant", merged(own, object{"message": message})))
	}
	expect(t, logs(t,
		segmentsPath, begin(0)+end(1000)+begin(5000)+begin(5100)+end(6000)+end(9000),
		"a.jsonl", transcript("a", 0, 1020, 10, "end_turn"), "b.jsonl", transcript("b", 5000, 9020, 20, "end_turn"), "c.jsonl", transcript("c", 5100, 6020, 0, nil)),
		row{"subagent": "a", "duration_ms": 1000, "output_tokens": 10},
		row{"subagent": "c", "duration_ms": nil, "success": false},
		row{"subagent": "b", "duration_ms": nil, "output_tokens": 20})
}

func TestV1Segments(t *testing.T) {
	start, call := segment(0, "loop.iteration.started", object{"model": "openai/org/qwen3"}), object{"tool_name": "Read", "args": canary}
	play(t, segmentsPath, map[string]scenario{
		"ends at the last call": {
			[]string{start, segment(500, "tool.requested", call), segment(900, "tool.requested", call), segment(9000, "loop.iteration.finished", object{})},
			[]row{{"duration_ms": 900, "model": "org/qwen3", "session_id": session, "prompt_id": "t", "attempt": nil}},
		},
		"a refusal": {
			[]string{start, segment(700, "turn.finished", object{"reason": "error", "error": "stream: HTTP 400: " + canary})},
			[]row{{"success": false, "status_code": 400}},
		},
		"an interrupt": {[]string{start, segment(700, "turn.finished", object{"reason": "aborted"})}, []row{{"error_type": "interrupted"}}},
		"a kill":       {[]string{start}, nil},
	})
}

func TestFilesThatAddNothing(t *testing.T) {
	for path, text := range map[string]string{
		"subagents/agent-a.jsonl":        strings.Replace(user(0), "{", `{"isSidechain":true,`, 1),
		"subagents/agent-a.jsonl.stream": `{"v":1,"runId":"r","round":0,"text":"a"}`,
		"subagents/agent-a.meta.json":    indented(object{"parentSessionId": session, "subagentName": "helper"}),
		".qwen/usage_record.jsonl":       `{"sessionId":"s","models":{},"totalLatencyMs":5}`,
		".qwen/usage/month.jsonl":        `{"localMonth":"2027-01","apiDurationMs":5}`,
		".qwen/logs/runs/1/qwen.log":     "turn.started",
	} {
		if got := parsertest.Decode(t, agents, path, []byte(lines(text))).Formats; len(got) != 1 || got[0].Format.New != nil {
			t.Errorf("%s: got %+v, want it known and skipped", path, got)
		}
	}
}

func TestRecordings(t *testing.T) {
	for _, c := range corpus.Cases(t, "") {
		isOurs := strings.HasPrefix(c.Name, "qwen-code-")
		for path, log := range c.Logs(t) {
			got := parsertest.Decode(t, agents, path, log)
			if isOurs != (len(got.Formats) == 1) {
				t.Errorf("%s %s: recognised %+v", c.Name, path, got.Formats)
			}
			if !isOurs {
				continue
			}
			if slices.ContainsFunc(got.Skipped, parsers.Reading.IsLoss) || len(got.Formats) == 1 && got.Formats[0].Yield.Drifted() {
				t.Errorf("%s %s: skipped %v, and gave %+v", c.Name, path, got.Skipped, got.Formats)
			}
			parsertest.Check(t, agents, path, log, "word0", "idea0", "notes.txt", "filler", "failure 400")
		}
	}
}

func TestOptionalLogsRepeatNothing(t *testing.T) {
	for _, c := range corpus.Cases(t, "qwen-code-0") {
		all, chat := parsertest.Files{}, parsertest.Files{}
		for path, log := range c.Logs(t) {
			if all[path] = string(log); strings.Contains(path, "/chats/") {
				chat[path] = string(log)
			}
		}
		got, want := parsertest.Result(t, qwen.Agent, all), parsertest.Result(t, qwen.Agent, chat)
		if len(got.Tools) != len(want.Tools) || len(got.Subagents) != len(want.Subagents) {
			t.Errorf("%s: got %d tools and %d sub-agents, want %d and %d", c.Name, len(got.Tools), len(got.Subagents), len(want.Tools), len(want.Subagents))
		}
		if len(got.Requests) == len(want.Requests) && len(got.Prompts) != len(want.Prompts) {
			t.Errorf("%s: got %d prompts, want %d", c.Name, len(got.Prompts), len(want.Prompts))
		}
		if slices.ContainsFunc(got.Retries, func(r correlate.Retry) bool { return r.Parent == 0 }) {
			t.Errorf("%s: a warning found no request: %+v", c.Name, got.Retries)
		}
	}
}

func TestRecordsWithoutTimesAreCounted(t *testing.T) {
	undated := strings.ReplaceAll(response(0, 500), stamp(500), "yesterday")
	got := parsertest.Decode(t, agents, chatPath, []byte(lines(undated)))
	if !slices.Equal(got.Skipped, []parsers.Reading{parsers.UnclearTime}) || slices.ContainsFunc(got.Facts, func(f fact.Fact) bool { return f.Kind == fact.Attempt }) {
		t.Errorf("got %+v, want one record with an unclear time", got)
	}
}

func TestLocations(t *testing.T) {
	dir := t.TempDir()
	in := func(path string) string { return filepath.Join(dir, path) }
	for name, c := range map[string]struct {
		env      map[string]string
		settings string
		want     []string
	}{
		"default":   {nil, "", []string{".qwen/projects", ".qwen/debug", ".qwen/logs/sessions"}},
		"QWEN_HOME": {map[string]string{"QWEN_HOME": in("q")}, "", []string{"q/projects"}},
		"settings": {
			nil, `{"advanced":{"runtimeOutputDir":"~/run"},"telemetry":{"outfile":"$HOME/t.log"},"model":{"openAILoggingDir":"~/api"}}`,
			[]string{"run/projects", "t.log", "api"},
		},
		"variables win": {
			map[string]string{"QWEN_RUNTIME_DIR": in("env"), "QWEN_TELEMETRY_OUTFILE": "~/env.log"},
			`{"advanced":{"runtimeOutputDir":"~/run"}}`,
			[]string{"env/debug", "env.log"},
		},
		"a relative path": {nil, `{"advanced":{"runtimeOutputDir":"out"}}`, []string{".qwen/projects"}},
	} {
		got := qwen.Agent.Locations(parsers.Home{
			Dir: dir, Getenv: func(key string) string { return c.env[key] }, ReadFile: func(string) []byte { return []byte(c.settings) },
		})
		for _, path := range c.want {
			if !slices.Contains(got, in(path)) {
				t.Errorf("%s: %v lacks %s", name, got, path)
			}
		}
	}
}

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, qwen.Agent) }
