package yamlformat_test

import (
	"regexp"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/parsertest"
	"llmtail/parsers/yamlformat"
)

func doc(t *testing.T, name string) string {
	t.Helper()
	return string(corpus.Read(t, "../../docs/"+name))
}

func TestTheExamplesOfTheReference(t *testing.T) {
	page := doc(t, "formats.md")
	example := func(name string) string {
		text := doc(t, "examples/"+name)
		if !strings.Contains(page, "\n"+text+"```") {
			t.Errorf("docs/formats.md does not show %s as it is", name)
		}
		return text
	}
	rows := func(agent *parsers.Agent, log string) []row { return rowsOf(t, agent, example(log)) }
	parsertest.Expect(t, rows(shipped(t, "request-log"), "requests.jsonl"),
		row{"duration_ms": 12000, "attempt": 3, "request_setup_ms": 11500, "ttft_ms": 200, "sampling_ms": 300})
	parsertest.Expect(t, rows(load(t, example("gateway.yaml")), "gateway.jsonl"),
		row{"prompt_id": "t1", "model": "coder", "duration_ms": 2400, "ttft_ms": 900, "input_tokens": 100, "output_tokens_per_second": 200},
		row{"success": false, "status_code": 429, "duration_ms": 100, "ttft_ms": nil, "input_tokens": nil})
	parsertest.Expect(t, rows(load(t, example("bot.yaml")), "bot.log"),
		row{"prompt_id": "j7", "model": "coder", "attempt": 2, "retry_total_delay_ms": 1500, "ttft_ms": 700, "output_tokens": 80})
}

// The loader's messages list all that it accepts.
func TestTheReferenceNamesEveryKeyAndChoice(t *testing.T) {
	page := doc(t, "formats.md")
	_, err := yamlformat.Load("f", []byte(small+"  - {x: y}\n  - {event: x}\nx: y\nretries: x"))
	lists := regexp.MustCompile(`(?:keys here are|one of) (.*)`).FindAllStringSubmatch(err.Error(), -1)
	if len(lists) != 4 {
		t.Fatal(err)
	}
	for _, list := range lists {
		for word := range strings.SplitSeq(list[1], ", ") {
			if !strings.Contains(page, "`"+word+"`") {
				t.Errorf("docs/formats.md lacks %s", word)
			}
		}
	}
}
