package gemini_test

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestActivity(t *testing.T) {
	good := func(start int, id, body string) string {
		return lines(post(start, id, body), piece(start+400, id, 0, textEvent), piece(start+900, id, 1, lastEvent), closed(start+1000, id, 200, ""))
	}
	musing := func(start int, id, body string) string {
		return lines(post(start, id, body), piece(start+300, id, 0, thoughtEvent+lastEvent), closed(start+310, id, 200, ""))
	}
	const nudged = canary + "[System: You previously generated thoughts]"
	wrap := func(event string) string {
		return `data: {"response": ` + strings.TrimSpace(strings.TrimPrefix(event, "data:")) + "}\n\n"
	}
	for name, c := range map[string]struct {
		log   string
		wants []row
	}{
		"reasoning is the first visible chunk": {
			lines(post(0, "a", canary), piece(100, "a", 0, emptyEvent), piece(300, "a", 1, thoughtEvent), piece(800, "a", 2, callEvent+lastEvent), closed(810, "a", 200, "")),
			[]row{{"first_byte_ms": 100, "ttft_ms": 300, "ttft_to_answer_ms": 800, "max_chunk_gap_ms": 500, "duration_ms": 810, "model": model}},
		},
		"the same body after a failure is a retry": {
			lines(post(0, "a", canary), piece(90, "a", 0, unavailable), closed(100, "a", 503, unavailable)) + good(2000, "b", "other") + good(5100, "c", canary),
			[]row{{"attempt": 1}, {"attempt": 2, "retry_total_delay_ms": 5000, "ttft_ms": 400}},
		},
		"a bad request is final": {
			lines(post(0, "a", canary), piece(90, "a", 0, badRequest), closed(100, "a", 400, badRequest)) + good(2000, "b", canary),
			[]row{{"status_code": 400, "first_byte_ms": nil}, {"attempt": 1}},
		},
		"equal bodies at once are two requests": {
			lines(post(0, "a", canary)) + good(5, "b", canary) + lines(piece(2000, "a", 0, textEvent+lastEvent)),
			[]row{{"attempt": 1, "duration_ms": 1000}, {"attempt": 1, "duration_ms": 2000}},
		},
		"a stream that broke keeps its first chunk": {
			lines(post(0, "a", canary), piece(300, "a", 0, textEvent), network(700, "a", "pending", false, "error", "terminated")),
			[]row{{"success": false, "ttft_ms": 300, "duration_ms": 700}},
		},
		"reasoning alone is asked for again, with a nudge": {
			musing(0, "a", canary) + good(1310, "b", nudged),
			[]row{{"attempt": 2, "request_setup_ms": 1310, "ttft_ms": 400}},
		},
		"the last of several such answers is a failure": {
			musing(0, "a", canary) + musing(1310, "b", nudged) + musing(4000, "c", nudged+"."),
			[]row{{"attempt": 3, "success": false, "output_tokens": nil}},
		},
		"a lost piece costs only the chunk times": {
			lines(post(0, "a", canary), piece(100, "a", 0, emptyEvent), piece(600, "a", 2, textEvent), closed(900, "a", 200, emptyEvent+textEvent+textEvent+lastEvent)),
			[]row{{"ttft_ms": nil, "duration_ms": 900, "output_tokens": 10}},
		},
		"an unstreamed call has no first chunk": {
			lines(network(0, "a", "url", "https://llm.test/v1beta/models/flash:generateContent", "body", canary), piece(500, "a", 0, textEvent), closed(510, "a", 200, textEvent+lastEvent)),
			[]row{{"model": "flash", "ttft_ms": nil, "duration_ms": 510, "input_tokens": 100}},
		},
		"Code Assist wraps its events": {
			lines(network(0, "a", "url", "https://llm.test/v1internal:streamGenerateContent?alt=sse", "body", `{"model":"pro","request":"CANARY"}`),
				piece(300, "a", 0, wrap(callEvent)), piece(400, "a", 1, wrap(lastEvent))),
			[]row{{"model": "pro", "ttft_ms": 300, "output_tokens": 10}},
		},
		"other traffic is no request": {
			lines(network(0, "a", "url", "https://llm.test/v1beta/models/flash:countTokens"), closed(100, "a", 503, unavailable)), nil,
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, files{"activity.jsonl": c.log}, c.wants...) })
	}
}

type discard struct{}

func (discard) Fact(*parsers.Agent, *fact.Fact) {}
func (discard) Skipped(parsers.Reading)         {}

func TestEventsMaySplitAnywhere(t *testing.T) {
	stream := emptyEvent + textEvent + callEvent + lastEvent
	textEnd := len(emptyEvent) + len(strings.TrimSpace(textEvent))
	savedText := regexp.MustCompile(`"Text":"([^"]*)"`)
	for cut := range stream {
		opening := []string{post(0, "a", canary), piece(100, "a", 0, stream[:cut])}
		log := []byte(lines(append(opening, piece(200, "a", 1, stream[cut:]))...))
		parsertest.Check(t, agents, "activity.jsonl", log, canary)

		want := fact.Time(epoch + 200)
		if cut >= textEnd {
			want = epoch + 100
		}
		facts := parsertest.Decode(t, agents, "activity.jsonl", log).Facts
		if f := facts[len(facts)-1]; f.FirstChunk != want || f.Outcome != fact.Success || f.Tokens.Output.Value != 10 || f.ResponseID != "r1" || f.Version != "0.61.0" {
			t.Fatalf("cut at %d: %+v", cut, f)
		}

		// The half event is saved in base64, where a search for the canary would miss it.
		decoder := parsers.NewDecoder(agents, "activity.jsonl", discard{})
		for _, line := range opening {
			decoder.Line(parsers.Line{Text: line})
		}
		state, err := decoder.State()
		if err != nil {
			t.Fatal(err)
		}
		if match := savedText.FindSubmatch(state); match != nil {
			if half, err := base64.StdEncoding.AppendDecode(nil, match[1]); err != nil || bytes.Contains(half, []byte("CAN")) || bytes.Contains(half, []byte("987")) {
				t.Fatalf("cut at %d: the state holds %s (%v)", cut, half, err)
			}
		} else if cut == len(emptyEvent)/2 {
			t.Fatalf("the state holds no half event: %s", state)
		}
	}
}
