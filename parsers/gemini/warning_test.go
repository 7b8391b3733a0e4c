package gemini_test

import (
	"strings"
	"testing"

	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

const (
	retry503   = "Attempt 1 failed with status 503. Retrying with backoff... _ApiError: " + unavailable
	fatalError = "Error when talking to Gemini API Full report available at: /tmp/gemini-client-error-1.json "
)

func TestWarnings(t *testing.T) {
	retry := func(cause fact.Error, delay fact.Number) *fact.Fact {
		return &fact.Fact{Verdict: fact.Retried, Error: cause, Delay: delay}
	}
	quota, none := fact.Error{Type: "RetryableQuotaError"}, fact.Number{}
	for text, want := range map[string]*fact.Fact{
		retry503: retry(fact.Error{Status: 503, Type: "ApiError", Message: "overloaded"}, none),
		"Attempt 2 failed. Retrying with backoff... TypeError: fetch failed":                           retry(fact.Error{Type: "TypeError", Message: "fetch failed"}, none),
		"Attempt 1 failed with 429 error (no Retry-After header). Retrying with backoff... Error: 429": retry(fact.Error{Status: 429, Type: "Error", Message: "429"}, none),
		"Attempt 1 failed with 5xx error. Retrying with backoff... Error: CANARY":                      retry(fact.Error{Type: "Error"}, none),
		"Attempt 1 failed: CANARY. Retrying after 7469ms...":                                           retry(quota, fact.Some(7469)),
		"Attempt 1 failed: CANARY\n* CANARY\nPlease retry in 2.5s.. Retrying after 5457ms...":          retry(quota, fact.Some(5457)),
		"Attempt 3 failed: CANARY. Max attempts reached":                                               nil,
		"Attempt 3 failed: CANARY\nCANARY. Max attempts reached\nx. Retrying after 5ms...":             nil,
		"the prompt quotes " + retry503:                                                                nil,
		fatalError + "_ApiError: " + badRequest:                                                        {Verdict: fact.Final, Error: fact.Error{Status: 400, Type: "ApiError", Message: "Bad Request"}},
		fatalError + "RetryableQuotaError: CANARY\n    at f (x.js:1)\n  status: 503\n}":                {Verdict: fact.Final, Error: fact.Error{Status: 503, Type: "RetryableQuotaError", Message: "Service Unavailable"}},
	} {
		for _, log := range []string{debugLog(entry(100, "WARN", text)), run(model, stderr(100, strings.ReplaceAll(text, "\n", "\n"+stderr(100, ""))))} {
			var got *fact.Fact
			for _, f := range parsertest.Decode(t, agents, "log", []byte(log)).Facts {
				if f.Kind == fact.Failed {
					got = &fact.Fact{Verdict: f.Verdict, Error: f.Error, Delay: f.Delay}
				}
			}
			if (got == nil) != (want == nil) || got != nil && *got != *want {
				t.Errorf("%s\ngot  %+v\nwant %+v", log, got, want)
			}
			parsertest.Check(t, agents, "log", []byte(log), canary)
		}
	}
}

func TestDebugFileRevealsRetries(t *testing.T) {
	expect(t, files{
		chatPath: lines(header(0), prompt(10), answer(1010), prompt(2000), answer(9000), prompt(10_000), answer(16_000, "thoughts", thoughts(15_500)), prompt(20_000)),
		"debug.log": debugLog(
			entry(2100, "WARN", retry503),
			entry(10_100, "WARN", "Attempt 1 failed: quota. Retrying after 5000ms..."),
			entry(20_600, "ERROR", fatalError+"_ApiError: "+badRequest)),
	},
		row{"attempt": 1, "request_setup_ms": 0},
		row{"attempt": 2, "request_setup_ms": nil, "retry_total_delay_ms": nil},
		row{"attempt": 2, "request_setup_ms": 5100, "retry_total_delay_ms": 5000, "ttft_ms": 400},
		row{"success": false, "status_code": 400, "duration_ms": 600})
}

func TestAnotherProgramsLogIsNoWitness(t *testing.T) {
	expect(t, files{chatPath: lines(header(0), prompt(10), answer(1010)), "server.log": lines(entry(500, "LOG", "listening"))}, row{"attempt": nil})
}
