package gemini_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/gemini"
	"llmtail/parsers/parsertest"
)

// The builders below write logs whose times are milliseconds from epoch, with canary as all their content.
const (
	epoch    = 1_798_912_000_000
	canary   = "CANARY"
	session  = "b7e7692d-9d33-4fb9-97dd-431eb98cd5c2"
	model    = "gemini-2.5-pro"
	chats    = ".gemini/tmp/shop/chats/"
	chatPath = chats + "session-1.jsonl"

	badRequest  = `{"error":{"code":400,"message":"cannot read CANARY","status":"INVALID_ARGUMENT"}}`
	unavailable = `{"error":{"code":503,"message":"overloaded","status":"UNAVAILABLE"}}`
)

type (
	object = map[string]any
	row    = corpus.Row
	files  = parsertest.Files
)

var (
	agents = []*parsers.Agent{gemini.Agent}
	lines  = parsertest.Lines
)

func stamp(ms int) string { return fact.Time(epoch + int64(ms)).String() }

// record encodes base with further pairs of names and values.
func record(base object, pairs ...any) string {
	for i := 0; i < len(pairs); i += 2 {
		base[pairs[i].(string)] = pairs[i+1]
	}
	text, err := json.Marshal(base)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func indent(text string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), "", "  "); err != nil {
		panic(err)
	}
	return out.String()
}

// expect checks the rows of some logs, and holds each log against the rules for restarts and content.
func expect(t *testing.T, logs files, wants ...row) {
	t.Helper()
	parsertest.Expect(t, parsertest.Rows(t, gemini.Agent, logs), wants...)
	for path, log := range logs {
		parsertest.Check(t, agents, path, []byte(log), canary)
	}
}

func header(ms int, pairs ...any) string {
	return record(object{"sessionId": session, "projectHash": "1afb", "startTime": stamp(ms), "kind": "main"}, pairs...)
}

func message(ms int, kind string, content any, pairs ...any) string {
	return record(object{"id": fmt.Sprint(kind, ms), "timestamp": stamp(ms), "type": kind, "content": content}, pairs...)
}

func prompt(ms int) string { return message(ms, "user", []object{{"text": canary}}) }

func results(ms int) string {
	return message(ms, "user", []object{{"functionResponse": object{"response": canary}}})
}

func answer(ms int, pairs ...any) string {
	tokens := object{"input": 100, "cached": 80, "output": 7, "thoughts": 3}
	return message(ms, "gemini", canary, append([]any{"model", model, "tokens", tokens}, pairs...)...)
}

func thoughts(times ...int) (list []object) {
	for _, ms := range times {
		list = append(list, object{"description": canary, "timestamp": stamp(ms)})
	}
	return list
}

func calls(name, status string, ms int) []object {
	return []object{{"id": "call-" + name, "name": name, "args": canary, "result": canary, "status": status, "timestamp": stamp(ms)}}
}

// oldChat is the file of versions before 0.39.
func oldChat(messages ...string) string {
	return lines(indent(header(0, "messages", json.RawMessage("["+strings.Join(messages, ",")+"]"))))
}

func entry(ms int, level, text string) string {
	return fmt.Sprintf("[%s] [%s] %s", stamp(ms), level, text)
}

func debugLog(entries ...string) string {
	return lines(append([]string{entry(5, "DEBUG", "Experiments loaded {"), "  flags: []", "}"}, entries...)...)
}

func event(ms int, name string, pairs ...any) string {
	attributes := record(object{
		"event.name": "gemini_cli." + name, "event.timestamp": stamp(ms), "session.id": session, "auth_type": "gemini-api-key",
		"prompt_id": session, "role": "main", "model": model, "request_text": canary, "response_text": canary,
	}, pairs...)
	return indent(record(object{"resource": object{}, "attributes": json.RawMessage(attributes), "_body": canary}))
}

func response(start, end int, pairs ...any) string {
	return event(end, "api_response", append([]any{
		"duration_ms", end - start, "input_token_count", 100, "cached_content_token_count", 80, "output_token_count", 7, "thoughts_token_count", 3,
	}, pairs...)...)
}

func apiError(start, end, status int, body string, pairs ...any) string {
	return event(end, "api_error", append([]any{"duration_ms", end - start, "status_code", status, "error", body}, pairs...)...)
}

func printed(ms int, kind string, pairs ...any) string {
	return record(object{"type": kind, "timestamp": stamp(ms)}, pairs...)
}

func stdout(ms int, kind string, pairs ...any) string {
	return stamp(ms) + " stdout F " + printed(ms, kind, pairs...)
}

func stderr(ms int, text string) string { return stamp(ms) + " stderr F " + text }

func delta(ms int) string {
	return stdout(ms, "message", "role", "assistant", "content", canary, "delta", true)
}

// run is a container's log of one prompt, given at 10 ms.
func run(model string, rest ...string) string {
	return lines(append([]string{
		stdout(0, "init", "session_id", session, "model", model), stdout(10, "message", "role", "user", "content", canary),
	}, rest...)...)
}

func network(ms int, id string, pairs ...any) string {
	return record(object{
		"type": "network", "sessionId": session, "timestamp": epoch + int64(ms), "payload": json.RawMessage(record(object{"id": id}, pairs...)),
	})
}

func post(ms int, id, body string) string {
	return network(ms, id, "timestamp", epoch+int64(ms), "body", body, "pending", true,
		"url", "https://llm.test/v1beta/models/"+model+":streamGenerateContent?alt=sse&key="+canary,
		"headers", object{"user-agent": "GeminiCLI-tui/0.61.0/" + model + " (linux)"})
}

func piece(ms int, id string, index int, data string) string {
	return network(ms, id, "pending", true, "chunk", object{"index": index, "data": data, "timestamp": epoch + int64(ms)})
}

func closed(ms int, id string, status int, body string) string {
	return network(ms, id, "pending", false, "response", object{"status": status, "body": body})
}

func sse(part string) string {
	return `data: {"candidates": [{"content": {"role": "model", "parts": [` + part + `]}}], "responseId": "r1"}` + "\r\n\r\n"
}

var (
	emptyEvent   = sse(`{"text": ""}`)
	thoughtEvent = sse(`{"text": "CANARY", "thought": true}`)
	textEvent    = sse(`{"text": "\"CANARY\" {é} \\"}`)
	callEvent    = sse(`{"functionCall": {"name": "CANARY", "args": {"CANARY": ["CANARY", {"pin": 987654}]}}}`)
)

const lastEvent = `data: {"candidates": [{"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["CANARY", "CANARY"]}}], ` +
	`"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 80, "candidatesTokenCount": 7, "thoughtsTokenCount": 3}}` + "\r\n\r\n"
