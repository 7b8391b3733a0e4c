package codex_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"llmtail/parsers/codex"
	"llmtail/parsers/parsertest"
)

func TestRolloutRequests(t *testing.T) {
	text, aborted := object{"type": "AgentMessage"}, eventMsg(2000, "turn_aborted", object{})
	broken := []any{object{"error_type": "broken_stream", "error_message": "the stream broke off"}}
	failed := func(ms int, e object) string { return eventMsg(ms, "task_complete", object{"error": e}) }
	for name, test := range map[string]struct {
		records []string
		want    []row
	}{
		"empty reasoning is invisible": {
			[]string{opened(500, 200, object{"type": "Reasoning", "summary_text": []string{""}}), opened(900, 600, text), usageRecord(1000, 100)},
			[]row{{"first_output_ms": 500, "sampling_ms": 400, "ttft_ms": nil, "attempt": nil, "project": "shop"}},
		},
		"text after a tool call is not the first output": {
			[]string{call(500, "c", "shell"), opened(900, 600, text), usageRecord(1000, 100)},
			[]row{{"first_output_ms": nil, "duration_ms": 900}},
		},
		"a broken stream's output does not count": {
			[]string{opened(300, 200, text), eventMsg(400, "token_count", object{}), opened(900, 700, text), usageRecord(1000, 100)},
			[]row{{"first_output_ms": 600, "retries": broken}},
		},
		"the last broken stream of a failure is no retry": {
			[]string{eventMsg(400, "token_count", object{}), eventMsg(990, "token_count", object{}), failed(1000, object{"message": secret})},
			[]row{{"success": false, "duration_ms": 900, "retries": broken}},
		},
		"status in the error's info": {
			[]string{failed(1000, object{"codex_error_info": object{"response_too_many_failed_attempts": object{"http_status_code": 429}}})},
			[]row{{"status_code": 429}},
		},
		"status in the error's message": {
			[]string{failed(1000, object{"message": "unexpected status 404 Not Found: " + secret, "codex_error_info": "other"})},
			[]row{{"status_code": 404, "error_type": "404"}},
		},
		"a full context window is no usage": {
			[]string{
				eventMsg(999, "token_count", object{"info": object{"total_token_usage": counts(9000), "last_token_usage": object{"total_tokens": 9000}}}),
				failed(1000, object{"codex_error_info": "context_window_exceeded"}),
			},
			[]row{{"success": false, "error_type": "context_window_exceeded", "input_tokens": nil}},
		},
		"an interrupted request": {
			[]string{message(1990, "user", "<turn_aborted>"), aborted},
			[]row{{"success": false, "error_type": "interrupted", "duration_ms": 1890}},
		},
		"a tool that is slow to stop": {
			[]string{call(500, "c", "shell"), usageRecord(501, 100), result(1700, "c", "Wall time: 1 seconds\naborted by user"), tokenCount(1701, 100, 100), aborted},
			[]row{{"success": true}},
		},
		"a tool that never reports": {
			[]string{call(500, "c", "shell"), usageRecord(501, 100), aborted},
			[]row{{"success": true}},
		},
		"killed during the tools, then resumed": {
			[]string{call(500, "c", "shell"), usageRecord(501, 100), turn(5000), tokenCount(5400, 100, 100), answer(5900), usageRecord(6000, 50)},
			[]row{{"input_tokens": 90}, {"input_tokens": 40, "duration_ms": 1000}},
		},
		"a compaction without usage leaves the request before it alone": {
			[]string{opened(400, 300, text), usageRecord(500, 100), tokenCount(501, 100, 100), record(4000, "compacted", object{}), usageRecord(5000, 50)},
			[]row{{"first_output_ms": 200}, {"duration_ms": 1000}},
		},
		"a provider without usage": {
			[]string{opened(800, 300, text), answer(800), eventMsg(801, "token_count", object{}), complete(802)},
			[]row{{"success": true, "duration_ms": 700, "first_output_ms": 200, "input_tokens": nil, "retries": nil}},
		},
		"a turn that a hook blocks": {[]string{eventMsg(900, "task_complete", object{})}, nil},
		"a review's summary":        {[]string{answer(9000), complete(9001)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			records := append([]string{turn(1), worldState(2), message(100, "user", secret)}, test.records...)
			got := rows(t, mainRollout(records...))
			for _, r := range got {
				if retries, isList := r["retries"].([]any); isList && len(retries) == 0 {
					delete(r, "retries")
				}
			}
			parsertest.Expect(t, got, test.want...)
		})
	}
}

