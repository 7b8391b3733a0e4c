package framing

import (
	"bytes"

	"llmtail/parsers/fact"
)

// HeadBytes is how much of a file IsBinary wants to see.
const HeadBytes = 32 << 10

// IsBinary reports whether a file that opens with head is no log at all, such as an image or a
// database. A log with holes or a stretch of garbage still is one.
func IsBinary(head []byte) bool {
	if opensRecord(head) {
		return false
	}
	controls := 0
	for i, c := range head {
		switch {
		case c >= ' ', c == '\t', c == '\r', c == '\x1b':
		case c == '\n' || c == 0:
			if opensRecord(head[i+1:]) {
				return false
			}
			if c == 0 && i > 0 && head[i-1] != 0 {
				controls++
			}
		default:
			controls++
		}
	}
	return controls > 16+len(head)/100
}

func opensRecord(text []byte) bool {
	return fact.HasTimeShape(text) || len(text) > 2 && bytes.HasPrefix(text, []byte(`{"`)) && 'a' <= text[2] && text[2] <= 'z'
}
