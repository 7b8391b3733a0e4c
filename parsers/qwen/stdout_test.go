package qwen_test

import (
	"slices"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/qwen"
)

const containerPath = "container.log"

func stop(at int) string   { return streamed(at, "message_stop", nil) }
func result(at int) string { return printed(at, object{"type": "result", "result": canary}) }

func callStart(at int) string {
	return streamed(at, "content_block_start", object{"content_block": callBlock})
}

func TestStdoutAlone(t *testing.T) {
	const broken, refused = "[API Error: terminated (cause: other side closed)]", "[API Error: 400 " + canary + "]"
	const quoted = "[API Error: 500 " + canary + "]"
	const empty = "[API Error: Model stream ended with empty response text.]"
	retry := printed(600, object{"type": "system", "subtype": "retry"})
	play(t, containerPath, map[string]scenario{
		"metadata is no chunk": {
			[]string{
				initLine(0), streamed(50, "message_start", nil), streamed(60, "content_block_start", object{"content_block": textBlock("")}),
				delta(70, "text", ""), delta(400, "text", canary), delta(900, "text", canary), block(3000, 60, textBlock(canary)), stop(3000),
			},
			[]row{{"first_output_ms": 400, "duration_ms": 900, "max_chunk_gap_ms": 500, "attempt": nil, "ttft_ms": nil, "request_setup_ms": nil}},
		},
		"reasoning is one, and a held call is no stall": {
			[]string{initLine(0), delta(300, "thinking", canary), delta(350, "thinking", canary), callStart(2000), block(2001, 60, callBlock)},
			[]row{{"first_output_ms": 300, "duration_ms": 2000, "max_chunk_gap_ms": 50}},
		},
		"tool calls that were held": {
			[]string{initLine(0), callStart(1000), delta(1001, "partial_json", canary), block(1002, 60, callBlock), stop(1002), toolResult(1100)},
			[]row{{"duration_ms": 1001, "first_output_ms": nil, "sampling_ms": nil}},
		},
		"tool calls that streamed": {
			[]string{initLine(0), callStart(300), callStart(1000), block(1002, 60, callBlock)},
			[]row{{"duration_ms": 1000, "first_output_ms": 300}},
		},
		"a break before the first chunk": {
			[]string{initLine(0), delta(500, "text", refused), block(501, 0, textBlock(refused)), stop(501), result(502)},
			[]row{{"success": false, "status_code": 400, "duration_ms": 500, "first_output_ms": nil}},
		},
		"a break after it": {
			[]string{initLine(0), delta(300, "text", canary), delta(500, "text", broken), block(501, 0, textBlock(canary+broken)), result(502)},
			[]row{{"success": false, "duration_ms": 500, "first_output_ms": 300, "output_tokens": nil}},
		},
		"giving up on empty answers": {
			[]string{initLine(0), retry, delta(3000, "text", empty), block(3001, 60, textBlock(empty)), result(3002)},
			[]row{{"success": false, "duration_ms": 3000, "first_output_ms": nil, "output_tokens": nil}},
		},
		"an old version's error with a rejected answer's usage": {
			[]string{strings.Replace(initLine(0), "0.24.4", "0.15.10", 1), delta(3000, "text", refused), block(3001, 60, textBlock(refused))},
			[]row{{"success": false, "status_code": 400, "output_tokens": nil}},
		},
		"an answer that is only a quoted error": {
			[]string{initLine(0), delta(300, "text", quoted), block(301, 60, textBlock(quoted))},
			[]row{{"success": true, "output_tokens": 60}},
		},
		"an answer that quotes an error": {
			[]string{initLine(0), delta(300, "text", quoted), block(301, 0, textBlock(quoted)), callStart(900), block(901, 60, callBlock)},
			[]row{{"success": true, "first_output_ms": 300, "duration_ms": 900}},
		},
		"chunks before a retry": {
			[]string{initLine(0), delta(300, "text", canary), retry, retry, delta(2000, "text", canary), block(2001, 60, textBlock(canary))},
			[]row{{"first_output_ms": 2000, "attempt": nil}},
		},
		"the last usage counts": {
			[]string{initLine(0), delta(300, "thinking", canary), block(301, 5, object{}), delta(302, "text", canary), block(303, 60, object{})},
			[]row{{"output_tokens": 60, "duration_ms": 302}},
		},
		"a continuation has no start": {
			[]string{initLine(0), delta(300, "text", canary), block(900, 5, object{}), stop(900), delta(2000, "text", canary), block(2001, 60, object{})},
			[]row{{"duration_ms": 300}, {"output_tokens": 60, "duration_ms": nil}},
		},
		"a command's output": {
			[]string{initLine(0), delta(300, "text", canary), block(301, 0, textBlock(canary)), stop(301), result(302)},
			nil,
		},
		"a kill": {
			[]string{initLine(0), delta(300, "text", canary), initLine(5000), delta(5400, "text", canary), block(5401, 60, object{})},
			[]row{{"duration_ms": 400}},
		},
		"no partial messages": {
			[]string{initLine(0), block(1000, 60, callBlock), toolResult(1100), block(1500, 0, textBlock(refused)), result(1501)},
			[]row{{"duration_ms": 1000, "first_output_ms": nil}, {"duration_ms": 400, "status_code": 400}},
		},
		"a log whose head was rotated away": {
			[]string{block(1000, 60, callBlock), toolResult(1100), delta(1500, "text", canary), block(1501, 70, object{})},
			[]row{{"output_tokens": 60, "duration_ms": nil}, {"duration_ms": 400}},
		},
	})
}

