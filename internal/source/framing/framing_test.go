package framing_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	t1 = "2027-01-02T03:04:05.111999999Z"
	t2 = "2027-01-02T03:04:06.222000000Z"
)

func describe(line parsers.Line) string {
	text := strings.Clone(line.Text)
	if len(text) > 1000 {
		text = fmt.Sprint(len(text), " bytes")
	}
	if line.Stamp == 0 {
		return text
	}
	return fmt.Sprintf("%s %d %s", line.Stamp.UTC().Format("05.000"), line.Stream, text)
}

func eachLine(src io.Reader, visit func(parsers.Line)) {
	var framer framing.Framer
	add := func(raw []byte, tooLarge bool) {
		if line, outcome := framer.Add(raw, framing.Position{}); tooLarge || outcome == framing.TooLarge {
			visit(parsers.Line{Text: "(too large)"})
		} else if outcome == framing.Whole {
			visit(line)
		}
	}
	s := framing.NewScanner(src, framing.Cursor{})
	defer s.Close()
	for s.Scan() {
		add(s.Bytes(), s.TooLarge())
	}
	if len(s.Tail()) > 0 {
		add(s.Tail(), false)
	}
	for _, stream := range []parsers.Stream{parsers.Stdout, parsers.Stderr} {
		if line, ok := framer.Flush(stream); ok {
			visit(line)
		}
	}
}

func linesOf(src io.Reader) (lines []string) {
	eachLine(src, func(line parsers.Line) { lines = append(lines, describe(line)) })
	return lines
}

func docker(log, stream, at string) string {
	return fmt.Sprintf(`{"log":"%s","stream":"%s","time":"%s"}`+"\n", log, stream, at)
}

var cases = map[string]struct {
	input string
	want  []string
}{
	"plain":         {"\uFEFFa\r\n\nb", []string{"a", "", "b"}},
	"holes":         {"\x00\x00a\x00\x00\x00b\n\x00\n", []string{"\x00", "a\x00", "b", "\x00", ""}},
	"CRI":           {t1 + " stdout F a b\n" + t2 + " stderr F:x:y c\n" + t2 + " stdout F \n" + t2 + " stdout F\n", []string{"05.111 0 a b", "06.222 1 c", "06.222 0 ", "06.222 0 "}},
	"CRI streams":   {t1 + " stdout P a\n" + t2 + " stderr F x\n" + t2 + " stdout F b\n", []string{"06.222 1 x", "05.111 0 ab"}},
	"CRI last P":    {t1 + " stderr P a\n" + t2 + " stderr P b\n", []string{"05.111 1 ab"}},
	"CRI and hole":  {"\x00\x00" + t1 + " stdout F a\n", []string{"\x00", "05.111 0 a"}},
	"CRI not twice": {t1 + " stdout F " + t2 + " stdout F a\n", []string{"05.111 0 " + t2 + " stdout F a"}},
	"Docker": {
		docker(`{\"a\":\"\u003c\\n`, "stdout", t1) + docker(`x\r\n`, "stderr", t2) + docker(`\ud83d\ude00\"}\\\n`, "stdout", t2),
		[]string{"06.222 1 x", `05.111 0 {"a":"<\n😀"}\`},
	},
	"Docker attributes": {`{"log":"a\n","stream":"stderr","attrs":{"a":"b","stream":"stdout","time":"x"},"time":"` + t1 + `"}`, []string{"05.111 1 a"}},
	"Docker, rewritten by a script": {
		`{"log": "a\"", "stream": "stderr", "time": "` + t1 + `"}` + "\n" + `{ "time":"` + t2 + `","stream":"stderr","log":"\u00e9\n" }`,
		[]string{`05.111 1 a"é`},
	},
	"not Docker":      {`{"log":"a\n","level":"info"}`, []string{`{"log":"a\n","level":"info"}`}},
	"kubectl":         {t1 + " {}\n" + t2 + " stdout is closed\n" + t2 + " \n", []string{"05.111 0 {}", "06.222 0 stdout is closed", "06.222 0 "}},
	"kubectl trimmed": {"2027-01-02T03:04:05.5Z {\n2027-01-02T03:04:06Z   \"a\": 1\n", []string{"05.500 0 {", "06.000 0   \"a\": 1"}},
	"own stamps": {
		"2027-01-02T03:04:05.678Z [DEBUG] x\n2027-01-02T03:04:05.678901Z  INFO x\n",
		[]string{"2027-01-02T03:04:05.678Z [DEBUG] x", "2027-01-02T03:04:05.678901Z  INFO x"},
	},
	"own stamps in kubectl's": {
		t1 + " 2027-01-02T03:04:05.678Z [DEBUG] x\n2027-01-02T03:04:06.2Z 2027-01-02T03:04:05.678901Z  INFO x\n",
		[]string{"05.111 0 2027-01-02T03:04:05.678Z [DEBUG] x", "06.200 0 2027-01-02T03:04:05.678901Z  INFO x"},
	},
	"impossible time": {"2027-13-02T03:04:05Z stdout F a", []string{"2027-13-02T03:04:05Z stdout F a"}},
}

func TestLines(t *testing.T) {
	for name, c := range cases {
		for _, src := range []io.Reader{strings.NewReader(c.input), iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(c.input)))} {
			if got := linesOf(src); !slices.Equal(got, c.want) {
				t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
			}
		}
	}
}

