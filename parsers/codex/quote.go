package codex

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// quote is an event whose content runs over several lines. Codex pastes prompts and tool
// output in raw, so those lines can be exact copies of its own.
type quote struct {
	// Opened is the time of the event's first line.
	Opened fact.Time `json:",omitzero"`
	// IsEndless means that nothing marks its end, as in 0.98.
	IsEndless bool `json:",omitzero"`
	// InHeader means that the lines still describe a command, and are not yet its output.
	InHeader bool `json:",omitzero"`
	// Tool is the call that the event tells of. It lacks its thread, which comes last.
	Tool fact.Fact `json:",omitzero"`
}

// eventSpan is how far an event's own timestamp may lie from that of its first line.
const eventSpan fact.Millis = 50

// isClosedBy reports whether text holds the common fields of the quoting event.
func (q *quote) isClosedBy(text string) bool {
	at := fact.ParseTime(lastField(text, timestampKey))
	return at >= q.Opened.Add(-eventSpan) && at <= q.Opened.Add(eventSpan)
}

// open reads the first line of an event with content.
func (q *quote) open(r *parsers.Record, e *event, at fact.Time, tool fact.Fact, out *parsers.Output) {
	*q = quote{Opened: at, InHeader: true, Tool: tool}
	if _, output, found := strings.Cut(e.fields, " output="); found {
		q.header(output)
	}
	if e.commonLeads || q.isClosedBy(e.common) {
		q.close(r, e.common, out)
	}
	if e.commonLeads {
		*q = quote{Opened: at, IsEndless: true}
	}
}

func (q *quote) header(line string) {
	if q.InHeader = q.InHeader && line != endsHeader; q.InHeader && isFailedExit(line) {
		q.Tool.Outcome = fact.Failure
	}
}

func (q *quote) close(r *parsers.Record, common string, out *parsers.Output) {
	if q.Tool.Session = r.Keep(field(common, threadKey)); q.Tool.Kind != 0 && q.Tool.Session != "" {
		out.Emit(&q.Tool)
	}
	*q = quote{}
}

// swallows reports whether a line belongs to the open quote.
func (q *quote) swallows(r *parsers.Record, text string, line *logLine, out *parsers.Output) bool {
	if q.Opened == 0 {
		return false
	}
	if q.isOutlivedBy(line) {
		*q = quote{}
		return false
	}
	// A quoted event that is as recent as the quote has a timestamp of its own.
	isQuotedEvent := strings.HasPrefix(line.message, "event.name=") && strings.Count(text, timestampKey) == 1
	if !q.IsEndless && !isQuotedEvent && q.isClosedBy(text) {
		q.close(r, text[strings.LastIndex(text, timestampKey):], out)
	} else {
		q.header(text)
	}
	return true
}

// isOutlivedBy reports whether a line is too recent to be quoted. So a quote ends even if its last line was lost.
func (q *quote) isOutlivedBy(line *logLine) bool {
	if q.IsEndless {
		return line.at >= q.Opened
	}
	// A date far ahead is more likely an example in some file, unless a new process wrote it.
	return line.at > q.Opened.Add(eventSpan) && (line.at < q.Opened.Add(fact.Hour) || line.event().name == threadStarts)
}
