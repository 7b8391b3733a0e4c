package tap

import (
	"strconv"
	"strings"

	"llmtail/parsers/fact"
)

// fields gathers the known parts of a fact as name=value.
type fields struct {
	words []string
	// day is that of the last time written in full.
	day string
}

// describe lists what a fact states. The session is the same on most lines, so it shows only when it changes.
func describe(f *fact.Fact, withSession bool) string {
	var d fields
	d.word(f.Kind == fact.Attempt || f.Kind == fact.Tool, f.Outcome.String())
	d.word(f.Verdict != fact.Undecided, f.Verdict.String())
	d.word(f.Revision > 1, "(revised)")
	d.text("name", f.Name)
	d.text("model", f.Model)
	d.moment("at", f.At)
	d.moment("not_before", f.NotBefore)
	d.moment("start", f.Start)
	d.moment("first_byte", f.FirstByte)
	d.moment("first_chunk", f.FirstChunk)
	d.moment("first_answer", f.FirstAnswer)
	d.moment("end", f.End)
	d.number("max_gap_ms", f.MaxGap)
	d.number("status", fact.Number{Value: int64(f.Error.Status), Known: f.Error.Status != 0})
	d.text("error", f.Error.Type)
	d.text("message", f.Error.Message)
	d.number("attempt", f.Number)
	d.number("delay_ms", f.Delay)
	d.number("input_tokens", f.Tokens.Input)
	d.number("cached_tokens", f.Tokens.Cached)
	d.number("output_tokens", f.Tokens.Output)
	if withSession {
		d.text("session", f.Session)
	}
	d.text("thread", f.Thread)
	d.text("prompt", f.Prompt)
	d.text("response", f.ResponseID)
	d.word(f.Role == fact.Side, "side-call")
	d.word(f.Flags.Has(fact.Blind), "may-hide-retries")
	d.word(f.Flags.Has(fact.Unstreamed), "unstreamed")
	d.word(f.Flags.Has(fact.AwaitsPerson), "awaits-person")
	return strings.Join(d.words, " ")
}

func (d *fields) word(isTrue bool, word string) {
	if isTrue {
		d.words = append(d.words, word)
	}
}

func (d *fields) text(name, value string) {
	if strings.ContainsAny(value, ` "`) {
		value = strconv.Quote(value)
	}
	d.word(value != "", name+"="+value)
}

func (d *fields) number(name string, n fact.Number) {
	d.word(n.Known, name+"="+strconv.FormatInt(n.Value, 10))
}

func (d *fields) moment(name string, t fact.Time) {
	if t == 0 {
		return
	}
	if day, clock, _ := strings.Cut(t.String(), "T"); day == d.day {
		d.text(name, clock)
	} else {
		d.day = day
		d.text(name, t.String())
	}
}
