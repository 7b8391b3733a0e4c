package codex_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/codex"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

var agents = []*parsers.Agent{codex.Agent}

type (
	object = map[string]any
	row    = corpus.Row
)

const (
	epoch  = 1798912000000
	secret = "SECRET-CONTENT"
)

// Times in these tests are milliseconds from the epoch.
func stamp(ms int) string { return fact.Time(epoch + ms).String() }

// id is a UUIDv7 made at some time.
func id(ms int) string {
	return fmt.Sprintf("%08x-%04x-7000-8000-000000000000", (epoch+ms)>>16, (epoch+ms)&0xffff)
}

var mainThread = id(0)

func rolloutPath(thread string) string {
	return "sessions/2027/01/02/rollout-2027-01-02T17-46-40-" + thread + ".jsonl"
}

func record(ms int, kind string, payload object) string {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(object{"timestamp": stamp(ms), "type": kind, "payload": payload}); err != nil {
		panic(err)
	}
	return strings.TrimSpace(line.String())
}

func typed(ms int, outer, kind string, payload object) string {
	payload["type"] = kind
	return record(ms, outer, payload)
}

func eventMsg(ms int, kind string, payload object) string {
	return typed(ms, "event_msg", kind, payload)
}
func item(ms int, kind string, payload object) string {
	return typed(ms, "response_item", kind, payload)
}

func meta(ms int, thread string, more object) string {
	more["id"], more["cwd"], more["cli_version"] = thread, "/home/dev/shop", "0.177.4"
	return record(ms, "session_meta", more)
}

func spawnedBy(parent string) object {
	return object{"source": object{"subagent": object{"thread_spawn": object{"parent_thread_id": parent}}}}
}

func turn(ms int) string { return eventMsg(ms, "task_started", object{"turn_id": id(ms)}) }

// worldState shows a release from 0.145 on.
func worldState(ms int) string { return record(ms, "world_state", object{}) }

func message(ms int, role, text string) string {
	return item(ms, "message", object{"role": role, "content": []object{{"text": text}}})
}

func answer(ms int) string { return message(ms, "assistant", secret) }

func opened(ms, since int, what object) string {
	return eventMsg(ms, "item_completed", object{"item": what, "started_at_ms": epoch + since})
}

func call(ms int, callID, name string) string {
	return item(ms, "function_call", object{"call_id": callID, "name": name, "arguments": secret})
}

func result(ms int, callID, output string) string {
	return item(ms, "function_call_output", object{"call_id": callID, "output": output})
}

func counts(total int) object {
	return object{"input_tokens": total - 10, "cached_input_tokens": 0, "output_tokens": 10, "total_tokens": total}
}

func tokenCount(ms, total, last int) string {
	return eventMsg(ms, "token_count", object{"info": object{"total_token_usage": counts(total), "last_token_usage": counts(last)}})
}

func usageRecord(ms, total int) string {
	return record(ms, "token_usage_record", object{"usage": counts(total)})
}

func complete(ms int) string {
	return eventMsg(ms, "task_complete", object{"last_agent_message": secret})
}

// rows also holds each log against the rules for every parser.
func rows(t *testing.T, files parsertest.Files) []row {
	t.Helper()
	for path, log := range files {
		parsertest.Check(t, agents, path, []byte(log), secret)
	}
	return parsertest.Rows(t, codex.Agent, files)
}

func mainRollout(records ...string) parsertest.Files {
	return parsertest.Files{rolloutPath(mainThread): parsertest.Lines(append([]string{meta(0, mainThread, object{})}, records...)...)}
}

func common(ms int, thread string) string {
	return fmt.Sprintf(" event.timestamp=%s conversation.id=%s app.version=0.177.4 model=gpt-5.5", stamp(ms), thread)
}

func logged(ms int, spans, text string) string { return stamp(ms) + "  INFO " + spans + text }

func inTurn(thread string) string {
	return fmt.Sprintf(`turn{otel.name="session_task.turn" thread.id=%s turn.id=%s}: `, thread, id(1))
}

func opening(ms int, name, fields string) string {
	return logged(ms, inTurn(mainThread), fmt.Sprintf(`codex_otel.log_only: event.name="codex.%s" %s`, name, fields))
}

func event(ms int, name, fields string) string {
	return opening(ms, name, fields) + common(ms, mainThread)
}

func headers(ms, status int) string {
	return event(ms, "api_request", fmt.Sprintf("duration_ms=100 http.response.status_code=%d attempt=0", status))
}

func sse(ms int, kind string) string { return event(ms, "sse_event", "event.kind=response."+kind) }

func done(ms int) string {
	return sse(ms, "completed input_token_count=90 output_token_count=10 cached_token_count=0 ttft_ms=1")
}

func textLog(lines ...string) parsertest.Files {
	return parsertest.Files{"codex.log": parsertest.Lines(lines...)}
}
