package tap

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"llmtail/internal/intake"
	"llmtail/internal/source/framing"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// view passes raw lines through the framing and the decoder, and prints what comes out. It is the decoder's Sink.
type view struct {
	screen  *terminal.Screen
	framer  framing.Framer
	decoder *parsers.Decoder

	// number is the current line's, and first that of the line on which its record began.
	number, first int
	// isContinued says that the next raw line is the rest of the current one.
	isContinued bool
	// remarks is what the current record has given.
	remarks []remark
	// formats is how many have been announced, and session the last one shown.
	formats int
	session string

	lines, facts int
	skipped      [parsers.ReadingCount]int64
}

type remark struct {
	style         terminal.Style
	title, detail string
}

func newView(screen *terminal.Screen, agents []*parsers.Agent, path string) *view {
	v := &view{screen: screen}
	v.decoder = parsers.NewDecoder(agents, path, v)
	return v
}

var reasons = [parsers.ReadingCount]string{
	parsers.Foreign:     "not a record of this file's format",
	parsers.Copied:      "history that a fork repeats",
	parsers.Undated:     "undated: it needs a container runtime's timestamp",
	parsers.UnclearTime: "unclear time: it has no zone, or an unknown spelling",
	parsers.Incomplete:  "incomplete: a field that it needs is missing or unreadable",
	parsers.Damaged:     "damaged: a cut or malformed record",
	parsers.NULRun:      "a run of zero bytes, as a crash leaves",
	parsers.TooDeep:     "too deep: JSON nested beyond the limit",
	parsers.TooLarge:    "too large: a record beyond the limit",
}

// Skipped implements parsers.Sink.
func (v *view) Skipped(reason parsers.Reading) {
	v.skipped[reason]++
	style := terminal.Dim
	if reason.IsLoss() {
		style = terminal.Red
	}
	v.add(remark{style, "skipped", cmp.Or(reasons[reason], reason.String())})
}

// Fact implements parsers.Sink.
func (v *view) Fact(_ *parsers.Agent, f *fact.Fact) {
	// Presence sums up many lines, and belongs to none.
	if f.Kind != fact.Presence {
		v.facts++
		v.add(remark{terminal.Green, f.Kind.String(), describe(f, f.Session != v.session)})
		v.session = f.Session
	}
}

// Explain implements parsers.Explainer.
func (v *view) Explain(words string) {
	v.add(remark{terminal.Dim, "rule", words})
}

// add prints early for a line that holds very many records.
func (v *view) add(r remark) {
	const maxRemarks = 1 << 10
	if len(v.remarks) == maxRemarks {
		v.print()
	}
	v.remarks = append(v.remarks, r)
}

func (v *view) advance() {
	if !v.isContinued {
		v.number, v.lines = v.number+1, v.lines+1
	}
	v.first = cmp.Or(v.first, v.number)
}

// restart numbers a new file's lines. The parser goes on, as it does across any rotation.
func (v *view) restart() { v.number, v.first, v.isContinued = 0, 0, false }

func (v *view) line(raw []byte, isTooLarge bool) {
	if v.isContinued && !isTooLarge && len(bytes.TrimSpace(raw)) == 0 {
		v.isContinued = false
		return
	}
	v.advance()
	// The scanner ends a line at a run of NULs too.
	v.isContinued = bytes.HasSuffix(raw, []byte{0})
	line, outcome := parsers.Line{}, framing.TooLarge
	if !isTooLarge {
		line, outcome = v.framer.Add(bytes.TrimSuffix(raw, []byte("\r")), framing.Position{})
	}
	switch outcome {
	case framing.TooLarge:
		v.Skipped(parsers.TooLarge)
	case framing.Nothing:
		v.remarks = append(v.remarks, remark{terminal.Dim, "part", "of a longer line"})
	case framing.Whole:
		if v.decoder.Line(line); len(strings.TrimSpace(line.Text)) == 0 && !v.decoder.MidRecord() && len(v.remarks) == 0 {
			v.remarks = append(v.remarks, remark{terminal.Dim, "blank", ""})
		}
	}
	if len(v.remarks) > 0 || !v.decoder.MidRecord() {
		v.print()
	}
}

// unterminated reads a last line that has no line end yet, if it is plainly whole.
func (v *view) unterminated(raw []byte) bool {
	line, ok := v.framer.Peek(raw)
	if len(raw) == 0 || !ok || !v.decoder.Tail(line) {
		return false
	}
	v.advance()
	v.print()
	v.isContinued = true
	return true
}

func (v *view) finish(last []byte) {
	if len(last) > 0 {
		v.line(last, false)
	}
	for _, stream := range parsers.Streams {
		if line, ok := v.framer.Flush(stream); ok {
			v.decoder.Line(line)
		}
	}
	if v.decoder.Finish(); len(v.remarks) > 0 || v.first != 0 {
		v.print()
	}
}

func (v *view) print() {
	formats := v.decoder.Formats()
	for ; v.formats < len(formats); v.formats++ {
		f := formats[v.formats]
		v.remarks = append([]remark{{terminal.Bold, "format", f.Agent.Name + " " + f.Format.Name}}, v.remarks...)
	}
	switch {
	case len(v.remarks) > 0:
	case len(formats) == 0:
		v.remarks = append(v.remarks, remark{terminal.Yellow, "skipped", "no known format has a line like this"})
	default:
		v.remarks = append(v.remarks, remark{terminal.Dim, "read", "no new fact"})
	}
	label := strconv.Itoa(v.number)
	if v.first != 0 && v.first < v.number {
		label = strconv.Itoa(v.first) + "-" + label
	}
	for _, r := range v.remarks {
		style := terminal.Plain
		if r.style == terminal.Dim {
			style = terminal.Dim
		}
		v.screen.Paragraph(terminal.Join(terminal.Dim.Of(label+"  ").PadLeft(8), r.style.Of(r.title).Pad(9)), style, r.detail)
	}
	v.remarks, v.first = v.remarks[:0], 0
}

func (v *view) summary() string {
	words := terminal.Counted(v.lines, "line") + " gave " + terminal.Counted(v.facts, "fact")
	if losses := intake.Losses(v.skipped); losses != "" {
		words += "; skipped: " + losses
	}
	for _, f := range v.decoder.Formats() {
		if f.Yield.Drifted() {
			words += "; " + strings.TrimSpace(f.Agent.Name+" "+f.Yield.Version) + " shows answers but no finished attempt, so its format may have changed"
		}
	}
	return words
}
