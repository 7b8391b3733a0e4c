package codex

import (
	"strconv"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// logLine is `<time> <level> [spans: ]<target>: <message>`. It borrows the record's memory.
type logLine struct {
	at fact.Time
	// target is empty in a line from one of Codex's libraries.
	spans, target, message string
}

func isTextLog(r *parsers.Record) bool {
	// A terminal dims the time.
	if !opensWithDate(strings.TrimPrefix(r.Text, "\x1b[2m")) {
		return false
	}
	return splitLine(parsers.Plain(r.Text)).target != ""
}

func opensWithDate(text string) bool { return len(text) > 20 && text[4] == '-' && text[10] == 'T' }

// splitLine gives the zero value for any other text.
func splitLine(text string) logLine {
	if !opensWithDate(text) {
		return logLine{}
	}
	stamp, rest, _ := strings.Cut(text, " ")
	level, rest, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	if level != "INFO" && level != "WARN" && level != "ERROR" && level != "DEBUG" && level != "TRACE" {
		return logLine{}
	}
	line := logLine{at: fact.ParseTime(stamp)}
	if !strings.HasPrefix(rest, "codex_") {
		end := strings.Index(rest, ": codex_")
		if end < 0 {
			return line
		}
		line.spans, rest = rest[:end], rest[end+len(": "):]
	}
	if target, message, _ := strings.Cut(rest, " "); line.at != 0 && strings.HasSuffix(target, ":") {
		line.target, line.message = target[:len(target)-1], message
	}
	return line
}

// thread is the innermost thread that the spans name.
func (l *logLine) thread() string {
	if id := lastField(l.spans, "thread.id="); id != "" {
		return id
	}
	return lastField(l.spans, "thread_id=")
}

// event is a line of the telemetry that Codex also logs.
type event struct {
	name string
	// fields are the event's own, and common those that every event has. Either opens with a space.
	fields, common string
	// commonLeads is the order of 0.98, where nothing follows the content.
	commonLeads bool
}

const timestampKey = " event.timestamp="

// event gives the zero value for any other line, and for the twins under codex_otel.trace_safe.
func (l *logLine) event() event {
	rest, isEvent := strings.CutPrefix(l.message, `event.name="`)
	if !isEvent || !strings.HasPrefix(l.target, "codex_otel") || l.target == "codex_otel.trace_safe" {
		return event{}
	}
	name, rest, _ := strings.Cut(rest, `"`)
	switch i := strings.LastIndex(rest, timestampKey); {
	case strings.HasPrefix(rest, timestampKey):
		return event{name, rest, rest, true}
	case i >= 0:
		return event{name, rest[:i], rest[i:], false}
	default:
		return event{name: name, fields: rest}
	}
}

// field is the first value of a key, for values without spaces.
func field(text, key string) string {
	_, rest, _ := strings.Cut(text, key)
	return leadingValue(rest)
}

func lastField(text, key string) string {
	i := strings.LastIndex(text, key)
	if i < 0 {
		return ""
	}
	return leadingValue(text[i+len(key):])
}

func leadingValue(text string) string {
	for i := range len(text) {
		if text[i] == ' ' || text[i] == '}' {
			text = text[:i]
			break
		}
	}
	return strings.Trim(text, `"`)
}

func count(text, key string) fact.Number {
	n, err := strconv.ParseUint(field(text, key), 10, 40)
	if err != nil {
		return fact.Number{}
	}
	return fact.Some(int64(n))
}

// cutError parts an event's fields from its error message, which is quoted or runs to their end.
func cutError(fields string) (before, message string, found bool) {
	before, message, found = strings.Cut(fields, " error.message=")
	if quoted, err := strconv.QuotedPrefix(message); err == nil {
		message, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	}
	return before, message, found
}
