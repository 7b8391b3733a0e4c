package parsers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

// namer is a parser that states a fact with the name of each of its records.
type namer struct {
	key   string
	Count int
}

func (p *namer) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	name := r.JSON.Get(p.key).Name()
	if text, isEntry := strings.CutPrefix(r.Text, p.key+": "); isEntry {
		name = r.Keep(text)
	}
	switch {
	case name != "":
		p.Count++
		out.Emit(&fact.Fact{Kind: fact.Tool, Name: name, At: fact.Time(p.Count)})
	case r.JSON.Exists():
		return parsers.Foreign
	}
	return parsers.Understood
}

func format(key string, isText bool) *parsers.Format {
	return &parsers.Format{
		Name: key, Text: isText, WithStderr: key == "both",
		Recognise: func(r *parsers.Record) bool { return r.JSON.Get(key).Exists() || strings.HasPrefix(r.Text, key+": ") },
		New:       func() parsers.Parser { return &namer{key: key} },
	}
}

var agents = []*parsers.Agent{{
	Agent:   fact.Agent{Name: "test"},
	Formats: []*parsers.Format{format("id", false), format("other", false), format("both", false), format("entry", true)},
}}

func namesOf(d *parsertest.Decoded) string {
	var names []string
	for _, f := range d.Facts {
		names = append(names, f.Name)
	}
	return strings.Join(names, "")
}

func record(name string) string {
	return `{"n":[1,{"x":null}],"text":"quoted \"{\\\"id\\\":\\\"no\\\"}\" }{ \\","id":"` + name + `"}`
}

func TestWholeRecordsSurviveDamage(t *testing.T) {
	a, b, c := record("a"), record("b"), record("c")
	const stamp = "2027-01-02T18:00:00Z "
	for name, test := range map[string]struct {
		log, want string
		skipped   []parsers.Reading
	}{
		"clean":              {parsertest.Lines(a, b), "ab", nil},
		"BOM and CRLF":       {"\uFEFF" + a + "\r\n\r\n  " + b + "\r\n\uFEFF" + c, "abc", nil},
		"trailing spaces":    {"{ \n \"id\": \"a\" \n}\t\n" + b + " \n", "ab", nil},
		"glued":              {parsertest.Lines(a+b+" "+c, a), "abca", nil},
		"NUL run":            {a + "\n\x00\x00\x00" + b + "\n", "ab", []parsers.Reading{parsers.NULRun}},
		"NULs join two cuts": {a + "\n" + b[:30] + "\x00\x00" + c[30:] + "\n" + a, "aa", []parsers.Reading{parsers.Damaged, parsers.NULRun, parsers.Damaged}},
		"whole, cut, whole":  {a + b[:40] + c + a, "aca", []parsers.Reading{parsers.Damaged}},
		"lost head":          {parsertest.Lines(a, b[35:]+c), "ac", []parsers.Reading{parsers.Damaged}},
		"cut first line":     {parsertest.Lines(a[:20], b), "b", nil},
		"too deep":           {parsertest.Lines(a, `{"id":"x","a":`+strings.Repeat("[", 2000)+b), "ab", []parsers.Reading{parsers.TooDeep}},
		"unknown record":     {parsertest.Lines(a, `{"new":1}`, b), "ab", []parsers.Reading{parsers.Foreign}},
		"another format":     {parsertest.Lines(a, `{"other":"o"}`, "entry: e"), "aoe", nil},
		"indented":           {"{\r\n  \"id\": \"a\",\r\n  \"x\": {\r\n  }\r\n}{\n\t\"id\": \"b\"\n}", "ab", nil},
		"indented and cut":   {parsertest.Lines(a, "{", `  "id": "x",`, "{", `  "id": "b"`, "}", "{", `  "id": "y"`), "ab", []parsers.Reading{parsers.Damaged, parsers.Damaged}},
		"quoted in text":     {parsertest.Lines("{", "noise", "entry: e", a, "{", `  "id": "x"`, "}", "entry: f"), "ef", nil},
		"streams apart":      {parsertest.Lines(stamp+"stdout F "+a, stamp+"stderr F entry: e", stamp+"stderr F "+b, stamp+"stdout F "+c), "aec", nil},
		"with stderr":        {parsertest.Lines(stamp+`stdout F {"both":"a"}`, stamp+"stderr F both: w", stamp+"stderr F "+b, stamp+"stdout F both: m"), "awm", nil},
	} {
		t.Run(name, func(t *testing.T) {
			got := parsertest.Decode(t, agents, "log", []byte(test.log))
			if namesOf(got) != test.want || !slices.Equal(got.Skipped, test.skipped) {
				t.Errorf("got %q, skipping %v; want %q, skipping %v", namesOf(got), got.Skipped, test.want, test.skipped)
			}
			parsertest.Check(t, agents, "log", []byte(test.log), "quoted")
		})
	}
}

func TestARecordSurvivesACutAtAnyByteOfTheOneBefore(t *testing.T) {
	cut := record("x")
	for at := 1; at < len(cut); at++ {
		got := parsertest.Decode(t, agents, "log", []byte(parsertest.Lines(record("a"), cut[:at]+record("b"), record("c"))))
		if namesOf(got) != "abc" || !slices.Contains(got.Skipped, parsers.Damaged) {
			t.Errorf("after %q: got %q, skipping %v", cut[:at], namesOf(got), got.Skipped)
		}
	}
}

type nameSink struct{ names string }

func (s *nameSink) Fact(_ *parsers.Agent, f *fact.Fact) { s.names += f.Name }
func (s *nameSink) Skipped(reason parsers.Reading)      { s.names += fmt.Sprintf("(%v)", reason) }

func TestTailReadsOnlyWhatCannotGrow(t *testing.T) {
	for _, c := range []struct{ lines, tail, want string }{
		{"", record("a"), "a"},
		{"", `{"id":"a","x":{}`, ""},
		{"{\n \"id\": \"a\"", "}", "a"},
		{"{\n \"x\": {", " }", ""},
		{"entry: e", `{"id":"a"}`, "e"},
		{"entry: e", "entry: half", "e"},
	} {
		sink := &nameSink{}
		decoder := parsers.NewDecoder(agents, "log", sink)
		for line := range strings.SplitSeq(c.lines, "\n") {
			decoder.Line(parsers.Line{Text: line})
		}
		if isRead := decoder.Tail(parsers.Line{Text: c.tail}); sink.names != c.want || isRead != (c.want == "a") {
			t.Errorf("%q then %q: got %q, read %v", c.lines, c.tail, sink.names, isRead)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add([]byte(record("x")[:30]))
	f.Add([]byte("{\n  \"id\": [\n}{\n\x00"))
	f.Fuzz(func(t *testing.T, damage []byte) {
		if strings.Contains(string(damage), "entry: ") || strings.Contains(string(damage), "both") {
			return
		}
		log := record("a") + "\n" + string(damage) + "\n" + record("z") + "\n"
		if got := namesOf(parsertest.Decode(t, agents, "log", []byte(log))); !strings.HasPrefix(got, "a") || !strings.HasSuffix(got, "z") {
			t.Errorf("got %q", got)
		}
	})
}
