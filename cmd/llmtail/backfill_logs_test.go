package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"llmtail/emit/emittest"
)

// qwenContent fills every field of a qwenChat that holds content.
const qwenContent = "CANARY"

// qwenChat writes a chat file as Qwen Code 0.24 does.
type qwenChat struct {
	session string
	now     time.Time
	lines   []string
}

// newQwenChat begins with a prompt at an RFC 3339 time.
func newQwenChat(session, at string) *qwenChat {
	start, _ := time.Parse(time.RFC3339, at)
	c := &qwenChat{session: session, now: start}
	return c.record(`"type":"user","provenance":"real_user","message":{"role":"user","parts":[{"text":"CANARY"}]}`)
}

func (c *qwenChat) stamp() string { return c.now.Format("2006-01-02T15:04:05.000Z") }

func (c *qwenChat) wait(ms int) *qwenChat {
	c.now = c.now.Add(time.Duration(ms) * time.Millisecond)
	return c
}

func (c *qwenChat) record(fields string) *qwenChat {
	c.lines = append(c.lines, fmt.Sprintf(
		`{"uuid":"%[1]s-%[2]d","parentUuid":null,"sessionId":%[1]q,"timestamp":%[3]q,"cwd":"/home/dev/CANARY","gitBranch":"CANARY","version":"0.24.4",%[4]s}`,
		c.session, len(c.lines), c.stamp(), fields))
	return c
}

func (c *qwenChat) event(name string, ms int, fields string) *qwenChat {
	return c.wait(ms).record(fmt.Sprintf(`"type":"system","provenance":"system","subtype":"ui_telemetry","systemPayload":{"uiEvent":{`+
		`"event.name":"qwen-code.%s","event.timestamp":%q,"duration_ms":%d,"prompt_id":"%s########0",%s}}`, name, c.stamp(), ms, c.session, fields))
}

func (c *qwenChat) fail(ms, status int, message string) *qwenChat {
	return c.event("api_error", ms, fmt.Sprintf(`"response_id":"","model":"qwen3-coder-plus","auth_type":"openai",`+
		`"error_message":"%d %s","error_type":"APIError","status_code":%[1]d`, status, message))
}

// answer takes 500 ms for 60 tokens, with its first chunk at 200 ms.
func (c *qwenChat) answer() *qwenChat {
	return c.event("api_response", 500, fmt.Sprintf(`"response_id":"chatcmpl-%s-%d","model":"qwen3-coder-plus","status_code":200,"input_token_count":100,`+
		`"output_token_count":60,"cached_content_token_count":0,"thoughts_token_count":0,"total_token_count":160,"response_text":"CANARY",`+
		`"auth_type":"openai","ttft_ms":200`, c.session, len(c.lines))).
		record(`"type":"assistant","model":"qwen3-coder-plus","message":{"role":"model","parts":[{"text":"CANARY","thought":true},{"text":"CANARY"},` +
			`{"functionCall":{"id":"call_1","name":"read_file","args":{"path":"CANARY"}}}]},"usageMetadata":{"promptTokenCount":100,"totalTokenCount":160}`)
}

func (c *qwenChat) tool() *qwenChat {
	return c.event("tool_call", 40, `"function_name":"read_file","function_args":{"path":"CANARY"},"success":false,"error":"CANARY","call_id":"call_1"`).
		record(`"type":"tool_result","message":{"role":"user","parts":[{"functionResponse":{"id":"call_1","name":"read_file","response":{"output":"CANARY"}}}]}`)
}

// save puts the chat below a home folder, and returns that.
func (c *qwenChat) save(t *testing.T, home string) string {
	t.Helper()
	folder := filepath.Join(home, ".qwen", "projects", "-home-dev-CANARY", "chats")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, c.session+".jsonl"), []byte(strings.Join(c.lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return home
}

// twiceRetried is two 503s of 0.5 s and 1 s, each followed by 5 s of backoff, and then an answer.
func twiceRetried(t *testing.T) (home string) {
	return newQwenChat("s1", "2025-03-10T12:00:00Z").fail(500, 503, "busy").wait(5000).fail(1000, 503, "busy").wait(5000).answer().save(t, t.TempDir())
}

// backfillLines runs a backfill to standard output, and decodes what it wrote.
func backfillLines(t *testing.T, env []string, args ...string) (*emittest.Received, printed) {
	t.Helper()
	out := runLlmtail(t, 0, env, append([]string{"backfill", "--output", "-"}, args...)...)
	got, err := emittest.ParseLines([]byte(out.stdout))
	if err != nil {
		t.Fatal(err)
	}
	return got, out
}

func expectWords(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
