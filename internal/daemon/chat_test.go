package daemon

import (
	"fmt"
	"strings"
	"time"

	"llmtail/parsers/fact"
)

// canary stands for all the content of the logs that the tests make up.
const canary = "CANARY"

// chat spells one session of Qwen Code.
type chat struct {
	session string
	prompts int
}

func newChat(n int) *chat { return &chat{session: fmt.Sprintf("00000000-0000-4000-8000-%012d", n)} }

func (c *chat) name() string { return ".qwen/projects/shop/chats/" + c.session + ".jsonl" }

func (c *chat) record(at time.Time, kind, rest string) string {
	return fmt.Sprintf(`{"uuid":"%s-%d","sessionId":"%s","timestamp":"%v","type":"%[1]s","cwd":"/work/shop","version":"0.24.4",%[5]s}`+"\n",
		kind, at.UnixMicro(), c.session, fact.TimeOf(at), rest)
}

func (c *chat) event(end time.Time, name string, length time.Duration, rest string) string {
	return c.record(end, "system", fmt.Sprintf(`"subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.%s","event.timestamp":"%v",`+
		`"model":"qwen3","duration_ms":%d,"prompt_id":"%s########%d","auth_type":"openai",%s}}`, name, fact.TimeOf(end), length.Milliseconds(), c.session, c.prompts, rest))
}

func (c *chat) prompt(at time.Time) string {
	c.prompts++
	return c.record(at, "user", `"message":{"role":"user","parts":[{"text":"`+canary+`"}]}`)
}

// attemptLength is that of every attempt, half of it before the first token.
const attemptLength = 4 * time.Millisecond

func (c *chat) failure(end time.Time, status int) string {
	message := "overloaded"
	if status < 429 {
		message = canary
	}
	return c.event(end, "api_error", attemptLength, fmt.Sprintf(`"response_id":"","status_code":%d,"error_message":"%[1]d %s"`, status, message))
}

func (c *chat) answer(end time.Time, id string) string {
	return c.event(end, "api_response", attemptLength, fmt.Sprintf(`"response_id":"%s","response_text":"`+canary+`","ttft_ms":%d,"input_token_count":100,`+
		`"output_token_count":60,"total_token_count":160`, id, attemptLength.Milliseconds()/2)) +
		c.record(end, "assistant", `"model":"qwen3","message":{"role":"model","parts":[{"text":"`+strings.Repeat(canary+" ", 40)+`"}]}`)
}

// turn is a prompt and its answer, after some failed attempts. It takes turnLength at most.
func (c *chat) turn(end time.Time, id string, failures int) string {
	const pace = 2 * attemptLength
	text := c.prompt(end.Add(-time.Duration(failures+1) * pace))
	for ; failures > 0; failures-- {
		text += c.failure(end.Add(-time.Duration(failures)*pace), 503)
	}
	return text + c.answer(end, id)
}

const turnLength = 10 * attemptLength
