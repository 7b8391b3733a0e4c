package parsers

import (
	"path"
	"regexp"
	"slices"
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

// Project is the last element of a working folder, on any system. It borrows from cwd.
func Project(cwd string) string {
	if cwd == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(cwd, `\`, "/"))
}

// HasUUIDShape reports whether the name of a file or folder could be a session's id.
func HasUUIDShape(name string) bool {
	return len(name) == len("00000000-0000-0000-0000-000000000000") && strings.Count(name, "-") == 4
}

// AppendBounded drops the oldest item of a full list, so that a parser's state stays small.
func AppendBounded[T any](list []T, item T, limit int) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, item)
}
