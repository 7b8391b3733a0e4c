package qwen_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"llmtail/correlate"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/qwen"
	"llmtail/timing"
)

func TestChatTimings(t *testing.T) {
	play(t, chatPath, map[string]scenario{
		"two retries": {
			[]string{user(0), failure(0, 500, 503), failure(5500, 6500, 503), response(11500, 12000), assistant(12000, textPart)},
			[]row{{
				"duration_ms": 12000, "request_setup_ms": 11500, "ttft_ms": 200, "sampling_ms": 300, "attempt": 3,
				"retry_total_delay_ms": 10000, "output_tokens_per_second": 200, "project": "shop", "prompt_id": mainPrompt,
			}},
		},
		"setup is not taken from sampling": {
			[]string{failure(0, 1000, 429), response(5000, 5900, object{"ttft_ms": 300})},
			[]row{{"request_setup_ms": 5000, "sampling_ms": 600, "duration_ms": 5900}},
		},
		"sampling of 0": {
			[]string{response(0, 700, object{"ttft_ms": 700})},
			[]row{{"ttft_ms": 700, "sampling_ms": 0, "output_tokens_per_second": nil}},
		},
		"text that only the message shows": {
			[]string{response(0, 700, noText, object{"ttft_ms": 690}), assistant(701, textPart)},
			[]row{{"ttft_ms": 690}},
		},
		"tool calls alone": {
			[]string{response(0, 2771, noText, object{"ttft_ms": 2770}), assistant(2780, callPart)},
			[]row{{"duration_ms": 2771, "ttft_ms": nil, "first_output_ms": nil, "sampling_ms": nil}},
		},
		"tool calls alone, and a late end": {
			[]string{response(0, 2900, noText, object{"ttft_ms": 2770}), assistant(2910, callPart)},
			[]row{{"duration_ms": 2900, "ttft_ms": nil, "sampling_ms": nil}},
		},
		"tool calls that Gemini streams": {
			[]string{response(0, 2900, noText, object{"ttft_ms": 2770, "auth_type": "gemini"}), assistant(2910, callPart)},
			[]row{{"ttft_ms": 2770}},
		},
		"a TTFT beyond the end": {
			[]string{response(0, 700, object{"ttft_ms": 900})},
			[]row{{"duration_ms": 700, "ttft_ms": nil}},
		},
		"input includes cached": {
			[]string{response(0, 500), response(600, 900, object{"auth_type": "anthropic"})},
			[]row{{"input_tokens": 100, "cached_input_tokens": 80}, {"input_tokens": 100, "cached_input_tokens": 80}},
		},
		"output includes thoughts": {
			[]string{response(0, 500, object{"auth_type": "gemini", "thoughts_token_count": 15, "total_token_count": 175})},
			[]row{{"output_tokens": 75}},
		},
		"a server without usage": {
			[]string{response(0, 500, object{"input_token_count": 0, "cached_content_token_count": 0, "output_token_count": 0, "total_token_count": 0})},
			[]row{{"input_tokens": nil, "cached_input_tokens": nil, "output_tokens": nil}},
		},
	})
}

