package claude_test

import (
	"testing"

	"llmtail/parsers/claude"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestCutAfterAFinishedToolCall(t *testing.T) {
	call, result := block(1000, "m1", toolUse("t1", "Read"), "tool_use", 1), toolResult(1010, "t1")
	lost := apiFailure(1600, "Connection lost mid-response. The response above may be incomplete.")
	for _, logs := range []files{
		{mainFile: transcript(newer, nil, prompt(0), request(10), call, result, lost, request(1610), reply(2610, "m2"))},
		{
			mainFile:  transcript("2.1.200", nil, prompt(0), call, result, lost, reply(2610, "m2")),
			debugFile: debugRequest(10, "sdk") + debugRequest(1610, "sdk"),
		},
	} {
		expect(t, logs,
			row{"success": false, "error_type": "broken_stream", "duration_ms": 1590, "output_tokens": nil},
			row{"success": true, "attempt": 1, "duration_ms": 1000})
	}
}

func TestUnstreamedRepeatOfABrokenAnswer(t *testing.T) {
	expect(t, files{mainFile: transcript("2.0.77", nil, prompt(0), block(1000, "m1", text(canary), nil, 1), reply(2000, "m2"))},
		row{"success": true, "output_tokens": 50, "attempt": nil})
}

func TestOutputTokensWithoutAStopReason(t *testing.T) {
	unstopped := func(ms, count int) object { return block(ms, "m1", text(canary), nil, count) }
	expect(t, files{mainFile: transcript("2.1.12", nil, prompt(0), unstopped(1000, 4), unstopped(2000, 4))}, row{"output_tokens": nil})
	expect(t, files{mainFile: transcript("2.1.12", nil, prompt(0), unstopped(1000, 4), unstopped(2000, 120))}, row{"output_tokens": 120})
	expect(t, files{mainFile: transcript("2.0.77", nil, prompt(0), unstopped(1000, 198))}, row{"output_tokens": 198})
}

func TestErrorAboutACompleteAnswerIsNoRequest(t *testing.T) {
	expect(t, files{mainFile: transcript(older, nil, prompt(0),
		block(1000, "m1", text(canary), "max_tokens", 32000), apiFailure(1001, "The response exceeded the output token maximum."))},
		row{"success": true, "output_tokens": 32000})
}

func TestRequestThatWasNeverSentIsNoRequest(t *testing.T) {
	expect(t, files{mainFile: transcript(newer, nil, prompt(0), apiFailure(5, "Not logged in"), prompt(1000), interrupted(3000))})
}

func TestRejectedPromptIsNotEchoed(t *testing.T) {
	body := `400 {"type":"error","error":{"type":"invalid_request_error","message":"` + canary + `"}}`
	expect(t, files{
		mainFile:  transcript(older, nil, prompt(0), apiFailure(500, body)),
		debugFile: debugRequest(10, "sdk") + debug(499, "API error (attempt 1/11): 400 "+body),
	}, row{"success": false, "status_code": 400, "error_type": "invalid_request_error", "duration_ms": 490})
}

func TestEmptyReasoningIsNoFirstChunk(t *testing.T) {
	hidden := block(4000, "m1", thinking(""), "tool_use", 9).with("apiBlockIndex", 0).with("thinkingDurationMs", 3500)
	call := block(5000, "m1", toolUse("t1", "Read"), "tool_use", 9).with("apiBlockIndex", 1).with("toolInputStreamMs", 800)
	expect(t, files{mainFile: transcript(newer, nil, prompt(0), request(0), hidden, call)}, row{"ttft_ms": 4200, "sampling_ms": 800})
}

func TestInterruptDuringBackoffAddsNoAttempt(t *testing.T) {
	expect(t, files{mainFile: transcript(older, inTerminal, prompt(0), apiError(500, 529, 8000), interrupted(3000), prompt(4000), reply(5000, "m1"))},
		row{"success": false, "status_code": 529, "attempt": 1}, row{"success": true, "attempt": 1})
}

func TestRepeatedRetryNoticeIsOneRetry(t *testing.T) {
	first, repeat := apiError(500, 429, 60_000).with("retryAttempt", 1), apiError(30_500, 429, 30_000).with("retryAttempt", 1)
	expect(t, files{mainFile: transcript(older, inTerminal, prompt(0), first, repeat, reply(62_000, "m1"))},
		row{"attempt": 2, "retry_total_delay_ms": 60_000})
}

func TestQueuedPromptDoesNotHideHeldBlocks(t *testing.T) {
	queued := object{"type": "queue-operation", "operation": "dequeue", "timestamp": stamp(1500)}
	expect(t, files{mainFile: transcript(newer, inTerminal, prompt(0), request(10), queued, reply(1010, "m1"))}, row{"duration_ms": 1000})
}

func TestSidechainsInsideTheMainFile(t *testing.T) {
	aside := func(o object) object { return o.with("isSidechain", true) }
	expect(t, files{mainFile: transcript("1.0.60", object{"entrypoint": nil}, prompt(0),
		block(1000, "m1", toolUse("t1", "Task"), "tool_use", 9), aside(user(1100, canary)), aside(reply(1500, "m2")),
		block(2000, "m1", toolUse("t2", "Task"), "tool_use", 9))},
		row{"subagent": "sidechain"}, row{"subagent": nil, "end_time": stamp(2000)})
}

func TestToolOutcomes(t *testing.T) {
	failure := user(2500, []object{{"type": "tool_result", "tool_use_id": "t2", "is_error": true}})
	tools := parsertest.Result(t, claude.Agent, files{mainFile: transcript(older, nil, prompt(0),
		block(1000, "m1", toolUse("t1", "Read"), "tool_use", 9), block(2000, "m1", toolUse("t2", "Bash"), "tool_use", 9),
		toolResult(2100, "t1"), failure, reply(4000, "m2"))}).Tools
	if len(tools) != 2 {
		t.Fatalf("tools are %+v", tools)
	}
	read, bash := tools[0], tools[1]
	if read.Name != "Read" || !read.Success || bash.Success || bash.End.Since(bash.Start) != fact.Some(500) {
		t.Errorf("tools are %+v", tools)
	}
}

func TestDebugLogSplitsACompaction(t *testing.T) {
	call := func(ms int, field string, value object) object {
		return record("attachment", ms).with("attachment", object{"type": "model_call", field: value})
	}
	expect(t, files{
		mainFile: transcript(newer, object{"isSidechain": true, "agentId": "model-calls"},
			call(1001, "sent", object{"model": "opus"}), prompt(1001), call(4001, "came", object{"isAnswered": true})),
		debugFile: debugRequest(1000, "compact") + debug(1400, "API error (attempt 1/11): 529 529 busy") + debugRequest(2000, "compact"),
	}, row{"subagent": nil, "attempt": 2, "request_setup_ms": 1000, "retry_total_delay_ms": 600})
}

func TestDebugLogUnderAnotherName(t *testing.T) {
	log := debugRequest(2000, "sdk") + debug(2100, "tool output: [API REQUEST] /v1/messages source=sdk "+canary) + debug(2300, "Stream started - received first chunk")
	expect(t, files{mainFile: transcript(older, nil, prompt(0), reply(3000, "m1")), "claude.log": log},
		row{"attempt": 1, "duration_ms": 1000, "first_byte_ms": 300})
}

func TestFirstByteOfATitleIsNotTheAnswers(t *testing.T) {
	log := debugRequest(1000, "generate_session_title") + debugRequest(1001, "repl_main_thread") +
		debug(1100, "[API:timing] first byte after 101ms") + debug(1900, "[API:timing] first byte after 900ms")
	expect(t, files{mainFile: transcript(newer, inTerminal, prompt(900), request(1005), reply(3005, "m1")), debugFile: log},
		row{"attempt": 1, "duration_ms": 2000, "first_byte_ms": nil})
}

func TestRetriedCompactionIsOneRequest(t *testing.T) {
	call := func(ms int, stage string, fields object) object {
		return record("attachment", ms).with("attachment", object{"type": "model_call", "source": "compact", stage: fields})
	}
	sent := object{"model": "opus"}
	expect(t, files{subagentFile: transcript(newer, object{"isSidechain": true, "agentId": "model-calls"},
		call(0, "sent", sent), call(300, "came", object{"status": 400}),
		call(5000, "sent", sent), call(5300, "came", object{"status": 503}), call(6000, "sent", sent), call(8000, "came", object{"isAnswered": true}))},
		row{"success": false, "status_code": 400}, row{"success": true, "duration_ms": 3000})
}