// repeat yields text again and again without holding it all.
type repeat struct {
	block string
	at    int
}

func repeated(text string, times int) io.Reader {
	return io.LimitReader(&repeat{block: strings.Repeat(text, 1+4096/len(text))}, int64(len(text)*times))
}

func (r *repeat) Read(p []byte) (int, error) {
	n := copy(p, r.block[r.at:])
	r.at = (r.at + n) % len(r.block)
	return n, nil
}

func TestRecordLimit(t *testing.T) {
	const limit, piece = parsers.MaxRecordBytes, 16 << 10
	text := strings.NewReader
	fragment := t1 + " stdout P " + strings.Repeat("x", piece) + "\n"
	for name, c := range map[string]struct {
		parts []io.Reader
		want  string
	}{
		"at the limit":     {[]io.Reader{repeated("x", limit), text("\r\nb")}, fmt.Sprint(limit, " bytes|b")},
		"one byte over":    {[]io.Reader{repeated("x", limit+1), text("\nb")}, "(too large)|b"},
		"far over":         {[]io.Reader{text("a\n"), repeated("x", limit+1<<20), text("\nb")}, "a|(too large)|b"},
		"over, to the end": {[]io.Reader{repeated("x", limit+1<<20)}, "(too large)"},
		"over, to a hole":  {[]io.Reader{repeated("x", limit+1<<20), text("\x00\x00b")}, "(too large)|b"},
		"a large hole":     {[]io.Reader{text("a"), repeated("\x00", limit+1<<20), text("b")}, "a\x00|b"},
		"joined":           {[]io.Reader{repeated(fragment, limit/piece)}, fmt.Sprint("05.111 0 ", limit, " bytes")},
		"joined and over":  {[]io.Reader{repeated(fragment, limit/piece+100), text(t2 + " stdout F end\n" + t2 + " stdout F b")}, "(too large)|06.222 0 b"},
	} {
		if got := strings.Join(linesOf(io.MultiReader(c.parts...)), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCursors(t *testing.T) {
	failure := errors.New("disk")
	s := framing.NewScanner(io.MultiReader(strings.NewReader("rest\nab\r\n\x00\x00c\nta"), iotest.ErrReader(failure)), framing.Cursor{Offset: 100, InLargeLine: true})
	defer s.Close()
	var got []string
	for s.Scan() {
		got = append(got, fmt.Sprintf("%d-%d %q", s.Start(), s.Cursor().Offset, s.Bytes()))
	}
	if want := []string{`105-109 "ab"`, `109-111 "\x00"`, `111-113 "c"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if string(s.Tail()) != "ta" || s.Cursor() != (framing.Cursor{Offset: 113}) || !errors.Is(s.Err(), failure) {
		t.Errorf("ended with %q at %v: %v", s.Tail(), s.Cursor(), s.Err())
	}
}

func TestPeekRefusesARuntimesFrame(t *testing.T) {
	var framer framing.Framer
	for raw, want := range map[string]bool{"{}": true, t1 + " {}": true, t1 + " stdout F {}": false} {
		if line, ok := framer.Peek([]byte(raw)); ok != want || line.Text != "{}" {
			t.Errorf("%q gave %q, %v", raw, line.Text, ok)
		}
	}
}

// containerLog cuts random lines of two streams into interleaved fragments.
func containerLog(random *rand.Rand, isDocker bool) (raw []string, want []parsers.Line) {
	now := time.Date(2027, 12, 31, 23, 59, 0, 0, time.FixedZone("", (random.IntN(49)-24)*1800))
	var open [2]parsers.Line
	for len(want) < 50 || open[0].Stamp != 0 || open[1].Stamp != 0 {
		now = now.Add(time.Duration(random.Int64N(3e9)).Truncate(time.Duration(1 + random.IntN(2)*(1e8-1))))
		stream, isLast, piece := parsers.Stream(random.IntN(2)), random.IntN(2) == 0, ""
		for range random.IntN(6) {
			piece += []string{"a", " ", `\`, "n", `"`, "é", "😀", "<", "\t", `","stream":"stderr`}[random.IntN(10)]
		}
		line := &open[stream]
		line.Text, line.Stream, line.Stamp = line.Text+piece, stream, fact.Earlier(line.Stamp, fact.TimeOf(now))
		name, tag, end := []string{"stdout", "stderr"}[stream], "P", ""
		if isLast {
			want, *line, tag, end = append(want, *line), parsers.Line{}, "F", "\n"
		}
		if escaped, _ := json.Marshal(piece + end); isDocker {
			raw = append(raw, strings.TrimSpace(docker(string(escaped[1:len(escaped)-1]), name, now.Format(time.RFC3339Nano))))
		} else {
			raw = append(raw, strings.Join([]string{now.Format(time.RFC3339Nano), name, tag, piece}, " "))
		}
	}
	return raw, want
}

func TestFragmentsAreJoinedAcrossRestarts(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		raw, want := containerLog(random, seed%2 == 0)
		framer := &framing.Framer{}
		for i := range raw {
			if random.IntN(4) == 0 {
				framer = restart(framer, raw[:i])
			}
			line, outcome := framer.Add([]byte(raw[i]), framing.Position{Offset: int64(i)})
			if outcome != framing.Whole {
				continue
			}
			if line.Stamp != want[0].Stamp || describe(line) != describe(want[0]) {
				t.Fatalf("seed %d: %s gave %q at %v, want %q at %v", seed, raw[i], line.Text, line.Stamp, want[0].Text, want[0].Stamp)
			}
			want = want[1:]
		}
		if len(want) > 0 {
			t.Fatalf("seed %d: %d lines are missing", seed, len(want))
		}
	}
}

// restart rebuilds a Framer from its positions alone.
func restart(old *framing.Framer, read []string) *framing.Framer {
	from := len(read)
	for _, stream := range []parsers.Stream{parsers.Stdout, parsers.Stderr} {
		if at, ok := old.Pending(stream); ok {
			from = min(from, int(at.Offset))
		}
	}
	framer := &framing.Framer{}
	for i := from; i < len(read); i++ {
		framer.Add([]byte(read[i]), framing.Position{Offset: int64(i)})
	}
	return framer
}

func FuzzLinesDoNotDependOnReads(f *testing.F) {
	for _, c := range cases {
		f.Add(c.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		framing.IsBinary([]byte(input))
		whole, bytewise := linesOf(strings.NewReader(input)), linesOf(iotest.OneByteReader(strings.NewReader(input)))
		if !slices.Equal(whole, bytewise) {
			t.Errorf("got %q at once and %q byte by byte", whole, bytewise)
		}
	})
}

func FuzzDockerAgreesWithJSON(f *testing.F) {
	f.Add(`a\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00\ud83dx`)
	f.Fuzz(func(t *testing.T, escaped string) {
		var want string
		if json.Unmarshal([]byte(`"`+escaped+`."`), &want) != nil || escaped != strings.ToValidUTF8(escaped, "") {
			t.Skip()
		}
		var framer framing.Framer
		if line, _ := framer.Add([]byte(strings.TrimSpace(docker(escaped+`.\n`, "stdout", t1))), framing.Position{}); line.Text != want {
			t.Errorf("got %q, want %q", line.Text, want)
		}
	})
}

func BenchmarkLines(b *testing.B) {
	text := strings.Repeat(`GET /index.html 200 `, 10)
	for name, line := range map[string]string{
		"plain":  `{"a":"` + text + `"}` + "\n",
		"text":   "2027-01-02T03:04:05.678Z [DEBUG] " + text[:100] + "\n",
		"CRI":    t1 + " stdout F " + text + "\n",
		"Docker": docker(text+`\"x\"\n`, "stdout", t1),
	} {
		b.Run(name, func(b *testing.B) {
			input := strings.Repeat(line, 20_000)
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				eachLine(strings.NewReader(input), func(parsers.Line) {})
			}
		})
	}
}
