package gemini_test

import "testing"

func TestTelemetry(t *testing.T) {
	request := func(ms int, pairs ...any) string { return event(ms, "api_request", pairs...) }
	side, helper, other := []any{"role", "utility_tool"}, []any{"role", "subagent", "prompt_id", "helper#2"}, []any{"session.id", "other"}
	for name, c := range map[string]struct {
		events []string
		wants  []row
	}{
		"the caller's next request is the retry": {
			[]string{request(0), apiError(0, 100, 503, unavailable), request(5100), response(5100, 6000)},
			[]row{{"attempt": 2, "request_setup_ms": 5100, "retry_total_delay_ms": 5000, "duration_ms": 6000, "prompt_id": session}},
		},
		"a bad request is final": {
			[]string{request(0), apiError(0, 100, 400, badRequest), request(200), response(200, 900)},
			[]row{{"success": false, "status_code": 400}, {"attempt": 1}},
		},
		"a new prompt makes failures final and drops aborted attempts": {
			[]string{request(0), apiError(0, 100, 503, unavailable), event(900, "user_prompt"), request(910), event(5000, "user_prompt"), request(5010), response(5010, 6010)},
			[]row{{"success": false, "attempt": 1}, {"attempt": 1, "duration_ms": 1000}},
		},
		"parallel requests of one caller are told apart by duration": {
			[]string{request(0, side...), request(0, side...), request(40, side...), response(40, 500, side...), response(0, 700, side...), response(0, 900, side...)},
			[]row{{"attempt": 1, "duration_ms": 460}, {"attempt": 1, "duration_ms": 700}, {"attempt": 1, "duration_ms": 900}},
		},
		"a rejected answer is a failed attempt of its own session": {
			[]string{
				request(0), request(0, other...), response(0, 1000, "output_token_count", 99), response(0, 1002, other...),
				event(1005, "chat.content_retry"), request(2005), response(2005, 3000),
			},
			[]row{{"session_id": "other", "attempt": 1}, {"attempt": 2, "output_tokens": 10, "duration_ms": 3000}},
		},
		"the last rejection fails the request": {
			[]string{request(0), response(0, 1000), event(1005, "chat.content_retry_failure")},
			[]row{{"success": false, "error_type": "rejected_response", "output_tokens": nil}},
		},
		"a sub-agent goes by its id": {
			[]string{request(0, helper...), response(0, 800, helper...)},
			[]row{{"subagent": "helper", "prompt_id": "helper#2"}},
		},
		"a response needs no request record": {[]string{response(200, 900)}, []row{{"duration_ms": 700}}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, files{"telemetry.log": lines(c.events...)}, c.wants...) })
	}
}
