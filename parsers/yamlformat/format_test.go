package yamlformat_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/yamlformat"
)

// small has six lines, and ends inside a rule.
const small = `agent: test
recognise: {kind: "*"}
time: at
rules:
  - match: {kind: done}
    event: end
`

const textual = `agent: test
recognise: ' gw: '
pattern: '^\[(?P<at>[^]]+)\] gw: (?P<id>\w+) '
time: at
time_format: 02.01.2006 15:04:05.000
time_zone: Etc/GMT-1
request_id: id
rules:
  - {match: 'sent to (?P<model>\S+)', event: request, model: model}
  - {match: 'got (?P<json>.*)', event: chunk, raw: json}
  - {match: 'done in=(?P<fresh>\d+)\+(?P<cached>\d+)', event: end, input_tokens: fresh + cached}
`

func TestEachMistakeNamesItsLine(t *testing.T) {
	with := func(old, replacement string) string { return strings.Replace(small, old, replacement, 1) }
	for text, want := range map[string]string{
		"":                                        "1: the file describes no agent",
		"- a":                                     "1: expected entries",
		"a: b: c":                                 "1: mapping values",
		small + "\tmodel: m":                      "found a tab",
		small + "    models: m":                   `7: unknown key "models"`,
		small + "    event: end":                  "7: event is already set on line 6",
		small + "    tool: t":                     "7: the event end has no tool",
		small + "    model: a +":                  "7: unexpected token",
		small + "    model: nope(a)":              "7: unknown call",
		small + "    model: now()":                "7: unknown call",
		small + "    model: a.b()":                "7: unknown call",
		small + "    model: capture(a, '(')":      "7: error parsing regexp",
		small + "    model: a matches '('":        "7: error parsing regexp",
		small + "    model: $gone":                `7: no rule remembers "gone"`,
		small + "    model: {a: b}":               "7: expected a single value",
		small + "    remember: {stamp: a}":        "7: cannot remember",
		small + "  - model: m":                    "7: model needs an event",
		small + "  - match: done":                 "7: a regular expression needs a text log",
		small + "retries: some":                   `7: "some" is not one of hidden, announced, implied`,
		small + "time_format: '%Y-%m-%d'":         "7: a time format spells",
		small + "time_format: Jan 2 15:04:05":     "7: a time format spells",
		small + "time_zone: Mars":                 "7: unknown time zone",
		small + "locations: logs":                 "7: a location begins",
		small + "logs: [{}, {}]":                  "7: another log is named log",
		with("event: end", "event: finish"):       `6: "finish" is not one of request`,
		with("event: end", "event: chunk"):        "5: no rule has `event: end`",
		with("agent: test\n", ""):                 "1: agent is missing",
		with("test", "my agent"):                  "1: a name begins",
		with(`{kind: "*"}`, "{}"):                 "2: this would recognise nearly every",
		with(`{kind: "*"}`, "'.*'"):               "2: this would recognise every",
		with(`{kind: "*"}`, "[a, {b: c}]"):        "2: a log is either text or JSON",
		textual + "provider: openai":              "12: no pattern of this log has a group (?P<openai>",
		small + strings.Repeat("#", 300_000):      "at most 256 KB",
		small + "---\n" + small + "    models: m": `14: unknown key`,
		small + "x: &a [" + strings.Repeat("a,", 9000) + "]\nmodel: *a\nprovider: *a\nversion: *a": "more than 20000 keys",
	} {
		if _, err := yamlformat.Load("f.yaml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.300s\ngave %v, want %s", text, err, want)
		}
	}
}

const record = `{"kind":"done","at":1798912800000,"type":"t","n":2,"x-y":3,"a.b":4,"quoted":"5","time":{"count":6},` +
	`"list":[{"k":"p","v":7},{"k":"q","v":8}],"note":"took 9 tries","began":"2027-01-02T17:59:59.990Z"}`

func TestPathsAndExpressions(t *testing.T) {
	for text, want := range map[string]any{
		`n`: 2, `x-y`: 3, `a\.b`: 4, `quoted`: 5, `time.count`: 6, `list.1.v`: 8, `list.#`: 2, `[gone, n, quoted]`: 2, `12`: 12,
		`n + time.count`: 8, `list[0].v * n`: 14, `list[n - 1].v`: 8, `list[-1].v`: 8, `time["count"] / 4`: 2, `gone?.deeper ?? 1`: 1,
		`gjson('list.#(k=="q").v') - 1`: 7, `sum(list, .v)`: 15, `let m = n; m * m`: 4, `'type == "t" ? 1 : 0'`: 1,
		`total(n, gone, quoted)`: 7, `capture(note, "(\\d+) tries") + 1`: 10, `time(at) - time(began)`: 10,
		`gone`: nil, `n + gone`: nil, `total(gone, n)`: nil, `total(n, note)`: nil, `quoted + quoted`: nil, `0 - n`: nil, `n / 0`: nil, `note`: nil,
	} {
		t.Run(text, func(t *testing.T) {
			parsertest.Expect(t, rowsOf(t, load(t, small+"    output_tokens: "+text), record), row{"output_tokens": want})
		})
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]int{
		`match: {n: 2, type: [s, T]}`: 1, `match: {n: 2, type: s}`: 0, `match: {gone: null, list: "*"}`: 1, `match: {n: null}`: 0,
		`match: {'list.#(v>7).k': q}`: 1, `if: n > 1 && $file endsWith "log"`: 1, `if: n > 2`: 0, `if: gone > 1`: 0, `if: list`: 1, `if: $stamp`: 0,
	} {
		if got := rowsOf(t, load(t, strings.Replace(small, "match: {kind: done}", condition, 1)), record); len(got) != want {
			t.Errorf("%s gave %d rows, want %d", condition, len(got), want)
		}
	}
}

