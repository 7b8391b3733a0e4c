package claude

import (
	"net/http"
	"path"
	"strconv"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// The openings of the debug lines that matter.
const (
	requestLine       = "[API REQUEST] "
	streamStartedLine = "Stream started - received first chunk"
	firstByteLine     = "[API:timing] first byte after "
	apiErrorLine      = "API error (attempt "
	connectionLine    = "Stream connection error ("
	fallbackLine      = "Error streaming, falling back to non-streaming mode: "
	gaveUpLine        = "Error in API request: "
	startUpLine       = "MDM settings load completed"
)

const (
	stampLength = len("2027-01-02T17:46:12.268Z")
	// maxStarts bounds the recent attempts among which a first byte's caller is sought.
	maxStarts = 32
	// startSkew is how far a request line may lie from the start that the agent measures from.
	startSkew fact.Millis = 50
)

// splitDebugLine takes apart "<time> [LEVEL] text". The time is not checked.
func splitDebugLine(line string) (stamp, text string, ok bool) {
	if len(line) < stampLength+len(" [WARN] ") || line[stampLength-1:stampLength+2] != "Z [" {
		return "", "", false
	}
	_, text, ok = strings.Cut(line[stampLength:], "] ")
	return line[:stampLength], text, ok
}

func isDebugLog(r *parsers.Record) bool {
	_, text, ok := splitDebugLine(r.Text)
	if !ok {
		return false
	}
	for _, opening := range [...]string{requestLine + "/", streamStartedLine, firstByteLine, apiErrorLine, startUpLine} {
		if strings.HasPrefix(text, opening) {
			return true
		}
	}
	return strings.Contains(r.Path, ".claude/debug/")
}

// debugLog reads the log that all of a session's threads share. It names no request and shows no
// success, so it gives only notes.
type debugLog struct {
	// Starts holds the latest attempts. It stays empty on releases that do not log them.
	Starts []start `json:",omitempty"`
	// FirstByte and Failure are the latest such notes, which the next line may revise.
	FirstByte, Failure fact.Fact `json:",omitzero"`
	// Latest is the time of the latest note, and Ties counts the earlier notes of that millisecond.
	Latest fact.Time `json:",omitzero"`
	Ties   int64     `json:",omitzero"`

	path, session string
}

type start struct {
	At   fact.Time
	Role fact.Role
}

// Parse implements parsers.Parser.
func (p *debugLog) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	stamp, text, ok := splitDebugLine(r.Text)
	if !ok {
		if r.Stamp != 0 && strings.HasPrefix(r.Text, `{"`) {
			return parsers.Foreign
		}
		return parsers.Understood
	}
	e := event{r, out, r.Time(stamp)}
	if e.at == 0 {
		return parsers.Understood
	}
	if r.Path != p.path {
		p.path, p.session = r.Path, sessionOf(r.Path)
	}
	out.Alive("", p.session, e.at)
	switch {
	case strings.HasPrefix(text, requestLine):
		p.request(e, text)
	case text == streamStartedLine:
		p.streamStarted(e)
	case strings.HasPrefix(text, firstByteLine):
		p.firstByte(e, text[len(firstByteLine):])
	case strings.HasPrefix(text, apiErrorLine):
		p.apiError(e, text[len(apiErrorLine):])
	case strings.HasPrefix(text, connectionLine):
		p.failed(e, readError(0, connectionError, text), fact.Retried, fact.Number{})
	case strings.HasPrefix(text, fallbackLine):
		p.failed(e, readError(0, "", text[len(fallbackLine):]).Or(fact.BrokenStream), fact.Retried, fact.Number{})
	case strings.HasPrefix(text, gaveUpLine):
		p.gaveUp(e)
	}
	return parsers.Understood
}

// sessionOf reads the session id that names a debug log. A file that the user named has none.
func sessionOf(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	if !parsers.HasUUIDShape(name) || strings.Trim(name, "0123456789abcdefABCDEF-") != "" {
		return ""
	}
	return name
}

