package claude_test

import (
	"slices"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/parsertest"
)

func TestStreamDatesChunks(t *testing.T) {
	opening := streamEvent(300, object{"type": "content_block_start", "content_block": thinking("")})
	expect(t, files{containerFile: container(initialise(newer), requesting, messageStart(200, 100),
		opening, delta(1100, "thinking"), delta(1200, "thinking"), delta(1900, "text"), messageDelta(2100))},
		row{"first_byte_ms": 100, "ttft_ms": 1000, "ttft_to_answer_ms": 1800, "max_chunk_gap_ms": 700, "duration_ms": 2000, "output_tokens": 50})
}

func TestStreamWithoutItsHead(t *testing.T) {
	expect(t, files{containerFile: container(delta(0, "text"), messageDelta(5), requesting, messageStart(200, 100), delta(1100, "text"), messageDelta(2100))},
		row{"attempt": 1, "ttft_ms": 1000})
}

func TestLongPreparationMayHideAResend(t *testing.T) {
	expect(t, files{containerFile: container(initialise(newer), requesting, messageStart(2200, 100), delta(2510, "text"), messageDelta(3010))},
		row{"duration_ms": 3000, "first_output_ms": 2500, "attempt": nil, "ttft_ms": nil})
}

func TestStreamWithoutPartialMessages(t *testing.T) {
	retry := system(100, "api_retry").with("error_status", 429).with("retry_delay_ms", 500)
	expect(t, files{containerFile: container(initialise(newer), retry,
		block(1000, "m1", text(canary), nil, 1), block(1400, "m1", toolUse("t1", "Read"), nil, 1), toolResult(1500, "t1"),
		block(2000, "m2", text(canary), nil, 1), record("result", 2010))},
		row{"attempt": 2, "retry_total_delay_ms": 500, "duration_ms": nil, "output_tokens": nil}, row{"attempt": 1, "input_tokens": 100})
}

func TestFailureTakesTheSessionsModel(t *testing.T) {
	expect(t, files{containerFile: container(initialise(newer), requesting, apiFailure(510, "401 "+canary), record("result", 520))},
		row{"success": false, "model": "opus", "status_code": 401, "attempt": 1, "duration_ms": 500})
}

func TestRetryOfASubagentsUnseenAnswer(t *testing.T) {
	started := system(100, "task_started").with("task_id", "a1").with("tool_use_id", "t1").with("is_backgrounded", false)
	retry := record("tool_progress", 500).with("parent_tool_use_id", "t1").with("subagent_retry", object{"error_status": 503, "retry_delay_ms": 600})
	done := system(2000, "task_notification").with("task_id", "a1").with("status", "completed")
	expect(t, files{containerFile: container(initialise(newer), started, retry, done)}, row{"subagent": "a1", "success": true, "attempt": 2})
}

func TestStreamNeedsStamps(t *testing.T) {
	log := parsertest.Lines(initialise(newer).with("session_id", session).String())
	if got := parsertest.Decode(t, agents, "out.jsonl", []byte(log)).Skipped; !slices.Equal(got, []parsers.Reading{parsers.Undated}) {
		t.Errorf("skipped %v", got)
	}
}

func TestOldStreamStartsAtThePrecedingLine(t *testing.T) {
	expect(t, files{containerFile: container(initialise("2.1.12"), messageStart(200, 0).with("ttft_ms", nil), delta(1100, "text"), messageDelta(2100))},
		row{"duration_ms": 2100, "first_output_ms": 1100, "attempt": nil, "ttft_ms": nil})
}

func TestTwoSessionsShareAStream(t *testing.T) {
	other := func(record object) object { return record.with("session_id", "other") }
	second := messageStart(250, 100)
	second["event"].(object)["message"].(object)["id"] = "m2"
	expect(t, files{containerFile: container(initialise(newer), other(initialise(newer)), requesting, other(requesting),
		messageStart(200, 100), other(second), delta(1100, "text"), other(delta(1500, "text")), delta(1900, "text"),
		block(2000, "m1", text(canary), nil, 1), messageDelta(2100), other(block(2200, "m2", text(canary), nil, 1)), other(messageDelta(2300)))},
		row{"session_id": session, "attempt": 1, "ttft_ms": 1000, "max_chunk_gap_ms": 800, "output_tokens": 50},
		row{"session_id": "other", "attempt": 1, "ttft_ms": 1350, "output_tokens": 50})
}

func TestSilentResendsAfterARetryGiveNoCount(t *testing.T) {
	retry := system(100, "api_retry").with("error_status", 503).with("retry_delay_ms", 500)
	expect(t, files{containerFile: container(initialise(newer), requesting, retry, apiFailure(2010, "400 "+canary), record("result", 2020))},
		row{"success": false, "status_code": 400, "duration_ms": 2000, "attempt": nil})
}