func TestCompactionsStayInTheirPrompt(t *testing.T) {
	compactionAndAnswer := func(ms, total int) []string {
		return []string{
			tokenCount(ms+100, total, 50), answer(ms + 900), usageRecord(ms+901, 100), tokenCount(ms+902, total+100, 100),
			record(ms+903, "compacted", object{}), tokenCount(ms+904, total+100, 30),
			answer(ms + 1900), usageRecord(ms+1901, 50), tokenCount(ms+1902, total+150, 50),
		}
	}
	records := slices.Concat([]string{turn(1), worldState(2)}, compactionAndAnswer(0, 50), compactionAndAnswer(2000, 200))
	records[2] = eventMsg(100, "token_count", object{})
	got := parsertest.Result(t, codex.Agent, mainRollout(records...))
	if len(got.Requests) != 4 || !got.Requests[2].Side || got.Requests[3].Side || len(got.Retries) != 0 || len(got.Prompts) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestCopiedHistoryShowsTheRelease(t *testing.T) {
	log := parsertest.Lines(
		meta(5000, id(5000), spawnedBy(mainThread)), meta(5000, mainThread, object{}), turn(1), worldState(5000),
		turn(5001), eventMsg(5400, "token_count", object{}), usageRecord(6000, 50),
	)
	if got := parsertest.Result(t, codex.Agent, parsertest.Files{"child.jsonl": log}); len(got.Retries) != 1 {
		t.Errorf("got %+v", got.Retries)
	}
}

func TestForkByReferenceContinuesTheTotal(t *testing.T) {
	log := parsertest.Lines(
		meta(0, mainThread, object{"history_base": object{}}), turn(1), worldState(2),
		item(300, "reasoning", object{}), tokenCount(400, 7000, 100), answer(900), usageRecord(901, 50), tokenCount(902, 7050, 50),
	)
	parsertest.Expect(t, rows(t, parsertest.Files{"fork.jsonl": log}), row{"input_tokens": 40, "duration_ms": 900})
}

func TestForkWithoutTurnIDs(t *testing.T) {
	oldTurn := func(ms, step, total int) []string {
		return []string{eventMsg(ms, "user_message", object{}), record(ms, "turn_context", object{}), answer(ms + step), tokenCount(ms+step, total, 100)}
	}
	lines := append([]string{meta(5000, id(5000), object{}), meta(5000, mainThread, object{})}, oldTurn(5000, 1, 100)...)
	log := parsertest.Lines(append(lines, oldTurn(9000, 700, 200)...)...)
	parsertest.Expect(t, rows(t, parsertest.Files{"fork.jsonl": log}), row{"session_id": id(5000), "duration_ms": 700})
}

func oneTurn(ms int, origin object) string {
	return parsertest.Lines(meta(ms, id(ms), origin), turn(ms+1), answer(ms+900), usageRecord(ms+901, 100))
}

func TestNestedSubagentsBelongToTheTopmostThread(t *testing.T) {
	files := parsertest.Files{"a": oneTurn(0, object{}), "b": oneTurn(1000, spawnedBy(mainThread)), "c": oneTurn(2000, spawnedBy(id(1000)))}
	parsertest.Expect(t, rows(t, files),
		row{"subagent": nil}, row{"session_id": mainThread, "subagent": id(1000)}, row{"session_id": mainThread, "subagent": id(2000)})
}

func TestJoinedRolloutsStayApart(t *testing.T) {
	files := parsertest.Files{"all.jsonl": oneTurn(2000, object{}) + oneTurn(0, object{})}
	parsertest.Expect(t, rows(t, files), row{"session_id": mainThread}, row{"session_id": id(2000)})
}

func TestDamagedFirstLineLosesNoRequest(t *testing.T) {
	files := parsertest.Files{rolloutPath(mainThread): oneTurn(0, object{})[20:]}
	parsertest.Expect(t, rows(t, files), row{"session_id": mainThread, "duration_ms": 900})
}

func TestToolsCountOnceWithTheirOutcome(t *testing.T) {
	const bad, good = "Chunk ID: 1\nProcess exited with code 3\nOutput:\n", "Process exited with code 0\nOutput:\nExit code: 1\n"
	rollout := mainRollout(
		turn(1), call(500, "a", "bad"), call(501, "b", "good"), call(502, "c", "request_user_input"), usageRecord(503, 100),
		result(700, "a", bad), result(800, "b", good), result(900, "c", secret),
	)
	tool := func(ms int, callID, name, output string) string {
		return opening(ms, "tool_result", "tool_name="+name+" call_id="+callID+" duration_ms=190 success=true output="+output) + common(ms, mainThread)
	}
	log := textLog(headers(110, 200), done(503), tool(699, "a", "bad", bad), tool(799, "b", "good", good), tool(899, "c", "request_user_input", secret))
	both := maps.Clone(rollout)
	maps.Copy(both, log)
	for _, files := range []parsertest.Files{rollout, log, both} {
		tools := parsertest.Result(t, codex.Agent, files).Tools
		if len(tools) != 3 {
			t.Fatalf("got %+v", tools)
		}
		for _, tool := range tools {
			if tool.Success != (tool.Name != "bad") || tool.AwaitsPerson != strings.HasPrefix(tool.Name, "request") {
				t.Errorf("got %+v", tool)
			}
		}
	}
}
