package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// isUnsafe covers what can move the cursor, start an escape sequence, break a line or reorder one.
func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Clean spells out control and direction characters, as in \x1b, and replaces bytes that are not UTF-8.
func Clean(text string) string {
	if isPrintableASCII(text) || utf8.ValidString(text) && !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var clean strings.Builder
	for _, r := range text {
		if isUnsafe(r) {
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			clean.WriteRune(r)
		}
	}
	return clean.String()
}

// CleanJSON escapes the unsafe characters that JSON allows in a string. The meaning stays the same.
func CleanJSON(encoded []byte) []byte {
	if !slices.ContainsFunc(encoded, func(b byte) bool { return b > '~' }) {
		return encoded
	}
	clean := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && isUnsafe(r) {
			clean = fmt.Appendf(clean, `\u%04x`, r)
		} else {
			clean = utf8.AppendRune(clean, r)
		}
	}
	return clean
}

// JSONWriter applies CleanJSON to what is written, which must be whole values.
type JSONWriter struct{ io.Writer }

func (w JSONWriter) Write(p []byte) (int, error) {
	if _, err := w.Writer.Write(CleanJSON(p)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// WriteJSON writes an indented value that is safe to show.
func WriteJSON(w io.Writer, value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = w.Write(append(CleanJSON(encoded), '\n'))
	}
	return err
}

func columns(text string) int {
	if isPrintableASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(Clean(text))
}

// Width is the columns that the text takes.
func (t Text) Width() int {
	width := 0
	for _, span := range t {
		width += columns(span.Text)
	}
	return width
}

// Cut shortens the text to a width, and marks the cut.
func (t Text) Cut(width int) Text {
	if t.Width() <= width {
		return t
	}
	var cut Text
	room := width - 1
	for _, span := range t {
		if w := columns(span.Text); w <= room {
			cut, room = append(cut, span), room-w
			continue
		} else if span.IsExtra {
			return cut
		}
		text, end := Clean(span.Text), 0
		for clusters := uniseg.NewGraphemes(text); clusters.Next() && clusters.Width() <= room; room -= clusters.Width() {
			_, end = clusters.Positions()
		}
		return append(cut, Span{Style: span.Style, Text: strings.TrimRight(text[:end], " ") + "…"})
	}
	return cut
}

// Pad fills the text up to a width with spaces after it.
func (t Text) Pad(width int) Text { return Join(t, spaces(width-t.Width())) }

// PadLeft fills the text up to a width with spaces before it.
func (t Text) PadLeft(width int) Text { return Join(spaces(width-t.Width()), t) }

func spaces(n int) Text { return Plain.Of(strings.Repeat(" ", max(n, 0))) }
