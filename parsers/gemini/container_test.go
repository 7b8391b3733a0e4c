package gemini_test

import (
	"testing"

	"llmtail/parsers/gemini"
	"llmtail/parsers/parsertest"
)

func toolUse(ms int, id string) string {
	return stdout(ms, "tool_use", "tool_id", "call-"+id, "tool_name", id, "parameters", canary)
}

func toolResult(ms int, id string) string {
	return stdout(ms, "tool_result", "tool_id", "call-"+id, "status", "success", "output", canary)
}

func done(ms int) string { return stdout(ms, "result", "status", "success") }

func failed(ms int, kind, text string) string {
	return stdout(ms, "result", "status", "error", "error", object{"type": kind, "message": text})
}

func TestContainer(t *testing.T) {
	for name, c := range map[string]struct {
		log   string
		wants []row
	}{
		"a request starts at the last result of a batch": {
			run(model, delta(500), toolUse(900, "a"), toolUse(1010, "b"), toolResult(1500, "a"), toolResult(3000, "b"), delta(3400), done(3450)),
			[]row{{"duration_ms": 1000, "attempt": 1, "ttft_ms": nil, "input_tokens": nil}, {"duration_ms": 400}},
		},
		"a warning while a tool runs is not the conversation's": {
			run(model, toolUse(1010, "search"), stderr(1200, retry503), toolResult(9000, "search"), stderr(9100, retry503), delta(15_000), done(15_001)),
			[]row{{"attempt": 1}, {"attempt": 2, "duration_ms": 6000}},
		},
		"a terminal merges stderr into stdout": {
			run(model, stamp(100)+" stdout F "+retry503, delta(6010), done(6011)),
			[]row{{"attempt": 2}},
		},
		"an API error ends the request": {
			run(model, delta(300), failed(610, "unknown", "[API Error: "+badRequest+"]")),
			[]row{{"success": false, "status_code": 400, "duration_ms": 600}},
		},
		"giving up on reasoning alone": {
			run(model, stdout(9010, "error", "severity", "error", "message", "The model returned reasoning thoughts."), stdout(9010, "result", "status", "error")),
			[]row{{"success": false, "duration_ms": 9000}},
		},
		"a fatal tool error leaves the request a success": {
			run(model, toolUse(1010, "a"), failed(2000, "FatalToolExecutionError", canary)),
			[]row{{"success": true, "duration_ms": 1000}},
		},
		"a cancellation is an interrupt": {
			run(model, delta(300), failed(610, "FatalCancellationError", "Operation cancelled.")),
			[]row{{"error_type": "interrupted", "duration_ms": 600}},
		},
		"a killed run has no end": {run(model, delta(300)), nil},
		"the router's time is not the first request's": {
			run("auto", toolUse(2010, "a"), toolResult(2100, "a"), delta(2600), done(2601)),
			[]row{{"model": nil, "duration_ms": nil}, {"duration_ms": 500}},
		},
		"stdout without stderr cannot show retries": {
			lines(printed(0, "init", "session_id", session, "model", model), printed(10, "message", "role", "user", "content", canary),
				printed(1010, "message", "role", "assistant", "content", canary), printed(1011, "result", "status", "success")),
			[]row{{"duration_ms": 1000, "attempt": nil}},
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, files{"container.log": c.log}, c.wants...) })
	}
}

func TestContainerBesideChatAndDebugFile(t *testing.T) {
	logs := files{
		"container.log": run(model, delta(412), toolUse(1000, "ls"), toolResult(1100, "ls"), stderr(1203, retry503), delta(8000), done(8010)),
		"debug.log":     debugLog(entry(1200, "WARN", retry503)),
		chatPath: lines(header(0), prompt(12), answer(1012), answer(1012, "toolCalls", calls("ls", "success", 1100)),
			results(1102), answer(8005, "thoughts", thoughts(8005))),
	}
	expect(t, logs, row{"ttft_ms": 400, "sampling_ms": 600}, row{"attempt": 2, "first_output_ms": nil})
	if r := parsertest.Result(t, gemini.Agent, logs); len(r.Tools) != 1 || len(r.Retries) != 1 || len(r.Prompts) != 1 {
		t.Errorf("got %d tools, %d retries and %d prompts, want one of each", len(r.Tools), len(r.Retries), len(r.Prompts))
	}
}

func TestRunsThatShareAContainerGiveNoMixedRows(t *testing.T) {
	begin := func(ms int, session string) string {
		return stdout(ms, "init", "session_id", session, "model", model) + "\n" + stdout(ms+10, "message", "role", "user")
	}
	later := parsertest.Lines(begin(60_000, "c"), delta(60_510), done(60_520))
	for name, c := range map[string]struct {
		log   string
		wants []row
	}{
		"started together": {parsertest.Lines(begin(0, "a"), begin(200, "b"), delta(900), done(950), delta(1500), done(1550)), nil},
		"started apart":    {parsertest.Lines(begin(0, "a"), begin(5000, "b"), delta(5900), done(5950), delta(7000), done(7050)), nil},
		"a quick kill":     {parsertest.Lines(begin(0, "a"), begin(2000, "b"), delta(2900), done(2950)), nil},
		"one after a kill": {parsertest.Lines(begin(0, "a"), begin(5000, "b"), delta(5910), done(5950)), []row{{"session_id": "b", "duration_ms": 900}}},
	} {
		t.Run(name, func(t *testing.T) {
			rows := parsertest.Rows(t, gemini.Agent, parsertest.Files{"container.log": c.log + later})
			parsertest.Expect(t, rows, append(c.wants, row{"session_id": "c", "duration_ms": 500})...)
		})
	}
}