func TestChatChainsAttempts(t *testing.T) {
	thoughts, logged := object{"thoughts_token_count": 3}, object{"response_id": "r1000"}
	dump := object{"response_text": `[{"candidates":[]}]`}
	play(t, chatPath, map[string]scenario{
		"a 400 is final, a 408 is not": {
			[]string{failure(0, 100, 400), failure(200, 300, 408), response(1000, 1500)},
			[]row{{"success": false, "status_code": 400, "output_tokens": nil}, {"attempt": 2}},
		},
		"an abort is final": {
			[]string{failure(0, 100, 0, object{"error_type": "APIUserAbortError"}), response(1000, 1500)},
			[]row{{"error_type": "interrupted"}, {"attempt": 1}},
		},
		"a new prompt ends the retries": {
			[]string{user(0), failure(0, 100, 503), user(900), response(1000, 1500)},
			[]row{{"success": false}, {"attempt": 1}},
		},
		"a message during the turn does not": {
			[]string{user(0), failure(0, 100, 503), record(500, "user", object{"subtype": "mid_turn_user_message"}), response(1000, 1500)},
			[]row{{"attempt": 2}},
		},
		"an end logged twice": {
			[]string{response(0, 1000), response(0, 1000), response(0, 1004, logged), failure(2000, 2100, 500), failure(2003, 2103, 500)},
			[]row{{"attempt": 1, "duration_ms": 1000}, {"attempt": 1, "success": false}},
		},
		"an empty answer is sent again": {
			[]string{response(0, 500, noText, noTTFT), response(2500, 3000), assistant(3001, textPart)},
			[]row{{"attempt": 2, "retry_total_delay_ms": 2000, "output_tokens": 60}},
		},
		"the last of them is a failure": {
			[]string{response(0, 500, noText, noTTFT), response(2500, 3000, noText, noTTFT), user(9000), response(9000, 9500, noText, noTTFT), response(11500, 12000, noText, thoughts)},
			[]row{{"attempt": 2, "success": false, "output_tokens": nil}, {"attempt": 2, "success": false}},
		},
		"also in a sub-agent": {
			[]string{response(0, 500, noText, noTTFT, subagent("a", 1)), response(2500, 3000, noText, noTTFT, subagent("a", 1)), toolCall(0, 3100, "agent")},
			[]row{{"attempt": 2, "success": false}},
		},
		"so is reasoning alone that nothing counts": {
			[]string{response(0, 500, noText, object{"auth_type": "anthropic"}), response(2500, 3000), assistant(3001, textPart)},
			[]row{{"attempt": 2}},
		},
		"so is one in 0.8": {
			[]string{response(0, 500, dump, noTTFT), response(1000, 1500, dump, noTTFT), assistant(1501, textPart)},
			[]row{{"attempt": 2}},
		},
		"so is a sub-agent's reasoning alone": {
			[]string{response(0, 500, noText, thoughts, subagent("a", 1)), response(2500, 3000, subagent("a", 1))},
			[]row{{"attempt": 2, "subagent": "helper"}},
		},
		"an answer with a message was accepted": {
			[]string{response(0, 500, noText, noTTFT), assistant(501, callPart), response(2500, 3000)},
			[]row{{"attempt": 1}, {"attempt": 1}},
		},
		"a slow sequel to the check of who speaks next": {
			[]string{response(0, 500), assistant(501, textPart), response(510, 900, noText, noTTFT), response(1900, 2500)},
			[]row{{"attempt": 1}, {"attempt": 1, "ttft_ms": nil}, {"attempt": 1}},
		},
		"a hook's continuation is retried": {
			[]string{response(0, 500), assistant(501, textPart), failure(600, 700, 503), response(1700, 2500), assistant(2501, textPart)},
			[]row{{"attempt": 1}, {"attempt": 2, "ttft_ms": 200}},
		},
		"copied history": {
			[]string{strings.Replace(response(0, 500), "{", `{"forkedFrom":{},`, 1), user(900), response(1000, 1400)},
			[]row{{"duration_ms": 400}},
		},
		"a message that quotes an event": {
			[]string{record(0, "user", object{"message": object{"parts": []object{{"text": response(0, 500)}}}})},
			nil,
		},
	})
}

func TestChatRecordOfOnlyASessionAndAnEvent(t *testing.T) {
	bare := encode(object{"sessionId": session, "systemPayload": object{"uiEvent": responseEvent(0, 700)}})
	expect(t, logs(t, chatPath, lines(bare)), row{"duration_ms": 700, "ttft_ms": 200})
}

func TestChatCountsATTFTBeyondTheEnd(t *testing.T) {
	got := parsertest.Result(t, qwen.Agent, logs(t, chatPath, lines(response(0, 700, object{"ttft_ms": 900}))))
	if timed := timing.Of(&got.Requests[0]); timed.Negative != 1 || timed.TTFT.Known {
		t.Errorf("got %+v", timed)
	}
}

func TestChatCheckOfNextSpeakerDoesNotStream(t *testing.T) {
	log := lines(user(0), response(0, 500), assistant(501, textPart), response(510, 900, noText, noTTFT))
	got := parsertest.Result(t, qwen.Agent, logs(t, chatPath, log))
	if check := got.Requests[1]; !check.Side || !check.Flags.Has(fact.Unstreamed) || check.Trace != got.Requests[0].Trace {
		t.Errorf("got %+v, want an unstreamed side request in the same trace", check)
	}
}

func TestChatWithSixtyAttempts(t *testing.T) {
	var log []string
	for i := range 59 {
		log = append(log, failure(i*1000, i*1000+100, 429))
	}
	expect(t, logs(t, chatPath, lines(append(log, response(59_000, 59_500))...)),
		row{"attempt": 60, "retry_total_delay_ms": 59 * 900, "request_setup_ms": 59_000, "duration_ms": 59_500})
}