func TestStdoutGivesAnOldChatFileItsTTFT(t *testing.T) {
	broken := "[API Error: terminated]"
	files := logs(t,
		chatPath, lines(user(0), failure(0, 100, 503), response(500, 1000, noTTFT), assistant(1001, textPart, callPart),
			toolCall(1000, 1100, "read_file"), failure(1100, 2000, 0)),
		containerPath, lines(initLine(0), delta(700, "thinking", canary), delta(800, "text", canary), callStart(1000), block(1001, 60, callBlock),
			stop(1001), toolResult(1100), delta(1400, "text", canary), delta(2001, "text", broken), block(2001, 0, textBlock(broken))))
	expect(t, files,
		row{"attempt": 2, "ttft_ms": 200, "ttft_to_answer_ms": 300, "sampling_ms": 300},
		row{"success": false, "ttft_ms": 300})
	if got := parsertest.Result(t, qwen.Agent, files); len(got.Tools) != 1 || len(got.Prompts) != 1 {
		t.Errorf("got %d tools and %d prompts, want one of each", len(got.Tools), len(got.Prompts))
	}
}

func TestRetriesAreNumberedWhileTheRequestIsOpen(t *testing.T) {
	got := parsertest.Result(t, qwen.Agent, logs(t,
		chatPath, lines(user(0), failure(0, 100, 503), failure(2100, 2200, 503)),
		containerPath, lines(initLine(0), delta(5000, "text", canary))))
	if len(got.Requests) != 0 || len(got.Retries) != 2 || got.Retries[0].Number.Value != 1 || got.Retries[1].Number.Value != 2 {
		t.Errorf("got %d requests and the retries %+v", len(got.Requests), got.Retries)
	}
}

func TestStdoutWithoutStampsIsCounted(t *testing.T) {
	_, bare, _ := strings.Cut(initLine(0), " F ")
	if got := parsertest.Decode(t, agents, "out.jsonl", []byte(lines(bare))); !slices.Equal(got.Skipped, []parsers.Reading{parsers.Undated}) {
		t.Errorf("got %v, want one undated record", got.Skipped)
	}
}

func TestV1StdoutAlone(t *testing.T) {
	start := printed(0, object{"type": "system", "subtype": "init", "protocol_version": "1.5.0", "model": "qwen3"})
	retry := printed(500, object{"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 429, "retry_delay_ms": 1000})
	lateResult := strings.Replace(toolResult(1400), "{", `{"timestamp":"`+stamp(1100)+`",`, 1)
	cut := printed(700, object{"type": "assistant", "message": object{"model": "<synthetic>", "content": []object{textBlock("Model response interrupted.")}}})
	refusal := printed(700, object{"type": "assistant", "message": object{
		"model": "<synthetic>", "content": []object{textBlock("inference.chatCompletions.stream: HTTP 400: " + canary)},
	}})
	play(t, containerPath, map[string]scenario{
		"a retry, then a call that streams": {
			[]string{start, delta(200, "text", canary), retry, callStart(1800), delta(2500, "partial_json", canary), stop(2510), result(2600)},
			[]row{{"attempt": 2, "request_setup_ms": 1500, "ttft_ms": 300, "sampling_ms": 700, "output_tokens": nil}},
		},
		"a late result": {
			[]string{start, callStart(900), block(901, 0, callBlock), stop(910), lateResult, delta(2000, "text", canary), stop(2010)},
			[]row{{"duration_ms": 900}, {"duration_ms": 900, "attempt": 1}},
		},
		"a cut, and the answer that goes on from it": {
			[]string{start, delta(200, "text", canary), cut, delta(1500, "text", canary), stop(1510)},
			[]row{{"success": false, "duration_ms": 700}, {"success": true, "duration_ms": nil}},
		},
		"a refusal": {[]string{start, refusal, result(710)}, []row{{"success": false, "status_code": 400, "duration_ms": 700}}},
	})
}
