// Package terminal takes text, some of it from logs, and gives lines that fit a screen and cannot control it.
// It asks the terminal nothing but its size.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// Screen is a place to print. It remembers the first error, so that callers check once.
type Screen struct {
	// Width is in columns, and 0 where lines may have any length.
	Width int
	Color bool
	// IsTerminal says that a person is watching.
	IsTerminal bool

	out io.Writer
	err error
}

// New looks at where out leads, and at COLUMNS, NO_COLOR, CLICOLOR_FORCE and TERM.
func New(out io.Writer, getenv func(string) string) *Screen {
	s := &Screen{out: out}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		s.IsTerminal = true
		s.Width, _, _ = term.GetSize(int(f.Fd())) // An unknown width stays 0.
	}
	if columns, err := strconv.Atoi(getenv("COLUMNS")); err == nil && columns > 0 && s.Width == 0 {
		s.Width = columns
	}
	isForced := getenv("CLICOLOR_FORCE") != "" && getenv("CLICOLOR_FORCE") != "0"
	s.Color = getenv("NO_COLOR") == "" && (isForced || s.IsTerminal && getenv("TERM") != "dumb")
	return s
}

// Write passes bytes on as they are.
func (s *Screen) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.out.Write(p)
	}
	return n, s.err
}

// Err is the first error in writing.
func (s *Screen) Err() error { return s.err }

// Span is text in one style. The screen cleans it.
type Span struct {
	Style Style
	Text  string
	// IsExtra spans are left out whole where they do not fit.
	IsExtra bool
}

// Text is a run of spans: a line, or a cell of a table.
type Text []Span

// Style is the parameter of an SGR sequence. The basic colours follow the user's theme.
type Style string

// The styles in use.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Dim     Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Blue    Style = "34"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Of gives text this style.
func (s Style) Of(text string) Text { return Text{{Style: s, Text: text}} }

// Sprintf is Of with formatting.
func (s Style) Sprintf(format string, args ...any) Text { return s.Of(fmt.Sprintf(format, args...)) }

// Join puts texts one after another.
func Join(texts ...Text) Text {
	var joined Text
	for _, text := range texts {
		joined = append(joined, text...)
	}
	return joined
}

// Line prints one line, cut to the screen.
func (s *Screen) Line(texts ...Text) {
	line := Join(texts...)
	if s.Width > 0 {
		line = line.Cut(s.Width)
	}
	s.Whole(line)
}

// Whole prints one line at any length, for a path or command that must be copied.
func (s *Screen) Whole(line Text) {
	_, _ = s.Write(s.appendLine(nil, line)) // The screen keeps the error.
}

// Heading opens a section.
func (s *Screen) Heading(title, note string) {
	s.Line()
	s.Line(Bold.Of(title), Text{{Style: Dim, Text: note, IsExtra: true}})
}

// Paragraph prints words wrapped to the screen, with every line after the first indented as far as lead.
func (s *Screen) Paragraph(lead Text, style Style, words string) {
	indent := lead.Width()
	for _, line := range wrap(Clean(words), s.Width-indent) {
		s.Whole(Join(lead, style.Of(line)))
		lead = Plain.Of(strings.Repeat(" ", indent))
	}
}

// wrap never breaks a word, so that paths and ids can be copied.
func wrap(words string, width int) []string {
	if width <= 0 {
		return []string{words}
	}
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(words) {
		switch {
		case line == "":
			line = word
		case columns(line)+1+columns(word) > width:
			lines, line = append(lines, line), word
		default:
			line += " " + word
		}
	}
	return append(lines, line)
}

func (s *Screen) appendLine(b []byte, line Text) []byte {
	start := len(b)
	for _, span := range line {
		if s.Color && span.Style != Plain && span.Text != "" {
			b = append(append(append(b, "\x1b["...), span.Style...), 'm')
			b = append(append(b, Clean(span.Text)...), "\x1b[0m"...)
		} else {
			b = append(b, Clean(span.Text)...)
		}
	}
	for len(b) > start && b[len(b)-1] == ' ' {
		b = b[:len(b)-1]
	}
	return append(b, '\n')
}
