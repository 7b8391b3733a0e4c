package claude_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers/claude"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

const (
	session       = "11111111-2222-4333-8444-555555555555"
	mainFile      = "projects/p/" + session + ".jsonl"
	subagentFile  = "projects/p/" + session + "/subagents/agent-a1.jsonl"
	debugFile     = "debug/" + session + ".txt"
	containerFile = "container.log"
	// canary fills every field that holds content.
	canary = "CANARY"
	// older has no api-request records, and newer has them.
	older, newer = "2.1.112", "2.1.358"
)

type (
	object map[string]any
	row    = corpus.Row
	files  = parsertest.Files
)

// stamp is the time ms after the tests' epoch.
func stamp(ms int) string { return fact.Time(1_798_900_000_000 + int64(ms)).String() }

func (o object) with(key string, value any) object {
	o = maps.Clone(o)
	o[key] = value
	return o
}

func (o object) withMessage(key string, value any) object {
	return o.with("message", o["message"].(object).with(key, value))
}

func (o object) String() string {
	text, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func record(kind string, ms int) object {
	return object{"type": kind, "timestamp": stamp(ms), "uuid": fmt.Sprint(kind, ms)}
}

func user(ms int, content any) object {
	return record("user", ms).with("message", object{"role": "user", "content": content})
}

func prompt(ms int) object { return user(ms, canary).with("promptId", fmt.Sprint("p", ms)) }

func toolResult(ms int, id string) object {
	return user(ms, []object{{"type": "tool_result", "tool_use_id": id, "content": canary}})
}

func interrupted(ms int) object { return user(ms, []object{text("[Request interrupted by user]")}) }

func text(words string) object { return object{"type": "text", "text": words} }

func thinking(words string) object { return object{"type": "thinking", "thinking": words} }

func toolUse(id, name string) object {
	return object{"type": "tool_use", "id": id, "name": name, "input": object{"command": canary}}
}

func block(ms int, id string, content object, stopReason any, output int) object {
	return record("assistant", ms).with("message", object{
		"id": id, "role": "assistant", "model": "opus", "content": []object{content}, "stop_reason": stopReason,
		"usage": object{"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": output},
	})
}

func reply(ms int, id string) object { return block(ms, id, text(canary), "end_turn", 50) }

func synthetic(ms int, words string) object {
	return block(ms, fmt.Sprint("synthetic", ms), text(words), "stop_sequence", 0).withMessage("model", "<synthetic>")
}

func apiFailure(ms int, words string) object {
	return synthetic(ms, "API Error: "+words).with("isApiErrorMessage", true).with("error", "unknown")
}

func request(ms int) object {
	return object{"type": "api-request", "id": fmt.Sprint("request", ms), "timestamp": stamp(ms), "params": object{"model": "opus"}}
}

func apiError(ms, status, delay int) object {
	return record("system", ms).with("subtype", "api_error").with("retryInMs", delay).
		with("error", object{"status": status, "message": "busy"})
}

// transcript writes records as a release would, with extra fields on each message.
func transcript(version string, extra object, records ...object) string {
	lines := make([]string, len(records))
	for i, r := range records {
		line := object{"sessionId": session, "version": version}
		if r["uuid"] != nil {
			maps.Copy(line, object{"isSidechain": false, "cwd": "/home/dev/shop", "entrypoint": "sdk-cli"})
			maps.Copy(line, extra)
		}
		maps.Copy(line, r)
		lines[i] = line.String()
	}
	return parsertest.Lines(lines...)
}

var (
	inSubagent = object{"isSidechain": true, "agentId": "a1"}
	inTerminal = object{"entrypoint": "cli"}
)

// container frames stream records, each stamped with its own timestamp.
func container(records ...object) string {
	lines := make([]string, len(records))
	for i, r := range records {
		if r["session_id"] == nil {
			r = r.with("session_id", session)
		}
		lines[i] = fmt.Sprint(r["timestamp"], " stdout F ", r)
	}
	return parsertest.Lines(lines...)
}

func system(ms int, subtype string) object { return record("system", ms).with("subtype", subtype) }

func initialise(version string) object {
	return system(0, "init").with("claude_code_version", version).with("model", "opus[1m]")
}

var requesting = system(10, "status").with("status", "requesting")

func streamEvent(ms int, event object) object { return record("stream_event", ms).with("event", event) }

func messageStart(ms, wait int) object {
	message := object{"id": "m1", "model": "opus", "usage": object{"input_tokens": 100, "output_tokens": 1}}
	return streamEvent(ms, object{"type": "message_start", "message": message}).with("ttft_ms", wait)
}

func delta(ms int, field string) object {
	return streamEvent(ms, object{"type": "content_block_delta", "delta": object{field: canary}})
}

func messageDelta(ms int) object {
	return streamEvent(ms, object{"type": "message_delta", "delta": object{"stop_reason": "end_turn"}, "usage": object{"output_tokens": 50}})
}

func debug(ms int, message string) string { return stamp(ms) + " [DEBUG] " + message + "\n" }

func debugRequest(ms int, source string) string {
	return debug(ms, "[API REQUEST] /v1/messages source="+source)
}

// expect checks the rows, and that no log's content or restart shows in its facts.
func expect(t *testing.T, logs files, wants ...row) {
	t.Helper()
	parsertest.Expect(t, parsertest.Rows(t, claude.Agent, logs), wants...)
	for path, log := range logs {
		parsertest.Check(t, agents, path, []byte(log), canary)
	}
}