func (p *debugLog) note(e event, kind fact.Kind, role fact.Role) fact.Fact {
	if p.Ties++; e.at != p.Latest {
		p.Latest, p.Ties = e.at, 0
	}
	return fact.Fact{Kind: kind, Key: fact.Key(e.at).With(p.Ties), At: e.at, Session: p.session, Role: role}
}

func (p *debugLog) request(e event, text string) {
	if strings.Contains(text, "/count_tokens") || strings.Contains(text, "/count-tokens") {
		return
	}
	_, source, _ := strings.Cut(text, " source=")
	source, _, _ = strings.Cut(source, " ")
	role := fact.Side
	switch {
	case source == "sdk", strings.HasPrefix(source, "repl_main_thread"):
		role = fact.Main
	case strings.HasPrefix(source, "agent:"):
		role = fact.Subagent
	}
	p.Starts = parsers.AppendBounded(p.Starts, start{e.at, role}, maxStarts)
	// No log shows the end of the other side calls, and their starts would pass for a compaction's retries.
	if role != fact.Side || source == "compact" {
		f := p.note(e, fact.Started, role)
		e.out.Emit(&f)
	}
}

// streamStarted dates the first event of some attempt, which means nothing where attempts are not logged.
func (p *debugLog) streamStarted(e event) {
	if len(p.Starts) > 0 {
		p.FirstByte = p.note(e, fact.Detail, fact.Anyone)
		p.FirstByte.FirstByte = e.at
		e.out.Emit(&p.FirstByte)
	}
}

// firstByte reads "104ms", which tells whose stream it was that has just started.
func (p *debugLog) firstByte(e event, text string) {
	digits, _, _ := strings.Cut(text, "ms")
	wait, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return
	}
	f := &p.FirstByte
	if f.Kind == 0 || e.at > f.At.Add(startSkew) {
		*f = p.note(e, fact.Detail, fact.Anyone)
	}
	began := e.at.Add(-fact.Millis(wait))
	f.FirstByte, f.Role = e.at, p.callersAt(began)
	// A start that a side call shares would hand that call's first byte to the only request known to begin then.
	if f.Role&fact.Side == 0 || f.Role == fact.Side {
		f.Start, f.Flags = began, fact.StatedFirstByte
	}
	e.out.Emit(f)
	*f = fact.Fact{}
}

func (p *debugLog) callersAt(at fact.Time) (callers fact.Role) {
	for _, s := range p.Starts {
		if s.At >= at.Add(-startSkew) && s.At <= at.Add(startSkew) {
			callers |= s.Role
		}
	}
	if callers == 0 {
		return fact.Anyone
	}
	return callers
}

// apiError reads "1/11): 503 503 {…}", where "undefined" stands for a missing status.
func (p *debugLog) apiError(e event, text string) {
	count, text, _ := strings.Cut(text, "): ")
	attempt, limit, _ := strings.Cut(count, "/")
	status := fact.LeadingStatus(text)
	if first, rest, _ := strings.Cut(text, " "); status != 0 || first == "undefined" {
		text = rest
	}
	cause, verdict := readError(status, "", text), fact.Undecided
	if attempt != limit && isRetriable(cause) {
		verdict = fact.Retried
	}
	var number fact.Number
	if n, err := strconv.ParseUint(attempt, 10, 31); err == nil {
		number = fact.Some(int64(n))
	}
	p.failed(e, cause, verdict, number)
}

func isRetriable(cause fact.Error) bool {
	return cause.Type == connectionError || cause.Status == http.StatusTooManyRequests || cause.Status >= http.StatusInternalServerError
}

func (p *debugLog) failed(e event, cause fact.Error, verdict fact.Verdict, number fact.Number) {
	p.Failure = p.note(e, fact.Failed, fact.Anyone)
	p.Failure.Error, p.Failure.Verdict, p.Failure.Number = cause, verdict, number
	e.out.Emit(&p.Failure)
}

// gaveUp takes back the promise of a retry. The line does not say whose request is over, so it ends none.
func (p *debugLog) gaveUp(e event) {
	if p.Failure.Verdict == fact.Retried && e.at <= p.Failure.At.Add(2*startSkew) {
		p.Failure.Verdict = fact.Undecided
		e.out.Emit(&p.Failure)
	}
}
