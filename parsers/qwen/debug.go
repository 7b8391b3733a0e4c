package qwen

import (
	"path"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	// A stamp may have any precision and zone.
	shortestStamp, longestStamp = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.000000000+00:00")

	// disorder is how far real entries may be out of order, and reaction how soon a warning follows its error.
	disorder = 2 * fact.Second
	reaction = 5 * fact.Second
	// maxQuotedLines ends the doubt about an error whose end was never seen.
	maxQuotedLines = 200
)

// debugLog reads the retry warnings of a session's debug file. It shows no success, so it makes no request.
type debugLog struct {
	// Warning is the latest one. While Within, the lines that follow still belong to it.
	Warning fact.Fact `json:",omitzero"`
	Within  bool      `json:",omitzero"`
	// Latest is the time of the last entry.
	Latest fact.Time `json:",omitzero"`
	// Quoting counts the lines that may still be the unescaped text of an error, which can imitate entries.
	Quoting int `json:",omitzero"`
	// AfterAPIError means that this text is the provider's, and Imitation is the time that it last claimed.
	AfterAPIError bool      `json:",omitzero"`
	Imitation     fact.Time `json:",omitzero"`

	// session comes from the file's path.
	path, session string
}

// entry is a line of the form "<time> [LEVEL] [TAG] [trace_id=… span_id=…] text". Tag and trace are optional.
type entry struct{ stamp, level, tag, text string }

func (e *entry) split(line string) (ok bool) {
	if len(line) <= shortestStamp || line[10] != 'T' {
		return false
	}
	space := strings.IndexByte(line[:min(len(line), longestStamp+1)], ' ')
	if space < shortestStamp {
		return false
	}
	e.stamp = line[:space]
	e.level, e.text = bracketed(line[space+1:])
	return e.level != ""
}

// splitTag takes the tag and the trace off the text. Few entries are worth it.
func (e *entry) splitTag() {
	if !strings.HasPrefix(e.text, "[trace_id=") {
		e.tag, e.text = bracketed(e.text)
	}
	if strings.HasPrefix(e.text, "[trace_id=") {
		_, e.text = bracketed(e.text)
	}
}

func bracketed(text string) (inside, rest string) {
	if strings.HasPrefix(text, "[") {
		if end := strings.IndexByte(text, ']'); end > 0 {
			return text[1:end], strings.TrimPrefix(text[end+1:], " ")
		}
	}
	return "", text
}

// isDebugEntry knows the tags that are Qwen Code's own, since other agents' entries have the same shape.
func isDebugEntry(r *parsers.Record) bool {
	var e entry
	ok := e.split(r.Text)
	e.splitTag()
	switch e.tag {
	case "RETRY", "MCP_RETRY", "QWEN_CODE_CHAT", "OPENAI_ERROR", "PRECONNECT", "MCP_HOT_RELOAD", "SKILL_MANAGER",
		"MEMORY_DISCOVERY", "NON_INTERACTIVE_CLI":
		return true
	}
	return ok && e.text == "Config initialization started"
}

// asSession is name if it has the shape of a session id.
func asSession(name string) string {
	if !parsers.HasUUIDShape(name) {
		return ""
	}
	return name
}

func (d *debugLog) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	var e entry
	ok := e.split(r.Text)
	var at fact.Time
	if ok {
		at = r.Time(e.stamp)
	}
	isTrouble := e.level == "WARN" || e.level == "ERROR"
	if isTrouble || d.Quoting > 0 {
		e.splitTag()
	}
	if at == 0 || d.imitates(&e, at) {
		return d.continuation(r.Text, out)
	}
	if d.path != r.Path {
		d.path, d.session = r.Path, asSession(strings.TrimSuffix(path.Base(r.Path), ".txt"))
	}
	out.Alive("", d.session, at)
	d.Latest, d.Within, d.Quoting = at, false, 0
	if isTrouble {
		d.trouble(&e, at, out)
	}
	return parsers.Understood
}

func (d *debugLog) trouble(e *entry, at fact.Time, out *parsers.Output) {
	d.AfterAPIError = e.tag == "OPENAI_ERROR"
	if d.AfterAPIError || strings.Contains(e.text, "Error: ") {
		d.Quoting = maxQuotedLines
	}
	if warning, isWarning := readWarning(e); isWarning {
		warning.Session, warning.At = d.session, at
		d.warn(warning, out)
	}
}

// imitates reports that an entry is really part of an error's text, because its time does not fit.
func (d *debugLog) imitates(e *entry, at fact.Time) bool {
	if d.Quoting == 0 {
		return false
	}
	isLate := d.AfterAPIError && e.tag == "RETRY" && at > d.Latest.Add(reaction)
	if isLate || at == d.Imitation || at < d.Latest.Add(-disorder) {
		d.Imitation = at
		return true
	}
	return false
}

func (d *debugLog) warn(f fact.Fact, out *parsers.Output) {
	f.Kind, f.Role, f.Key = fact.Failed, fact.Anyone, fact.Key(f.At).With(f.Number.Value).With(int64(f.Error.Status))
	if last := &d.Warning; last.Verdict == fact.Final && f.Verdict == fact.Retried && f.At-last.At <= instant {
		// One layer gave up, and another takes over.
		f.Key, f.At, f.Revision = last.Key, last.At, last.Revision
	}
	d.Warning, d.Within = f, true
	out.Emit(&d.Warning)
}

// continuation reads a further line of an entry: a field of the object that it prints, an error's text or its stack.
func (d *debugLog) continuation(line string, out *parsers.Output) parsers.Reading {
	switch {
	case line == "}" || strings.HasPrefix(line, "    at "):
		d.Within, d.Quoting = false, 0
	case strings.HasPrefix(line, "} "):
		if d.Within {
			d.Warning.Error = describe(d.Warning.Error.Status, line)
			out.Emit(&d.Warning)
		}
		d.Within, d.Quoting = false, maxQuotedLines
	case d.Quoting > 0:
		d.Quoting--
	case strings.HasPrefix(line, `{"`):
		return parsers.Foreign
	case d.Within && readField(&d.Warning, line):
		out.Emit(&d.Warning)
	}
	return parsers.Understood
}