func TestChatSeparatesInterleavedSubagents(t *testing.T) {
	type line struct {
		at   int
		text string
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		all := []line{{0, user(0)}, {500, response(0, 500)}}
		wants := map[any]row{}
		for _, id := range []string{"a", "b", "c"} {
			first, attempts := 600+random.IntN(300), 1+random.IntN(4)
			start := first
			for range attempts - 1 {
				end := start + 1 + random.IntN(500)
				all = append(all, line{end, failure(start, end, 503, subagent(id, 0))})
				start = end + 500 + random.IntN(500)
			}
			all = append(all, line{start + 400, response(start, start+400, subagent(id, 0), object{"response_id": id})})
			wants[subagent(id, 0)["prompt_id"]] = row{"attempt": attempts, "request_setup_ms": start - first, "ttft_ms": 200}
		}
		slices.SortStableFunc(all, func(a, b line) int { return a.at - b.at })
		var log strings.Builder
		for _, l := range all {
			log.WriteString(lines(l.text))
		}
		rows := parsertest.Rows(t, qwen.Agent, logs(t, chatPath, log.String()))
		if len(rows) != 4 {
			t.Fatalf("seed %d: got %d rows, want 4", seed, len(rows))
		}
		for _, got := range rows[1:] {
			parsertest.Expect(t, []row{got}, wants[got["prompt_id"]])
		}
	}
}

func TestChatKeepsAPersonsWaitOutOfTheRequest(t *testing.T) {
	const answered = 4 * 3_600_000
	files := logs(t, chatPath, lines(user(0), response(0, 3000), assistant(3001, callPart),
		toolCall(3002, answered, "ask_user_question"), response(answered, answered+500)))
	expect(t, files, row{"duration_ms": 3000}, row{"duration_ms": 500})
	if tools := parsertest.Result(t, qwen.Agent, files).Tools; len(tools) != 1 || !tools[0].AwaitsPerson {
		t.Errorf("got tools %+v, want one that awaits a person", tools)
	}
}

func TestChatResumeThatReusesAPromptID(t *testing.T) {
	got := parsertest.Result(t, qwen.Agent, logs(t, chatPath, lines(
		user(0), response(0, 500), assistant(501, textPart), user(9000), response(9000, 9500, noTTFT), assistant(9501, textPart))))
	if len(got.Prompts) != 2 || got.Requests[0].Trace == got.Requests[1].Trace || got.Requests[1].Side {
		t.Errorf("got %+v, want two prompts with a request each", got)
	}
}

func TestChatWithReusedResponseIDs(t *testing.T) {
	var log []string
	for i := range 2000 {
		log = append(log, response(i*1000, i*1000+500, object{"response_id": fmt.Sprint("chatcmpl-", i%999)}))
	}
	ids := map[any]bool{}
	for _, r := range parsertest.Rows(t, qwen.Agent, parsertest.Files{chatPath: lines(log...)}) {
		ids[r["id"]] = true
	}
	if len(ids) != 2000 {
		t.Errorf("got %d requests, want 2000", len(ids))
	}
}

func TestChatHoldsOnlyAnAnswerInDoubt(t *testing.T) {
	empty, helper := response(0, 500, noText, noTTFT), subagent("helper-call0", 0)
	for name, c := range map[string]struct {
		lines  []string
		isHeld bool
	}{
		"text":                  {[]string{response(0, 500)}, false},
		"a visible chunk":       {[]string{response(0, 500, noText, object{"auth_type": "gemini"})}, false},
		"perhaps a held call":   {[]string{response(0, 500, noText)}, true},
		"a compaction":          {[]string{response(0, 500, noText, noTTFT, object{"prompt_id": "compress-1"})}, false},
		"nothing":               {[]string{empty}, true},
		"perhaps only thoughts": {[]string{response(0, 500, noText, object{"thoughts_token_count": 3})}, true},
		"then a message":        {[]string{empty, assistant(501, callPart)}, false},
		"then a prompt":         {[]string{empty, user(900)}, false},
		"then a tool call":      {[]string{response(0, 500, noText, noTTFT, helper), toolCall(501, 600, "read_file", helper)}, false},
		"then another's call":   {[]string{response(0, 500, noText, noTTFT, helper), toolCall(501, 600, "read_file")}, true},
		"then its own end":      {[]string{response(10, 500, noText, noTTFT, helper), toolCall(0, 600, "agent")}, false},
	} {
		var latest fact.Fact
		for _, f := range parsertest.Decode(t, agents, chatPath, []byte(lines(c.lines...))).Facts {
			if f.Kind == fact.Attempt {
				latest = f
			}
		}
		if latest.Outcome != fact.Success || (latest.Hold != 0) != c.isHeld {
			t.Errorf("%s: got %v held for %d ms", name, latest.Outcome, latest.Hold)
		}
	}
}

