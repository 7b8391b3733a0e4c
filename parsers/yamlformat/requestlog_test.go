package yamlformat_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"llmtail/configs/formats"
	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/yamlformat"
)

const (
	secret = "CANARY"
	epoch  = 1798912800000 // 2027-01-02T18:00:00Z
)

type row = corpus.Row

func load(t testing.TB, text string) *parsers.Agent {
	t.Helper()
	agents, err := yamlformat.Load("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return agents[0]
}

func shippedText(t testing.TB, name string) string {
	t.Helper()
	text, err := formats.Files.ReadFile(name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func shipped(t testing.TB, name string) *parsers.Agent { return load(t, shippedText(t, name)) }

// rowsOf also holds the log to what every parser must keep to.
func rowsOf(t *testing.T, agent *parsers.Agent, lines ...string) []row {
	t.Helper()
	log := parsertest.Lines(lines...)
	parsertest.Check(t, []*parsers.Agent{agent}, "log", []byte(log), secret)
	return parsertest.Rows(t, agent, parsertest.Files{"log": log})
}

// at is a line of the plain request log.
func at(ms int, event string, members ...string) string {
	return fmt.Sprintf(`{"ts":%d,"prompt_id":"p","event":%q%s}`, epoch+int64(ms), event, strings.Join(append([]string{""}, members...), ","))
}

const (
	word     = `"chunk":{"choices":[{"delta":{"content":"CANARY"}}]}`
	roleOnly = `"chunk":{"choices":[{"delta":{"role":"assistant"}}]}`
	busy     = `"status_code":503,"retry_delay_ms":5000`
	sixty    = `"output_tokens":60`
	a, b, c  = `"request_id":"a"`, `"request_id":"b"`, `"request_id":"c"`
)

var twelveSeconds = []string{
	at(0, "request", `"model":"m"`), at(500, "retry", busy), at(5500, "request"), at(6500, "retry", busy),
	at(11500, "request"), at(11600, "chunk", roleOnly), at(11700, "chunk", word), at(12000, "end", sixty),
}

func TestRequestLog(t *testing.T) {
	twelve := row{
		"duration_ms": 12000, "request_setup_ms": 11500, "ttft_ms": 200, "sampling_ms": 300, "attempt": 3, "model": "m",
		"retry_total_delay_ms": 10000, "output_tokens_per_second": 200, "first_byte_ms": 100, "prompt_id": "p", "success": true,
	}
	storm := []string{at(0, "request")}
	for i := range 60 {
		storm = append(storm, at(i*100+10, "retry", `"status_code":429,"retry_delay_ms":90`))
	}
	untimed := row{"success": true, "duration_ms": nil, "ttft_ms": nil, "first_output_ms": nil, "attempt": nil}
	agent := shipped(t, "request-log")
	for name, test := range map[string]struct {
		lines []string
		want  []row
	}{
		"two 503s and an answer": {twelveSeconds, []row{twelve}},
		"one request event for all attempts": {
			slices.Concat(twelveSeconds[:2], twelveSeconds[3:4], twelveSeconds[5:]), []row{twelve}},
		"an end before each retry": {slices.Concat(
			[]string{twelveSeconds[0], at(500, "end", `"status_code":503`), at(501, "retry", busy), twelveSeconds[2], at(6500, "end", `"status":503`)},
			twelveSeconds[3:]), []row{twelve}},
		"every line twice": {func() (lines []string) {
			for _, line := range twelveSeconds {
				lines = append(lines, line, line)
			}
			return lines
		}(), []row{twelve}},
		"the whole log twice": {slices.Concat(twelveSeconds, twelveSeconds), []row{twelve}},
		"a break before the first chunk": {
			[]string{at(0, "request"), at(50, "chunk", roleOnly), at(400, "end", `"error":"connection reset"`)},
			[]row{{"success": false, "duration_ms": 400, "ttft_ms": nil, "sampling_ms": nil, "first_byte_ms": 50}}},
		"a break after the first chunk": {
			[]string{at(0, "request"), at(150, "chunk", word), at(400, "end", `"success":false,"error":{"type":"cut","message":"CANARY"}`)},
			[]row{{"success": false, "ttft_ms": 150, "sampling_ms": 250, "error_type": "cut"}}},
		"a retried break leaves its chunk behind": {
			[]string{at(0, "request"), at(150, "chunk", word), at(400, "retry"), at(1000, "request"), at(1700, "chunk", word), at(1800, "end")},
			[]row{{"attempt": 2, "ttft_ms": 700, "retry_total_delay_ms": 600, "max_chunk_gap_ms": nil}}},
		"other names for a chunk": {
			[]string{at(0, "request"), at(50, "chunk"), at(150, "chunk", `"data":{"choices":[{"delta":{"reasoning":"CANARY"}}]}`), at(200, "chunk", `"content":"CANARY"`), at(400, "end")},
			[]row{{"first_byte_ms": 50, "ttft_ms": 150, "ttft_to_answer_ms": 200}}},
		"no streaming": {
			[]string{at(0, "request", `"stream":false`), at(890, "chunk", word), at(900, "end", sixty)},
			[]row{{"duration_ms": 900, "ttft_ms": nil, "sampling_ms": nil, "output_tokens_per_second": nil, "attempt": 1}}},
		"a tool-only answer": {
			[]string{at(0, "request"), at(9, "chunk", roleOnly), at(300, "chunk", `"chunk":{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`), at(350, "end")},
			[]row{{"ttft_ms": 300, "ttft_to_answer_ms": 300, "sampling_ms": 50}}},
		"61 attempts": {
			append(storm, at(6200, "chunk", word), at(6300, "end")),
			[]row{{"attempt": 61, "request_setup_ms": 6000, "retry_total_delay_ms": 5400, "ttft_ms": 200}}},
		"attempts within one millisecond": {
			[]string{at(0, "request"), at(0, "retry"), at(0, "request"), at(0, "retry"), at(0, "request"), at(5, "end")},
			[]row{{"attempt": 3, "duration_ms": 5}}},
		"three interleaved requests": {
			[]string{
				at(0, "request", a), at(0, "request", b), at(20, "request", c), at(100, "chunk", c, word), at(150, "retry", b, `"delay_ms":50`),
				at(300, "chunk", a, word), at(400, "end", c), at(450, "chunk", b, word), at(500, "end", a, `"status":"error"`), at(600, "end", b),
			},
			[]row{{"ttft_ms": 80, "duration_ms": 380, "attempt": 1}, {"ttft_ms": 300, "success": false, "attempt": 1}, {"ttft_ms": 250, "attempt": 2}}},
		"overlapping requests without ids are counted and not timed": {
			[]string{at(0, "request"), at(10, "request"), at(100, "chunk", word), at(200, "end"), at(300, "end"), at(400, "request"), at(450, "end")},
			[]row{untimed, untimed, {"duration_ms": 50}}},
		"an end logged twice": {
			[]string{at(0, "request"), at(100, "chunk", word), at(300, "end", sixty), at(305, "end", `"duration_ms":305`), at(400, "request"), at(450, "end")},
			[]row{{"duration_ms": 300, "output_tokens": 60}, {"duration_ms": 50, "ttft_ms": nil}}},
		"sampling of 0": {
			[]string{at(0, "request"), at(200, "chunk", word), at(200, "end", sixty)},
			[]row{{"ttft_ms": 200, "sampling_ms": 0, "output_tokens_per_second": nil}}},
		"a failure without a retry event is final": {
			[]string{at(0, "request"), at(100, "end", `"status_code":400,"error":"CANARY"`), at(200, "request"), at(300, "end")},
			[]row{{"status_code": 400, "attempt": 1}, {"success": true, "attempt": 1}}},
		"given up during the backoff": {
			[]string{at(0, "request"), at(100, "retry", busy), at(900, "end", `"success":false`)},
			[]row{{"status_code": 503, "attempt": 1}}},
		"a retry with no delay and no request event": {
			[]string{at(0, "request"), at(100, "retry"), at(700, "chunk", word), at(900, "end")},
			[]row{{"attempt": 2, "ttft_ms": nil, "request_setup_ms": nil, "first_output_ms": 700}}},
		"a log that begins in mid-stream": {[]string{at(100, "chunk", word), at(200, "end")}, []row{untimed}},
		"a start alone":                   {[]string{at(0, "request"), at(100, "chunk", word)}, nil},
		"labels on the first line only": {
			[]string{at(0, "request", a, `"session_id":"s","subagent":"scout"`), at(70, "chunk", a, `"reasoning":"CANARY"`), at(90, "chunk", a, `"text":"0"`), at(99, "end", a)},
			[]row{{"session_id": "s", "subagent": "scout", "ttft_ms": 70, "ttft_to_answer_ms": 90, "max_chunk_gap_ms": 20}}},
		"a neighbouring session takes no request": {
			[]string{at(0, "request", a, `"session_id":"s"`), at(10, "request", b), at(20, "end", b), at(99, "end", a)},
			[]row{{"session_id": "p"}, {"session_id": "s"}}},
	} {
		t.Run(name, func(t *testing.T) { parsertest.Expect(t, rowsOf(t, agent, test.lines...), test.want...) })
	}
	if got := parsertest.Result(t, agent, parsertest.Files{"log": parsertest.Lines(twelveSeconds...)}); len(got.Retries) != 2 {
		t.Errorf("got %d retry records, want 2", len(got.Retries))
	}
}

func TestEachKindOfRawChunk(t *testing.T) {
	chat := func(delta string) string { return `{"choices":[{"index":0,"delta":` + delta + `}]}` }
	block := func(block string) string { return `{"type":"content_block_start","content_block":` + block + `}` }
	delta := func(delta string) string { return `{"type":"content_block_delta","delta":` + delta + `}` }
	part := func(part string) string {
		return `{"candidates":[{"content":{"role":"model","parts":[` + part + `]}}]}`
	}
	item := func(kind string) string {
		return `{"type":"response.output_item.added","item":{"type":"` + kind + `"}}`
	}
	response := func(kind, text string) string { return `{"type":"response.` + kind + `.delta","delta":"` + text + `"}` }
	agent := shipped(t, "request-log")
	for _, kind := range []struct {
		ttft, toAnswer int
		chunks         []string
	}{
		{200, 200, []string{
			chat(`{"role":"assistant","content":""}`), chat(`{"content":null,"tool_calls":[]}`), `{"choices":[],"usage":{"completion_tokens":5}}`, chat(`{}`),
			`{"type":"response.created"}`, `{"type":"response.in_progress"}`, item("reasoning"), item("message"), response("output_text", ""),
			`{"type":"response.content_part.added","part":{"type":"output_text","text":""}}`,
			`{"type":"message_start","message":{"content":[]}}`, `{"type":"ping"}`, block(`{"type":"text","text":""}`), block(`{"type":"thinking","thinking":""}`),
			block(`{"type":"redacted_thinking","data":"CANARY"}`), delta(`{"type":"signature_delta","signature":"CANARY"}`), delta(`{"type":"text_delta","text":""}`),
			part(`{"text":""}`), part(`{"thoughtSignature":"CANARY"}`), part(``), `{"usageMetadata":{"promptTokenCount":5}}`,
		}},
		{100, 200, []string{
			chat(`{"reasoning_content":"CANARY"}`), chat(`{"reasoning":"CANARY"}`), response("reasoning_summary_text", secret), response("reasoning_text", secret),
			delta(`{"type":"thinking_delta","thinking":"CANARY"}`), part(`{"text":"CANARY","thought":true}`),
		}},
		{100, 100, []string{
			chat(`{"content":"CANARY"}`), chat(`{"refusal":"CANARY"}`), chat(`{"tool_calls":[{"index":0}]}`), chat(`{"audio":{"data":"CANARY"}}`),
			response("output_text", secret), item("function_call"), response("function_call_arguments", secret), response("code_interpreter_call_code", secret),
			`{"type":"response.image_generation_call.partial_image","partial_image_b64":"CANARY"}`,
			delta(`{"type":"text_delta","text":"CANARY"}`), block(`{"type":"tool_use","name":"read"}`), block(`{"type":"server_tool_use"}`),
			delta(`{"type":"input_json_delta","partial_json":"CANARY"}`),
			part(`{"text":"CANARY"}`), part(`{"functionCall":{"name":"read"}}`), part(`{"inlineData":{"data":"CANARY"}}`), part(`{"executableCode":{"code":"CANARY"}}`),
		}},
	} {
		for _, chunk := range kind.chunks {
			t.Run(chunk, func(t *testing.T) {
				var lines []string
				for i, form := range []string{chunk, strconv.Quote(chunk), strconv.Quote("event: e\r\ndata: " + chunk + "\r\n\r\n")} {
					from := i * 1000
					lines = append(lines, at(from, "request"), at(from+100, "chunk", `"chunk":`+form), at(from+200, "chunk", word), at(from+300, "end"))
				}
				want := row{"ttft_ms": kind.ttft, "ttft_to_answer_ms": kind.toAnswer, "first_byte_ms": 100}
				parsertest.Expect(t, rowsOf(t, agent, lines...), want, want, want)
			})
		}
	}
}

func TestEachProvidersUsageGivesTheSameTokens(t *testing.T) {
	agent := shipped(t, "request-log")
	for _, usage := range []string{
		`"input_tokens":100,"cached_input_tokens":"80","output_tokens":30.0`,
		`"usage":{"prompt_tokens":100,"completion_tokens":30,"prompt_tokens_details":{"cached_tokens":80}}`,
		`"usage":{"input_tokens":100,"output_tokens":30,"input_tokens_details":{"cached_tokens":80}}`,
		`"usage":{"input_tokens":15,"cache_read_input_tokens":80,"cache_creation_input_tokens":5,"output_tokens":30}`,
		`"usage":{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":20,"thoughtsTokenCount":10}`,
	} {
		parsertest.Expect(t, rowsOf(t, agent, at(0, "request"), at(1, "end", usage)), row{"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 30})
	}
}

func TestTheUsualSpellingsOfATime(t *testing.T) {
	agent := load(t, shippedText(t, "request-log")+"time_zone: UTC\n")
	end := func(ts string) string { return `{"event":" END ","prompt_id":7,"ts":` + ts + `}` }
	for want, spellings := range map[string][]string{
		"2027-01-02T18:00:00.123Z": {
			`"2027-01-02T18:00:00.123Z"`, `"2027-01-02t18:00:00.123456789z"`, `"2027-01-02T20:00:00.123+02:00"`, `"2027-01-02T13:00:00.123-0500"`,
			`"2027-01-02 19:00:00.123+01"`, `"2027-01-02 18:00:00,123"`, `" 2027-01-02T18:00:00.123 "`, `"2027-01-02 18:00:00.123 UTC"`,
			`"2027-01-02 19:00:00.123 +0100 CET"`, `"2027-01-02 18:00:00.123 +0000 UTC"`, `"2027/01/02 18:00:00.123"`, `"20270102T180000.123Z"`,
			`1798912800.123`, `"1798912800.123"`, `1798912800123`, `1.798912800123e12`, `1798912800123456`, `1798912800123456789`,
		},
		"2027-01-02T18:00:00.000Z": {`1798912800`, `"Sat, 02 Jan 2027 18:00:00 GMT"`, `"02/Jan/2027:19:00:00 +0100"`},
	} {
		for _, ts := range spellings {
			t.Run(ts, func(t *testing.T) {
				parsertest.Expect(t, rowsOf(t, agent, end(ts)), row{"end_time": want, "prompt_id": "7"})
			})
		}
	}
	for _, ts := range []string{`"01/02/2027 18:00:00"`, `"2027-01-02"`, `"2027-01-02 18:00:00 CST"`, `12.5`, `-1`, `1e300`, `20270102180000`, `true`} {
		got := parsertest.Decode(t, []*parsers.Agent{agent}, "log", []byte(end(ts)))
		if len(got.Facts) > 0 || !slices.Equal(got.Skipped, []parsers.Reading{parsers.UnclearTime}) {
			t.Errorf("%s gave %v, skipping %v", ts, got.Facts, got.Skipped)
		}
	}
}

func TestAnyInterleavingGivesEachRequestItsOwnNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	type line struct {
		ms   int
		text string
	}
	var lines []line
	want := map[string]row{}
	for i := range 400 {
		id, ms, retries, ttft := fmt.Sprintf(`"request_id":%d`, i), random.IntN(20_000), random.IntN(3), random.IntN(9000)
		add := func(after int, event, member string) {
			ms += after
			lines = append(lines, line{ms, at(ms, event, id, member)})
		}
		add(0, "request", fmt.Sprintf(`"model":"m%d"`, i))
		for range retries {
			add(1+random.IntN(500), "retry", busy)
			add(5000, "request", `"stream":true`)
		}
		add(ttft, "chunk", word)
		add(random.IntN(100), "end", sixty)
		want[fmt.Sprintf("m%d", i)] = row{"attempt": retries + 1, "ttft_ms": ttft}
	}
	slices.SortStableFunc(lines, func(x, y line) int { return x.ms - y.ms })
	var log strings.Builder
	for _, l := range lines {
		log.WriteString(l.text + "\n")
	}
	rows := parsertest.Rows(t, shipped(t, "request-log"), parsertest.Files{"log": log.String()})
	if len(rows) != len(want) {
		t.Fatalf("got %d rows, want %d", len(rows), len(want))
	}
	for _, r := range rows {
		parsertest.Expect(t, []row{r}, want[r["model"].(string)])
	}
}

func FuzzRequestLog(f *testing.F) {
	agent := shipped(f, "request-log")
	f.Add([]byte(parsertest.Lines(twelveSeconds...)))
	f.Add([]byte(parsertest.Lines(at(0, "request"), at(1, "request"), at(2, "retry", a, busy), at(3, "end", a, `"usage":{"input_tokens":1}`), at(4, "end"))))
	f.Fuzz(func(t *testing.T, log []byte) {
		parsertest.Survive(t, agent, "log", log)
		parsertest.Check(t, []*parsers.Agent{agent}, "log", log)
	})
}
