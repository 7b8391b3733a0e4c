package codex_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/parsertest"
)

func TestTextLogRequests(t *testing.T) {
	good := []string{headers(5100, 200), sse(5101, "created"), sse(5500, "output_text.delta"), done(6000)}
	first := row{"attempt": 1, "ttft_ms": 500, "duration_ms": 1000, "input_tokens": 90}
	then := func(lines ...string) []string { return append(lines, good...) }
	toolOpens := opening(4000, "tool_result", "tool_name=shell call_id=c duration_ms=5 success=true output="+secret)
	turnError := logged(3000, inTurn(mainThread), "codex_core::session::turn: Turn error: "+secret)
	for name, test := range map[string]struct {
		lines []string
		want  []row
	}{
		"chunks": {
			[]string{
				headers(100, 200), sse(110, "created"), sse(200, "output_item.added"), sse(300, "reasoning_summary_text.delta"),
				sse(700, "function_call_arguments.delta"), sse(800, "output_text.delta"), sse(899, "completed"), done(900),
			},
			[]row{{"first_byte_ms": 110, "ttft_ms": 300, "ttft_to_answer_ms": 700, "max_chunk_gap_ms": 400, "duration_ms": 900}},
		},
		"a retry":                {then(headers(4000, 503)), []row{{"attempt": 2, "retry_total_delay_ms": 1000, "request_setup_ms": 1100}}},
		"a turn error is final":  {then(headers(2990, 400), turnError), []row{{"status_code": 400, "end_time": stamp(2990)}, first}},
		"a killed request":       {then(headers(1000, 200), event(4000, "conversation_starts", "a=b")), []row{first}},
		"a trace twin":           {then(strings.Replace(headers(4000, 503), "log_only", "trace_safe", 1)), []row{first}},
		"another endpoint":       {then(event(4000, "api_request", `duration_ms=9 http.response.status_code=500 endpoint="/models"`)), []row{first}},
		"an answer has no usage": {then(headers(1000, 200), sse(2000, "completed")), []row{{"success": true, "input_tokens": nil}, first}},
		"an end alone":           {[]string{done(900)}, []row{{"input_tokens": 90, "attempt": nil, "duration_ms": nil}}},
		"quoted lines":           {then(toolOpens, headers(3990, 503), done(3995), turnError, common(4000, mainThread)), []row{first}},
		"a quoted future date":   {then(toolOpens, headers(9e8, 503), done(9e8), common(4000, mainThread)), []row{first}},
		"a quote without an end": {then(toolOpens, headers(3000, 503)), []row{first}},
		"a prompt that quotes":   {then(opening(4000, "user_prompt", "prompt="+secret), done(3000), common(4000, mainThread)), []row{first}},
		"a quote of 0.98": {
			then(logged(4000, "", `codex_otel::traces::otel_manager: event.name="codex.tool_result"`+common(4000, mainThread)+" output=a"), headers(3000, 503)),
			[]row{first},
		},
		"a prompt during a stream": {slices.Insert(slices.Clone(good), 2, event(5200, "user_prompt", "prompt=[REDACTED]")), []row{first}},
	} {
		t.Run(name, func(t *testing.T) { parsertest.Expect(t, rows(t, textLog(test.lines...)), test.want...) })
	}
}

func TestColoursChangeNothing(t *testing.T) {
	log := parsertest.Lines(headers(100, 200), sse(500, "output_text.delta"), done(900))
	log = strings.NewReplacer("\n2027", "\r\n\x1b[2m2027", "  INFO", "\x1b[0m \x1b[32m INFO\x1b[0m", "=", "\x1b[2m=\x1b[0m").Replace("\n" + log)
	parsertest.Expect(t, rows(t, parsertest.Files{"tty.log": log}), row{"ttft_ms": 500, "session_id": mainThread, "model": "gpt-5.5"})
}

func TestMergedStreamsGiveOneFailure(t *testing.T) {
	started, failed := `{"type":"thread.started","thread_id":"`+mainThread+`"}`, `{"type":"turn.failed","error":{"message":"`+secret+`"}}`
	framed := func(ms int, line string) string { return stamp(ms) + " stdout F " + line }
	files := textLog(framed(1, started), framed(900, headers(900, 400)), framed(920, failed))
	parsertest.Expect(t, rows(t, files), row{"status_code": 400, "attempt": 1, "duration_ms": 100})

	if skipped := parsertest.Decode(t, agents, "out.jsonl", []byte(started+"\n")).Skipped; !slices.Equal(skipped, []parsers.Reading{parsers.Undated}) {
		t.Errorf("without a runtime's stamps, skipped %v", skipped)
	}
}

// A follower exports a retry before the rollout has told of its request.
func TestRolloutLeavesTheTextLogsIDAlone(t *testing.T) {
	files := textLog(headers(200, 503), headers(500, 200), done(900))
	alone := rows(t, files)[0]
	maps.Copy(files, mainRollout(turn(1), answer(900), usageRecord(901, 100)))
	parsertest.Expect(t, rows(t, files), row{"id": alone["id"], "attempt": 2, "project": "shop"})
}