func TestAFileAsEditorsSaveIt(t *testing.T) {
	text := strings.NewReplacer("\n", "\r\n", "recognise", "Recognize", "end", "End", "test", "Test").Replace(small + "    output-tokens: n\n\n    model:\n")
	parsertest.Expect(t, rowsOf(t, load(t, "\uFEFF---\r\n"+text), record), row{"agent": "test", "output_tokens": 2})
}

func TestTextLog(t *testing.T) {
	rows := rowsOf(t, load(t, textual),
		"starting",
		"[02.01.2027 19:00:00.000] gw: r1 sent to m",
		"CANARY, quoted: done in=1+1",
		`[02.01.2027 19:00:00.100] gw: r1 got data: {"type":"message_start"}`,
		`[02.01.2027 19:00:00.300] gw: r1 got {"choices":[{"delta":{"content":"CANARY"}}]}`,
		"[02.01.2027 19:00:00.500] gw: r1 done in=20+80",
	)
	parsertest.Expect(t, rows, row{"start_time": "2027-01-02T18:00:00.000Z", "model": "m", "first_output_ms": 300, "duration_ms": 500, "input_tokens": 100, "ttft_ms": nil})
}

func TestHowALogShowsRetries(t *testing.T) {
	lines := []string{`{"kind":"done","at":1798912801000,"ms":100,"code":503}`, `{"kind":"done","at":1798912803000,"ms":500,"wait":200}`}
	format := small + "    duration_ms: ms\n    status_code: code\n    ttft_ms: wait\n"
	parsertest.Expect(t, rowsOf(t, load(t, format), lines...), row{"success": false, "attempt": nil}, row{"first_output_ms": 200, "ttft_ms": nil})
	parsertest.Expect(t, rowsOf(t, load(t, format+"retries: announced"), lines...), row{"success": false, "attempt": 1}, row{"ttft_ms": 200})
	parsertest.Expect(t, rowsOf(t, load(t, format+"retries: implied"), lines...), row{"attempt": 2, "ttft_ms": 200, "retry_total_delay_ms": 1500})
}

func TestRememberedValuesHoldNoContent(t *testing.T) {
	agent := load(t, small+`    start: $began
    output_tokens: $count + $flag
    input_tokens: $said
  - match: {kind: note}
    remember: {said: word, all: '@this', began: at, count: n, flag: n > 1, model: prose, session_id: id}
`)
	rows := rowsOf(t, agent,
		`{"kind":"note","at":"2027-01-02T18:00:00Z","n":4,"id":"s","word":"CANARY","prose":"please tell me about CANARY"}`, `{"kind":"done","at":1798912800250}`)
	parsertest.Expect(t, rows, row{"session_id": "s", "duration_ms": 250, "output_tokens": 5, "input_tokens": nil})
}

type debugger struct {
	facts int
	words []string
}

func (d *debugger) Fact(*parsers.Agent, *fact.Fact) { d.facts++ }
func (d *debugger) Skipped(parsers.Reading)         {}

type explained struct{ debugger }

func (e *explained) Explain(words string) { e.words = append(e.words, words) }

func TestExplanationsNameTheRuleAndWhatItLacks(t *testing.T) {
	sink := &explained{}
	agent := load(t, small+"    model: gone\n    start: note\n    input_tokens: note\n    output_tokens: int(note)\n  - if: gone > 1\n  - remember: {x: note}")
	parsers.NewDecoder([]*parsers.Agent{agent}, "log", sink).Line(parsers.Line{Text: record})
	want := []string{
		"test.yaml:5 end; start is not a time; input_tokens is not a number from 0 up; no model, output_tokens (its expression failed)",
		"test.yaml:11 passed over, as its `if` failed on this record",
		"test.yaml:12; no $x",
	}
	if !slices.Equal(sink.words, want) {
		t.Errorf("got %q", sink.words)
	}
}

func TestTheStateIsBounded(t *testing.T) {
	agent := load(t, small+"  - {match: {kind: sent}, event: request}\n  - {event: tool_start, tool_id: id}\nrequest_id: id")
	for kind, limit := range map[string]int{"sent": 1_500_000, "done": 60_000} {
		decoder := parsers.NewDecoder([]*parsers.Agent{agent}, "log", &debugger{})
		for i := range 15_000 {
			decoder.Line(parsers.Line{Text: fmt.Sprintf(`{"kind":%q,"at":1798912800000,"id":%d}`, kind, i)})
		}
		if state, err := decoder.State(); err != nil || len(state) > limit {
			t.Errorf("after many %s records the state has %d bytes: %v", kind, len(state), err)
		}
	}
}

func FuzzFormatFile(f *testing.F) {
	for _, text := range []string{textual, small + "    model: capture(note, 'a') + gjson('list.0.k')", shippedText(f, "pi"), shippedText(f, "request-log")} {
		f.Add(text)
	}
	log := []byte(parsertest.Lines(append(twelveSeconds, record, "[02.01.2027 19:00:00.500] gw: r1 done in=20+80")...))
	placed := regexp.MustCompile(`^f\.yaml:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		agents, err := yamlformat.Load("f.yaml", []byte(text))
		if err != nil && len(text) <= yamlformat.MaxFileBytes && !placed.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
		for _, agent := range agents {
			parsertest.Survive(t, agent, "log", log)
		}
	})
}
