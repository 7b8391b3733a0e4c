package qwen_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/qwen"
)

// The helpers here write Qwen Code's records. Times are milliseconds into the session, and all content is the canary.
const (
	session    = "11111111-2222-4333-8444-555555555555"
	mainPrompt = session + "########0"
	chatPath   = ".qwen/projects/p/chats/" + session + ".jsonl"
	debugPath  = ".qwen/debug/" + session + ".txt"
	canary     = "CANARY"
	origin     = fact.Time(1_798_900_000_000)
)

type (
	object = map[string]any
	row    = corpus.Row
)

var agents = []*parsers.Agent{qwen.Agent}

func stamp(ms int) string { return origin.Add(fact.Millis(ms)).String() }

// merged lays objects over one another. A nil value removes a field.
func merged(layers ...object) object {
	all := object{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func encode(o object) string {
	text, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func record(at int, kind string, fields object) string {
	return encode(merged(object{
		"uuid": fmt.Sprint(kind, at), "sessionId": session, "timestamp": stamp(at), "type": kind, "cwd": "/home/dev/shop", "version": "0.24.4",
	}, fields))
}

func user(at int) string {
	return record(at, "user", object{"message": object{"parts": []object{{"text": canary}}}})
}

var (
	textPart = object{"text": canary}
	callPart = object{"functionCall": object{"name": "read_file", "args": object{"path": canary}}}
)

func assistant(at int, parts ...object) string {
	return record(at, "assistant", object{"message": object{"parts": parts}})
}

func event(kind string, start, end int, fields ...object) object {
	return merged(append([]object{{
		"event.name": "qwen-code." + kind, "event.timestamp": stamp(end), "duration_ms": end - start,
		"prompt_id": mainPrompt, "model": "qwen3", "auth_type": "openai",
	}}, fields...)...)
}

func responseEvent(start, end int, fields ...object) object {
	return event("api_response", start, end, append([]object{{
		"response_id": fmt.Sprint("r", end), "ttft_ms": 200, "response_text": canary,
		"input_token_count": 100, "cached_content_token_count": 80, "output_token_count": 60, "total_token_count": 160,
	}}, fields...)...)
}

func errorEvent(start, end, status int, fields ...object) object {
	message := fmt.Sprint(status, " overloaded")
	if status == 400 {
		message = "400 " + canary
	}
	return event("api_error", start, end, append([]object{{"response_id": "", "status_code": status, "error_message": message}}, fields...)...)
}

func inChat(end int, e object) string {
	return record(end, "system", object{"subtype": "ui_telemetry", "systemPayload": object{"uiEvent": e}})
}

func response(start, end int, fields ...object) string {
	return inChat(end, responseEvent(start, end, fields...))
}

func failure(start, end, status int, fields ...object) string {
	return inChat(end, errorEvent(start, end, status, fields...))
}

func toolCall(start, end int, tool string, fields ...object) string {
	return inChat(end, event("tool_call", start, end, append([]object{{
		"function_name": tool, "call_id": fmt.Sprint("call", start), "success": true, "function_args": object{"path": canary},
	}}, fields...)...))
}

func subagent(id string, round int) object {
	return object{"prompt_id": fmt.Sprint(session, "#", id, "#", round), "subagent_name": "helper"}
}

var (
	noText = object{"response_text": nil}
	noTTFT = object{"ttft_ms": nil}
)

// printed is a line of a container's stdout.
func printed(at int, fields object) string {
	return stamp(at) + " stdout F " + encode(merged(object{"session_id": session}, fields))
}

func initLine(at int) string {
	return printed(at, object{"type": "system", "subtype": "init", "model": "qwen3", "qwen_code_version": "0.24.4"})
}

func streamed(at int, kind string, fields object) string {
	return printed(at, object{"type": "stream_event", "event": merged(object{"type": kind}, fields)})
}

func delta(at int, field, text string) string {
	return streamed(at, "content_block_delta", object{"delta": object{field: text}})
}

// block is the line that closes one block of an answer. Only the last has usage.
func block(at, outputTokens int, content object) string {
	used := object{"input_tokens": 0, "output_tokens": 0}
	if outputTokens > 0 {
		used = object{"input_tokens": 100, "output_tokens": outputTokens, "total_tokens": 100 + outputTokens}
	}
	return printed(at, object{"type": "assistant", "message": object{"content": []object{content}, "usage": used}})
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

var callBlock = object{"type": "tool_use", "id": "call1000", "name": "read_file", "input": object{"path": canary}}

func toolResult(at int) string {
	result := object{"type": "tool_result", "tool_use_id": "call1000", "content": canary}
	return printed(at, object{"type": "user", "message": object{"content": []object{result}}})
}

// logs checks each file for leaks and for restarts at any record, which covers a prompt whose reply comes after one.
func logs(t *testing.T, pathsAndTexts ...string) parsertest.Files {
	t.Helper()
	files := parsertest.Files{}
	for i := 0; i < len(pathsAndTexts); i += 2 {
		files[pathsAndTexts[i]] = pathsAndTexts[i+1]
		parsertest.Check(t, agents, pathsAndTexts[i], []byte(pathsAndTexts[i+1]), canary)
	}
	return files
}

var lines = parsertest.Lines

func expect(t *testing.T, files parsertest.Files, wants ...row) {
	t.Helper()
	parsertest.Expect(t, parsertest.Rows(t, qwen.Agent, files), wants...)
}

// scenario is one file and the rows that it must give.
type scenario struct {
	lines []string
	want  []row
}

func play(t *testing.T, path string, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) { expect(t, logs(t, path, lines(s.lines...)), s.want...) })
	}
}
