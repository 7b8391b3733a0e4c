package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"llmtail/parsers/fact"
)

// chatLog writes a Qwen Code session whose timings a test chooses. Times are milliseconds after 2027-01-02T00:00:00Z.
type chatLog struct {
	model, thread string
	prompts       int
	// chat is the chat file's lines, and stream those of the container's log.
	chat, stream []string
}

type jsonObject = map[string]any

const chatSession = "11111111-2222-4333-8444-555555555555"

func chatTime(ms int) string { return fact.Time(1_798_848_000_000 + int64(ms)).String() }

func jsonLine(layers ...jsonObject) string {
	all := jsonObject{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	line, _ := json.Marshal(all)
	return string(line)
}

func (l *chatLog) record(at int, kind string, fields jsonObject) {
	l.chat = append(l.chat, jsonLine(jsonObject{
		"uuid": fmt.Sprint(len(l.chat)), "sessionId": chatSession, "timestamp": chatTime(at), "type": kind, "cwd": "/home/dev/shop", "version": "0.24.4",
	}, fields))
}

func (l *chatLog) event(kind string, start, end int, fields jsonObject) {
	event := jsonObject{
		"event.name": "qwen-code." + kind, "event.timestamp": chatTime(end), "duration_ms": end - start,
		"prompt_id": fmt.Sprint(chatSession, "########", l.prompts-1), "model": l.model,
	}
	if l.thread != "" {
		event["prompt_id"], event["subagent_name"] = fmt.Sprint(chatSession, "#", l.thread, "#0"), l.thread
	}
	maps.Copy(event, fields)
	l.record(end, "system", jsonObject{"subtype": "ui_telemetry", "systemPayload": jsonObject{"uiEvent": event}})
}

func (l *chatLog) prompt(at int) {
	l.prompts++
	l.record(at, "user", jsonObject{"message": jsonObject{"parts": []jsonObject{{"text": "hi"}}}})
}

func (l *chatLog) answer(start, ttft, sampling, tokens int) (end int) {
	end = start + ttft + sampling
	l.event("api_response", start, end, jsonObject{
		"response_id": fmt.Sprint("r", len(l.chat)), "ttft_ms": ttft, "response_text": "ok",
		"input_token_count": 100, "cached_content_token_count": 80, "output_token_count": tokens, "total_token_count": 100 + tokens,
	})
	return end
}

func (l *chatLog) failure(start, end, status int, message string) {
	l.event("api_error", start, end, jsonObject{"response_id": "", "status_code": status, "error_message": message})
}

func (l *chatLog) tool(start, end int, name string) {
	l.event("tool_call", start, end, jsonObject{"function_name": name, "call_id": fmt.Sprint("c", len(l.chat)), "success": true})
}

// usual adds prompts a minute apart, each with a first token after 400 ms and 100 tokens in a second.
func (l *chatLog) usual(from, count int) {
	for i := range count {
		l.prompt(from + i*60_000)
		l.answer(from+i*60_000, 400, 1000, 100)
	}
}

// streamed adds a prompt and its answer to both logs, so that every chunk is dated.
func (l *chatLog) streamed(start, tokens int, chunks ...int) {
	printed := func(at int, fields jsonObject) {
		l.stream = append(l.stream, chatTime(at)+" stdout F "+jsonLine(jsonObject{"session_id": chatSession}, fields))
	}
	printed(start, jsonObject{"type": "system", "subtype": "init", "model": l.model, "qwen_code_version": "0.24.4"})
	for _, at := range chunks {
		printed(start+at, jsonObject{"type": "stream_event", "event": jsonObject{"type": "content_block_delta", "delta": jsonObject{"text": "ok"}}})
	}
	last := slices.Max(chunks)
	printed(start+last, jsonObject{"type": "assistant", "message": jsonObject{
		"content": []jsonObject{{"type": "text", "text": "ok"}},
		"usage":   jsonObject{"input_tokens": 100, "output_tokens": tokens, "total_tokens": 100 + tokens},
	}})
	l.prompt(start)
	l.answer(start, chunks[0], last-chunks[0], tokens)
}

// save returns a new folder that holds the logs.
func (l *chatLog) save(t testing.TB) string {
	dir := t.TempDir()
	saveFile(t, filepath.Join(dir, "chat.jsonl"), strings.Join(l.chat, "\n")+"\n")
	if l.stream != nil {
		saveFile(t, filepath.Join(dir, "container.log"), strings.Join(l.stream, "\n")+"\n")
	}
	return dir
}

func saveFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// retryStorm is two 503s, each with 5 s of backoff, and then an answer of half a second.
func (l *chatLog) retryStorm(at int) {
	l.prompt(at)
	l.failure(at, at+500, 503, "503 overloaded")
	l.failure(at+5500, at+6500, 503, "503 overloaded")
	l.answer(at+11_500, 200, 300, 60)
}

func wantPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if !strings.Contains(flat, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

func decodeJSON[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}
