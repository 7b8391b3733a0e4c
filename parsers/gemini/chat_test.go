package gemini_test

import (
	"testing"

	"llmtail/parsers/fact"
	"llmtail/parsers/gemini"
	"llmtail/parsers/parsertest"
)

func TestChat(t *testing.T) {
	for name, c := range map[string]struct {
		log   string
		wants []row
	}{
		"alone it is blind to retries": {
			lines(header(0), prompt(10), answer(1010)),
			[]row{{"duration_ms": 1000, "attempt": nil, "ttft_ms": nil, "project": "shop", "model": model, "session_id": session}},
		},
		"a repeated message counts once": {
			lines(header(0), prompt(10), answer(1010), answer(1010, "toolCalls", calls("ls", "success", 1100)), results(1105), answer(1010), answer(2105)),
			[]row{{"duration_ms": 1000}, {"duration_ms": 1000}},
		},
		"edits of the history are no requests": {
			lines(header(0), prompt(10), answer(1010), `{"$set":{"messages":[`+prompt(2000)+`,`+answer(3000)+`]}}`, `{"$rewindTo":"user10"}`),
			[]row{{"duration_ms": 1000}},
		},
		"imported history is skipped, also after a resume": {
			lines(header(5000), prompt(10), answer(1010), header(9000), answer(1020), prompt(9010), answer(9510)),
			[]row{{"duration_ms": 500}},
		},
		"only thoughts stamped on arrival date the first chunk": {
			lines(header(0), prompt(10), answer(1010, "thoughts", thoughts(310, 500)), prompt(2000), answer(3000, "thoughts", thoughts(2999)),
				prompt(4000), answer(5000, "thoughts", thoughts(3500, 4400))),
			[]row{{"first_output_ms": 300, "sampling_ms": 700}, {"first_output_ms": nil}, {"first_output_ms": 400}},
		},
		"an error or a cancellation needs an unanswered request": {
			lines(header(0), prompt(10), message(610, "error", "[API Error: "+badRequest+"]"), message(700, "info", "Request cancelled."),
				prompt(1000), message(1300, "info", "Request cancelled."), prompt(2000), answer(2500), message(2600, "error", "[API Error: late]")),
			[]row{{"success": false, "status_code": 400, "duration_ms": 600}, {"error_type": "interrupted", "duration_ms": 300}, {"success": true}},
		},
		"a killed request is not reported, and lends no start": {
			lines(header(0), prompt(10), header(60_000), prompt(60_010), answer(61_010)),
			[]row{{"duration_ms": 1000}},
		},
		"a server may report no usage": {
			lines(header(0), prompt(10), answer(1010, "tokens", nil), prompt(2000), message(2001, "gemini", canary, "tokens", nil)),
			[]row{{"duration_ms": 1000, "input_tokens": nil, "output_tokens": nil}},
		},
		"an answer whose prompt was damaged has no start": {
			lines(header(0), prompt(10), answer(1010), prompt(5000)[:30], answer(6000)),
			[]row{{"duration_ms": 1000}, {"duration_ms": nil, "output_tokens": 10}},
		},
		"old files start a request when the tools end": {
			oldChat(prompt(10), answer(1010, "toolCalls", calls("ls", "success", 1500)), answer(2200)),
			[]row{{"duration_ms": 1000}, {"duration_ms": 700}},
		},
		"cancelled tools start no request": {
			oldChat(prompt(10), answer(1010, "toolCalls", calls("ls", "cancelled", 1500)), message(1501, "info", "Request cancelled.")),
			[]row{{"success": true}},
		},
		"a re-sent answer replaces the empty one": {
			oldChat(prompt(10), answer(1010, "content", "", "thoughts", thoughts(500)), answer(3010, "thoughts", thoughts(2510))),
			[]row{{"duration_ms": 3000, "first_output_ms": 2500}},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, files{chatPath: c.log}, c.wants...) })
	}
}

func TestWaitForAPersonIsNoModelTime(t *testing.T) {
	const fourHours = 4 * 3_600_000
	logs := files{chatPath: lines(header(0), prompt(0), answer(3000), answer(3000, "toolCalls", calls("ask_user", "success", fourHours)),
		results(fourHours+1), answer(fourHours+2001))}
	expect(t, logs, row{"duration_ms": 3000}, row{"duration_ms": 2000})
	result := parsertest.Result(t, gemini.Agent, logs)
	if len(result.Tools) != 1 || !result.Tools[0].AwaitsPerson || result.Tools[0].End-result.Tools[0].Start != fourHours-3000 {
		t.Errorf("tools are %+v", result.Tools)
	}
}

func TestRestartBetweenPromptAndAnswer(t *testing.T) {
	// expect restarts the decoder after every record.
	expect(t, files{chatPath: lines(header(0), prompt(10), answer(4010))}, row{"start_time": stamp(10), "end_time": stamp(4010)})
}

func TestSubagentBelongsToItsFoldersSession(t *testing.T) {
	logs := files{
		chatPath: lines(header(0), prompt(10), answer(1010), answer(1010, "toolCalls", calls("invoke_agent", "success", 3000)), results(3001), answer(4001)),
		chats + session + "/helper.jsonl": lines(header(1100, "sessionId", "helper", "kind", "subagent"), prompt(1100),
			answer(2900), answer(2900, "toolCalls", calls("complete_task", "success", 2950))),
	}
	expect(t, logs, row{"subagent": nil}, row{"subagent": "helper", "session_id": session, "project": "shop", "duration_ms": 1800}, row{"subagent": nil})
	if r := parsertest.Result(t, gemini.Agent, logs); len(r.Prompts) != 1 || len(r.Subagents) != 1 || len(r.Tools) != 2 {
		t.Errorf("got %d prompts, %d sub-agents and %d tools", len(r.Prompts), len(r.Subagents), len(r.Tools))
	}
}

func TestRewrittenFileKeepsItsKeys(t *testing.T) {
	withTool := answer(1010, "toolCalls", calls("ls", "success", 1500))
	type identity struct {
		kind     fact.Kind
		key      fact.Key
		revision uint32
	}
	earlier := map[identity]fact.Fact{}
	for i, messages := range [][]string{{prompt(10)}, {prompt(10), answer(1010)}, {prompt(10), withTool}, {prompt(10), withTool, answer(2200)}} {
		now := map[identity]fact.Fact{}
		for _, f := range parsertest.Decode(t, agents, chatPath, []byte(oldChat(messages...))).Facts {
			now[identity{f.Kind, f.Key, f.Revision}] = f
		}
		if len(now) <= len(earlier) {
			t.Errorf("version %d adds no fact", i)
		}
		for id, f := range earlier {
			if now[id] != f {
				t.Errorf("version %d changes %+v to %+v", i, f, now[id])
			}
		}
		earlier = now
	}
}

func TestMigratedFileCountsOnce(t *testing.T) {
	messages := []string{prompt(10), answer(1010, "toolCalls", calls("ls", "success", 1500)), answer(2200)}
	expect(t, files{
		chats + "session-1.json": oldChat(messages...),
		chatPath:                 lines(header(0)) + lines(messages...) + lines(prompt(9000), answer(9400)),
	}, row{"duration_ms": 1000}, row{"duration_ms": 700}, row{"duration_ms": 400})
}