func TestChatAloneSettlesAnAnswerAtOnce(t *testing.T) {
	const now = origin + 500
	facts := parsertest.Decode(t, agents, chatPath, []byte(lines(user(0), response(0, 500)))).Facts
	for i := range facts {
		facts[i].Seen = now
	}
	got := correlate.Settle(&qwen.Agent.Agent, correlate.Session{ID: session, Facts: facts}, correlate.Watermark{Now: now}, emptyLedger{})
	if len(got.Requests) != 1 {
		t.Errorf("the request waits until %v", got.Due)
	}
}

type emptyLedger struct{}

func (emptyLedger) Receipts(_, _ fact.Time) []correlate.Receipt { return nil }
func (emptyLedger) Claimed(correlate.Claim) bool                { return false }

func TestChatStateIsBounded(t *testing.T) {
	decoder := parsers.NewDecoder(agents, chatPath, discard{})
	for i := range 1000 {
		decoder.Line(parsers.Line{Text: response(i, i+500, noText, noTTFT, subagent(fmt.Sprint(i), 0))})
	}
	if state, err := decoder.State(); err != nil || len(state) > 64<<10 {
		t.Errorf("the state has %d bytes: %v", len(state), err)
	}
}

type discard struct{}

func (discard) Fact(*parsers.Agent, *fact.Fact) {}
func (discard) Skipped(parsers.Reading)         {}

// BenchmarkChat reads one round of a tool loop.
func BenchmarkChat(b *testing.B) {
	var round [][]byte
	for i := range 2 {
		at := i * 1000
		result := record(at+610, "tool_result", object{"message": object{"parts": []object{{"text": strings.Repeat("output\n", 500)}}}})
		for _, line := range []string{response(at, at+500), assistant(at+501, textPart, callPart), toolCall(at+502, at+600, "read_file"), result} {
			round = append(round, []byte(line))
		}
	}
	decoder := parsers.NewDecoder(agents, chatPath, discard{})
	b.SetBytes(int64(len(slices.Concat(round...))))
	b.ReportAllocs()
	for b.Loop() {
		for _, line := range round {
			decoder.Line(parsers.Line{Text: string(line)})
		}
	}
}

func TestSkimmingALongToolResultLosesNoRecordAndHidesNoDamage(t *testing.T) {
	result := func(id string) string {
		return `{"uuid":"u","sessionId":"s","timestamp":"` + stamp(1) + `","type":"tool_result","message":{"role":"user","parts":[{"functionResponse":{"id":"` + id +
			`","response":{"output":"` + strings.Repeat(`say \"hi\"\n`, 1000) + `"}}}]},"toolCallResult":{"callId":"` + id + `","status":"success"}}`
	}
	whole, answer := result("a"), response(1000, 2000)
	for name, c := range map[string]struct {
		line              string
		requests, damaged int
	}{
		"whole":                   {whole, 0, 0},
		"cut":                     {whole[:len(whole)-2], 0, 1},
		"glued to an answer":      {whole + answer, 1, 0},
		"after an answer":         {answer + whole, 1, 0},
		"an answer between two":   {whole + answer + result("b"), 1, 0},
		"cut, and then an answer": {whole[:5000] + answer, 1, 1},
		"cut, and then another":   {whole[:5000] + result("b"), 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			log := parsertest.Lines(user(0), c.line)
			rows := parsertest.Rows(t, qwen.Agent, parsertest.Files{chatPath: log})
			if skipped := parsertest.Decode(t, []*parsers.Agent{qwen.Agent}, chatPath, []byte(log)).Skipped; len(rows) != c.requests || len(skipped) != c.damaged {
				t.Errorf("got %d requests, skipping %v", len(rows), skipped)
			}
		})
	}
}
