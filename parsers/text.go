package parsers

import (
	"regexp"
	"strings"
)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// Plain removes the colours that a log has on a terminal.
func Plain(text string) string {
	if strings.IndexByte(text, '\x1b') < 0 {
		return text
	}
	return colour.ReplaceAllString(text, "")
}
