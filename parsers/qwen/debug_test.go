package qwen_test

import (
	"testing"

	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/qwen"
)

func entry(at int, text string) string { return stamp(at) + " " + text }

func TestDebugLogAloneGivesRetriesAndNoRequest(t *testing.T) {
	type want struct {
		number fact.Number
		status int
		delay  fact.Number
	}
	some := fact.Some
	for text, w := range map[string]want{
		"[WARN] [RETRY] Attempt 2 failed with status 429. Retrying with backoff in 2s...":                           {some(2), 429, some(2000)},
		"[ERROR] [RETRY] Attempt 1 failed with status 503. Retrying with backoff... Error: 503 busy in 9s":          {some(1), 503, fact.Number{}},
		"[WARN] [RETRY] Attempt 1 failed. Retrying with backoff in 2s... {\n} Error: " + canary:                     {some(1), 0, some(2000)},
		"[WARN] [RETRY] Attempt 1 failed with status 400. Retrying with backoff... Error: 400 " + canary:            {some(1), 400, fact.Number{}},
		"[WARN] [RETRY] Attempt 1 failed with status 429. Retrying after explicit delay of 3000ms...":               {some(1), 429, some(3000)},
		"[WARN] [RETRY] Attempt 1 failed with status unknown. Retrying after explicit delay of 30ms...":             {some(1), 0, some(30)},
		"[WARN] [RETRY] [trace_id=a span_id=b] [Persistent] Attempt 3 failed with status 529. Retrying in 1s...":    {some(3), 529, some(1000)},
		"[WARN] [RETRY] Attempt 1: response rejected by content check. Retrying with backoff in 2s...":              {some(1), 0, some(2000)},
		"[WARN] [QWEN_CODE_CHAT] Rate limit retry scheduled {\n  attempt: 2,\n  retryDelayMs: 4000,\n}":             {some(2), 0, some(4000)},
		"[WARN] [QWEN_CODE_CHAT] Transport stream retry scheduled {\n  retryDelayMs: 1000\n}":                       {fact.Number{}, 0, some(1000)},
		"[WARN] [QWEN_CODE_CHAT] Transport stream continuation scheduled {\n  retryDelayMs: 1000,\n}":               {fact.Number{}, 0, some(1000)},
		"[WARN] [QWEN_CODE_CHAT] Server stream retry scheduled {\n  statusCode: 502,\n  retryDelayMs: 1000,\n}":     {fact.Number{}, 502, some(1000)},
		"[WARN] [QWEN_CODE_CHAT] Rate limit retry scheduled { attempt: 1, retryDelayMs: 500 }":                      {some(1), 0, some(500)},
		"[WARN] [QWEN_CODE_CHAT] Rate limit throttling detected (retry 1/10). Waiting 60s before retrying...":       {some(1), 0, some(60_000)},
		"[WARN] [QWEN_CODE_CHAT] Invalid stream [NO_RESPONSE_TEXT] (retry 3/4). Waiting 0.5s before retrying...":    {some(3), 0, some(500)},
		`[WARN] [QWEN_CODE_CHAT] [FALLBACK] Model "a" exhausted retries (reason: x, status: 503). Switching to "b"`: {},
	} {
		got := parsertest.Result(t, qwen.Agent, logs(t, debugPath, lines(entry(0, text))))
		if len(got.Requests) != 0 || len(got.Retries) != 1 {
			t.Errorf("%s: got %d requests and %d retries", text, len(got.Requests), len(got.Retries))
		} else if r := got.Retries[0]; (want{r.Number, r.Error.Status, r.Delay}) != w || r.Session != session || r.Parent != 0 {
			t.Errorf("%s: got %+v, want %+v", text, r, w)
		}
	}
}

func TestDebugLinesThatAreNoRetryOfAModelCall(t *testing.T) {
	const warning = "[WARN] [RETRY] Attempt 1 failed with status 429. Retrying after explicit delay of 9000ms..."
	quoting := entry(60_000, "[ERROR] [OPENAI_ERROR] OpenAI API Error: 500 upstream said:")
	for name, log := range map[string]string{
		"MCP":              entry(0, "[WARN] [MCP_RETRY] Attempt 1 failed with status 503. Retrying with backoff in 2s..."),
		"exhausted":        entry(0, "[WARN] [QWEN_CODE_CHAT] Rate limit retry exhausted {\n  retryDelayMs: 1000\n}"),
		"not taken":        entry(0, "[WARN] [QWEN_CODE_CHAT] Transport stream retry not taken {\n}"),
		"quoted in a line": entry(0, "[WARN] [SKILL_MANAGER] read "+entry(0, warning)),
		"an earlier quote": lines(quoting, entry(0, warning)),
		"a later quote":    lines(quoting, entry(600_000, warning)),
	} {
		if got := parsertest.Result(t, qwen.Agent, logs(t, debugPath, lines(log))); len(got.Retries)+len(got.Requests) != 0 {
			t.Errorf("%s: got %+v, want nothing", name, got)
		}
	}
}

func TestDebugLogRefinesOnlyExactDelays(t *testing.T) {
	files := logs(t,
		chatPath, lines(failure(0, 100, 429), failure(3140, 3300, 503), response(4700, 5000)),
		debugPath, lines(
			entry(120, "[WARN] [RETRY] Attempt 1 failed with status 429. Retrying after explicit delay of 3000ms..."),
			entry(3310, "[ERROR] [RETRY] Attempt 2 failed with status 503. Retrying with backoff in 2s...")))
	expect(t, files, row{"attempt": 3, "retry_total_delay_ms": 3000 + 1400})
	if retries := parsertest.Result(t, qwen.Agent, files).Retries; len(retries) != 2 {
		t.Errorf("got %d retry records, want 2", len(retries))
	}
}

func TestFallbackModelContinuesTheRequest(t *testing.T) {
	expect(t, logs(t,
		chatPath, lines(failure(0, 100, 429), response(150, 900, object{"model": "spare"})),
		debugPath, lines(
			entry(110, "[WARN] [QWEN_CODE_CHAT] Rate limit retry exhausted {\n}"),
			entry(112, `[WARN] [QWEN_CODE_CHAT] [FALLBACK] Model "qwen3" exhausted retries (reason: x). Switching to fallback model "spare"`))),
		row{"attempt": 2, "model": "spare", "success": true})
}

func TestDebugStampsOfAnyPrecisionAndZone(t *testing.T) {
	for _, at := range []string{"2027-01-02T12:00:00Z", "2027-01-02T12:00:00.000000+00:00", "2027-01-02T13:00:00.000+01:00"} {
		got := parsertest.Result(t, qwen.Agent, logs(t, debugPath, lines(at+" [WARN] [RETRY] Attempt 1 failed with status 429. Retrying with backoff in 2s...")))
		if len(got.Retries) != 1 || got.Retries[0].At != fact.ParseTime("2027-01-02T12:00:00Z") {
			t.Errorf("%s: got %+v", at, got.Retries)
		}
	}
}

func TestEachOfVeryManyAttemptsFindsItsWarning(t *testing.T) {
	const failures = 500
	var chat, debug []string
	for i := range failures {
		chat = append(chat, failure(i*3000, i*3000+100, 503))
		debug = append(debug, entry(i*3000+105, "[WARN] [RETRY] Attempt 1 failed with status 503. Retrying after explicit delay of 2800ms..."))
	}
	chat = append(chat, response(failures*3000, failures*3000+500))
	expect(t, logs(t, chatPath, lines(chat...), debugPath, lines(debug...)), row{"attempt": failures + 1, "retry_total_delay_ms": failures * 2800})
}
