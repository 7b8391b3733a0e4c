package main

import (
	"path/filepath"
	"strings"
	"testing"

	"llmtail/internal/corpus"
)

func TestExplainNamesTheCause(t *testing.T) {
	const at = 3_600_000
	for name, c := range map[string]struct {
		play func(*chatLog)
		// cause is in the report. words are said with and without other prompts, and compared only with them.
		cause, words, compared string
	}{
		"retry storm": {
			func(l *chatLog) { l.retryStorm(at) },
			"retries", "11.5s of 12.0s went to two 503s and their backoff; the model itself was fast", "",
		},
		"slow first token": {
			func(l *chatLog) { l.prompt(at); l.answer(at, 9000, 1000, 100) },
			"slow_first_token", "9.00s of 10.0s went to a slow first token", "(qwen3 usually takes 400ms)",
		},
		"long answer": {
			func(l *chatLog) { l.prompt(at); l.answer(at, 400, 30_000, 3000) },
			"long_answer", "30.0s of 30.4s went to a long answer: 3,000 tokens at 100 a second", "usually writes 100 tokens",
		},
		"stall": {
			func(l *chatLog) { l.streamed(at, 100, 400, 900, 8900, 9400) },
			"stall", "stalled mid-stream, with no chunk for 8.00s", "",
		},
		"stall in a log without chunk times": {
			func(l *chatLog) { l.prompt(at); l.answer(at, 400, 20_000, 100) },
			"slow_generation", "The stream may have stalled", "usually gives 100 a second",
		},
		"slow tool": {
			func(l *chatLog) {
				l.prompt(at)
				l.tool(l.answer(at, 400, 1000, 100), at+21_400, "run_shell_command")
				l.answer(at+21_400, 400, 1000, 100)
			},
			"slow_tool", "20.0s of 22.8s went to a slow tool, run_shell_command; the model itself was fast", "",
		},
		"many requests": {
			func(l *chatLog) {
				l.prompt(at)
				for i := range 8 {
					l.answer(at+i*1400, 400, 1000, 100)
				}
			},
			"many_requests", "8 requests. Their number is the cause", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			alone := &chatLog{model: "qwen3"}
			c.play(alone)
			wantPhrases(t, runLlmtail(t, 0, nil, "explain", "last", alone.save(t)).stdout, c.words)

			among := &chatLog{model: "qwen3"}
			among.usual(0, 12)
			c.play(among)
			logs := among.save(t)
			slowest := reportOn(t, nil, logs).Slowest[0]
			if slowest.Cause != c.cause {
				t.Errorf("the report's cause is %s, want %s", slowest.Cause, c.cause)
			}
			wantPhrases(t, runLlmtail(t, 0, nil, "explain", slowest.TraceID[:6], logs).stdout, c.words, c.compared)
		})
	}
}

func TestExplainCallsNothingSlowWithoutAMeasure(t *testing.T) {
	l := &chatLog{model: "qwen3"}
	l.prompt(0)
	l.answer(0, 300, 100, 10)
	out := runLlmtail(t, 0, nil, "explain", "last", l.save(t)).stdout
	wantPhrases(t, out, "300ms of 400ms went to a wait for the first token", "too few other requests")
	if strings.Contains(out, "slow") {
		t.Errorf("300 ms is called slow:\n%s", out)
	}
}

func TestExplainSaysWhatTheLogsCannotTell(t *testing.T) {
	chats := filepath.Join(corpus.Dir(), "gemini-cli-0.61.0", "retries", "home", ".gemini")
	wantPhrases(t, runLlmtail(t, 0, nil, "explain", "slowest", chats).stdout,
		"Whether there were retries, for 2 of 2 requests. Next time, try: GEMINI_DEBUG_LOG_FILE=<file>")
}

func TestExplainGivesNoUndatedBackoffToTheModel(t *testing.T) {
	logs := filepath.Join(corpus.Dir(), "gemini-cli-0.61.0", "retries-no-telemetry")
	out := runLlmtail(t, 0, nil, "explain", "slowest", logs).stdout
	wantPhrases(t, out, "backoff + attempt 3", "last backoff and attempt, which the logs cannot tell apart")
	if strings.Contains(out, "GEMINI_DEBUG_LOG_FILE") {
		t.Errorf("a switch that is on is suggested:\n%s", out)
	}
}
