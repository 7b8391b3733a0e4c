package jsonview_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

func scan(t *testing.T, text string) jsonview.Value {
	t.Helper()
	record, rest, err := new(jsonview.Document).Scan(text)
	if err != nil || rest != "" {
		t.Fatalf("Scan(%.80q): rest %.20q, error %v", text, rest, err)
	}
	return record
}

const sample = `"a.b": "x\"\\", "n": 12.6, "neg": -1, "big": 1e300, "t": "2027-01-02T18:00:00.5+01:00", "ms": 1798911661319,
	"null": null, "yes": true, "no": false, "deep": {"list": [{"id": "\u00e9"}, 2, []], "empty": {}}}`

func TestFieldsReadTheSameWithAndWithoutAnIndex(t *testing.T) {
	for name, text := range map[string]string{
		"indexed":   "{" + sample,
		"too large": `{"filler": [` + strings.Repeat("0,", 1<<17) + "0], " + sample,
	} {
		t.Run(name, func(t *testing.T) {
			v := scan(t, text)
			items := 0
			for range v.Get("deep", "list").Items() {
				items++
			}
			for i, c := range []struct{ got, want any }{
				{v.Get("a.b").Text(), `x"\`},
				{v.Get("a.b").Peek(), `x\"\\`},
				{v.Get("n").Count(), fact.Some(13)},
				{v.Get("neg").Count(), fact.Number{}},
				{v.Get("big").Count(), fact.Number{}},
				{v.Get("a.b").Count(), fact.Number{}},
				{v.Get("t").Time().String(), "2027-01-02T17:00:00.500Z"},
				{v.Get("ms").Time(), fact.Time(1798911661319)},
				{v.Get("null").Exists(), false},
				{v.Get("missing", "further").Exists(), false},
				{v.Get("id").Exists(), false},
				{v.Get("yes").IsTrue(), true},
				{v.Get("no").IsFalse(), true},
				{v.Get("deep", "list").First().Get("id").Name(), "é"},
				{v.Path("deep.list.1").Int(), 2},
				{items, 3},
			} {
				if c.got != c.want {
					t.Errorf("check %d: got %v, want %v", i, c.got, c.want)
				}
			}
		})
	}
}

func TestEveryCutIsDamage(t *testing.T) {
	text := "{" + sample
	for cut := range len(text) {
		if _, _, err := new(jsonview.Document).Scan(text[:cut]); !errors.Is(err, jsonview.ErrDamaged) {
			t.Errorf("Scan(%q) = %v", text[:cut], err)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	scan(t, nested(jsonview.MaxDepth))
	for _, text := range []string{nested(jsonview.MaxDepth + 1), `{"a":` + strings.Repeat("[", 8<<20)} {
		if _, _, err := new(jsonview.Document).Scan(text); !errors.Is(err, jsonview.ErrTooDeep) {
			t.Errorf("got %v, want ErrTooDeep", err)
		}
	}
}

func TestNamesAreBoundedAndValid(t *testing.T) {
	name := scan(t, `{"id":"`+"\xff"+strings.Repeat("é", 1000)+`"}`).Get("id").Name()
	if len(name) > 270 || !utf8.ValidString(name) {
		t.Errorf("got %d bytes, valid %v", len(name), utf8.ValidString(name))
	}
}

// FuzzScan holds the scanner against encoding/json.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{"{" + sample, `{}`, `{"a":[]}{"b":1}`, `{"a":"cut{"b":1}`, `{"a":[1,]}`, `{"a":{"b":{}},"c":"\\"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		record, rest, err := new(jsonview.Document).Scan(text)
		begin := new(jsonview.Document).LastObjects(text)
		var want map[string]json.RawMessage
		if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &want) != nil || errors.Is(err, jsonview.ErrTooDeep) {
			return
		}
		if err != nil || strings.TrimSpace(rest) != "" || begin != 0 {
			t.Fatalf("valid JSON gave error %v, rest %q, last objects at %d", err, rest, begin)
		}
		for key, raw := range want {
			isPlain := strings.Count(text, `"`+key+`"`) == 1 && !strings.Contains(text, `\`) && utf8.ValidString(text)
			if got := record.Get(key).Raw(); isPlain && !reflect.DeepEqual(got, string(raw)) {
				t.Errorf("%q is %q, want %q", key, got, raw)
			}
		}
	})
}

func BenchmarkScan(b *testing.B) {
	for name, text := range map[string]string{
		"fields": "{" + strings.Repeat(`"some_key":"a short value","count":12345,`, 15) + `"last":null}`,
		"prose":  `{"text":"` + strings.Repeat(`Some words in a line of output.\n`, 3000) + `"}`,
		"code":   `{"text":"` + strings.Repeat(`\tfmt.Println(\"hello\", name)\n`, 3000) + `"}`,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			var doc jsonview.Document
			for b.Loop() {
				if _, _, err := doc.Scan(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAStringEndsAtItsOwnQuoteHoweverManyAreEscaped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{`\"`, `\"`, `\"`, `\\`, `a`, `#`, `]`, `é`, `\n`, `some words`}
	for range 3000 {
		var text string
		for range random.IntN(200) {
			text += pieces[random.IntN(len(pieces))]
		}
		record, rest, err := new(jsonview.Document).Scan(`{"` + text + `":"` + text + `","last":"` + text + `"}`)
		if err != nil || rest != "" || record.Get(text).Peek() != text || record.Get("last").Peek() != text {
			t.Fatalf("%s gave the error %v and the rest %q", text, err, rest)
		}
	}
}
