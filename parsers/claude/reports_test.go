package claude_test

// These are the ways in which readers of Claude Code's transcripts are known to go wrong.

import (
	"fmt"
	"testing"

	"llmtail/parsers/claude"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestUsageComesFromTheLastBlock(t *testing.T) {
	for _, early := range []any{nil, "tool_use"} {
		log := transcript(older, nil, prompt(0),
			block(1000, "m1", thinking(canary), early, 4), block(2000, "m1", text(canary), early, 4), block(3000, "m1", toolUse("t1", "Read"), "tool_use", 120))
		expect(t, files{mainFile: log}, row{"output_tokens": 120, "end_time": stamp(3000)})
		for _, f := range parsertest.Decode(t, agents, mainFile, []byte(log)).Facts {
			if f.Outcome == fact.Success && f.Tokens.Output.Value != 120 && f.Hold == 0 {
				t.Errorf("a follower would export an early block: %+v", f)
			}
		}
	}
}

func TestBlocksNeedNoRequestID(t *testing.T) {
	log := transcript(older, nil, prompt(0),
		block(1000, "m1", toolUse("t1", "Read"), "tool_use", 9), toolResult(1100, "t1"), block(2000, "m1", toolUse("t2", "Read"), "tool_use", 9))
	expect(t, files{mainFile: log}, row{"output_tokens": 9, "end_time": stamp(2000)})
}

func TestSidechainReplayCountsOnce(t *testing.T) {
	expect(t, files{
		mainFile:     transcript(older, nil, prompt(0), reply(1000, "m1").with("requestId", "r1")),
		subagentFile: transcript(older, inSubagent, reply(5000, "m1").with("requestId", "r2"), prompt(5001), reply(7000, "m2")),
	}, row{"subagent": nil, "end_time": stamp(1000)}, row{"subagent": "a1", "end_time": stamp(7000)})
}

func TestSubagentCountsUnderItsParent(t *testing.T) {
	expect(t, files{subagentFile: transcript(newer, inSubagent, prompt(0), request(10), reply(1000, "m1"))},
		row{"session_id": session, "subagent": "a1", "prompt_id": "p0", "duration_ms": 990})
}

func TestForkAddsOnlyWhatIsNew(t *testing.T) {
	const fork = "00000000-0000-4000-8000-000000000000"
	inFork := object{"sessionId": fork}
	history := []object{prompt(0), apiError(100, 503, 500), reply(2000, "m1")}
	extra := []object{prompt(9000), reply(10_000, "m2")}
	for name, head := range map[string][]object{
		"unmarked":         history,
		"after a dequeue":  append([]object{{"type": "queue-operation", "operation": "dequeue", "timestamp": stamp(8990), "sessionId": fork}}, history...),
		"marked on answer": {history[0], history[1], history[2].with("requestSessionId", session)},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, files{
				mainFile:                        transcript(older, nil, history...),
				"projects/p/" + fork + ".jsonl": transcript(older, inFork, append(head[:len(head):len(head)], extra...)...),
			}, row{"end_time": stamp(2000), "session_id": session}, row{"session_id": fork, "end_time": stamp(10_000)})
		})
	}
}

func TestSyntheticMessageIsNoCall(t *testing.T) {
	empty := reply(3000, "m1").withMessage("usage", object{"input_tokens": 0, "output_tokens": 0})
	expect(t, files{mainFile: transcript(older, nil, prompt(0), synthetic(1000, "No response requested."), prompt(2000), empty)},
		row{"success": true, "model": "opus", "input_tokens": 0, "output_tokens": 0})
}

func TestInputIncludesTheCache(t *testing.T) {
	written := reply(3000, "m2").withMessage("usage", object{"input_tokens": 1, "cache_read_input_tokens": 2, "cache_creation_input_tokens": 4})
	expect(t, files{mainFile: transcript(older, nil, prompt(0), reply(1000, "m1"), prompt(2000), written)},
		row{"input_tokens": 100, "cached_input_tokens": 80}, row{"input_tokens": 7, "cached_input_tokens": 2})
}

func TestWaitForAPersonIsNoLatency(t *testing.T) {
	const later = 4 * 3600_000
	logs := files{mainFile: transcript(newer, nil, prompt(0), request(0),
		block(3000, "m1", toolUse("t1", "AskUserQuestion"), "tool_use", 9), toolResult(later, "t1"), request(later+10), reply(later+1010, "m2"))}
	expect(t, logs, row{"duration_ms": 3000}, row{"duration_ms": 1000})
	if tools := parsertest.Result(t, claude.Agent, logs).Tools; len(tools) != 1 || !tools[0].AwaitsPerson {
		t.Errorf("tools are %+v", tools)
	}
}

// expect restarts the parser after every line.
func TestRestartBetweenPromptAndReply(t *testing.T) {
	expect(t, files{mainFile: transcript(newer, nil, prompt(0), request(20), reply(1020, "m1"))},
		row{"prompt_id": "p0", "start_time": stamp(20), "duration_ms": 1000, "project": "shop"})
}

func TestReusedResponseIDs(t *testing.T) {
	for _, version := range []string{older, newer} {
		records := []object{prompt(0)}
		for i := range 2000 {
			ms, call := i*1000, fmt.Sprint("call", i)
			if version == newer {
				records = append(records, request(ms+10))
			}
			// Neighbours share an id too.
			answer := block(ms+500, fmt.Sprint("chatcmpl-", i/2%999), toolUse(call, "Read"), "tool_use", 9)
			records = append(records, answer.withMessage("usage", object{"input_tokens": 100 + i}), toolResult(ms+900, call))
		}
		if rows := parsertest.Rows(t, claude.Agent, files{mainFile: transcript(version, nil, records...)}); len(rows) != 2000 {
			t.Errorf("%s: got %d requests", version, len(rows))
		}
	}
}
