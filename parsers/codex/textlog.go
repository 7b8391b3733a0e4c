package codex

import (
	"cmp"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// textLog reads the log that RUST_LOG fills with events. Any number of threads share it.
type textLog struct {
	// Threads are those heard of lately, the most recent last.
	Threads []*thread `json:",omitzero"`
	Quote   quote     `json:",omitzero"`
}

// thread has one request open at a time.
type thread struct {
	ID   string
	Turn string `json:",omitzero"`
	// Attempt is the latest one, unless it ended its request.
	Attempt   fact.Fact `json:",omitzero"`
	LastChunk fact.Time `json:",omitzero"`
}

const (
	maxThreads   = 256
	threadKey    = " conversation.id="
	threadStarts = "codex.conversation_starts"
)

func (p *textLog) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	text := parsers.Plain(r.Text)
	line := splitLine(text)
	if p.Quote.swallows(r, text, &line, out) {
		return parsers.Understood
	}
	if line.at == 0 {
		return parsers.Foreign
	}
	if e := line.event(); e.name != "" {
		return p.event(r, &line, &e, out)
	}
	if !strings.HasPrefix(line.target, "codex_core") {
		return parsers.Understood
	}
	if message, found := strings.CutPrefix(line.message, "Turn error: "); found {
		p.find(line.thread()).giveUp(line.at, fact.NewError(statusIn(message), "", message), out)
	} else if strings.HasPrefix(line.message, "interrupt received") {
		p.find(line.thread()).giveUp(line.at, fact.Interrupted, out)
	}
	return parsers.Understood
}

// find gives nil for an unknown thread.
func (p *textLog) find(id string) *thread {
	for i, t := range slices.Backward(p.Threads) {
		if t.ID == id {
			p.Threads = append(slices.Delete(p.Threads, i, i+1), t)
			return t
		}
	}
	return nil
}

func (p *textLog) event(r *parsers.Record, line *logLine, e *event, out *parsers.Output) parsers.Reading {
	id := field(e.common, threadKey)
	switch e.name {
	case "codex.tool_result":
		p.Quote.open(r, e, line.at, toolOf(r, e, line.at), out)
		return parsers.Understood
	case "codex.user_prompt":
		if p.Quote.open(r, e, line.at, fact.Fact{}, out); p.Quote.Opened != 0 && !e.commonLeads {
			id = line.thread()
		}
	case threadStarts, "codex.api_request", "codex.sse_event":
	default:
		return parsers.Understood
	}
	if id == "" {
		// Calls outside any thread, such as for the list of models, are no requests.
		return parsers.Understood
	}
	t := p.find(id)
	if t == nil {
		t = &thread{ID: r.Keep(id)}
		p.Threads = parsers.AppendBounded(p.Threads, t, maxThreads)
	}
	out.Alive("", t.ID, line.at)
	switch e.name {
	case threadStarts:
		t.start(r, line, out)
	case "codex.user_prompt":
		t.prompt(r, line, out)
	case "codex.api_request":
		return t.headers(r, line, e, out)
	default:
		t.streamEvent(r, line.at, e, out)
	}
	return parsers.Understood
}

func toolOf(r *parsers.Record, e *event, at fact.Time) fact.Fact {
	duration := count(e.fields, " duration_ms=")
	if !duration.Known || fact.Time(duration.Value) >= at {
		// Older releases put it after the arguments, which may run over several lines.
		return fact.Fact{}
	}
	tool := newTool(field(e.fields, " call_id="), r.Keep(field(e.fields, " tool_name=")), at.Add(-fact.Millis(duration.Value)))
	if tool.End = at; field(e.fields, " success=") == "false" {
		tool.Outcome = fact.Failure
	}
	return tool
}

func (t *thread) start(r *parsers.Record, line *logLine, out *parsers.Output) {
	t.abandon(out)
	t.Attempt = fact.Fact{}
	if parent := lastField(line.spans, "thread.id="); parent != "" && parent != t.ID {
		out.Emit(&fact.Fact{Kind: fact.Child, Session: t.ID, Name: r.Keep(parent), At: line.at})
	}
}

func (t *thread) prompt(r *parsers.Record, line *logLine, out *parsers.Output) {
	// A turn takes the id of the submission that opens it.
	turn := cmp.Or(lastField(line.spans, "turn.id="), lastField(line.spans, "submission.id="))
	if turn != "" && turn == t.Turn {
		// The person has added to a running turn.
		return
	}
	t.abandon(out)
	t.Turn = r.Keep(turn)
	out.Emit(&fact.Fact{Kind: fact.Prompt, Session: t.ID, Prompt: t.Turn, At: line.at})
}

// abandon says that no retry follows the latest attempt. Should its stream go on after all, it still counts.
func (t *thread) abandon(out *parsers.Output) {
	if a := &t.Attempt; a.Kind != 0 && a.Verdict != fact.Final {
		a.Verdict = fact.Final
		out.Emit(a)
	}
}

// giveUp ends the thread's request, if it has one.
func (t *thread) giveUp(at fact.Time, why fact.Error, out *parsers.Output) {
	if t == nil || t.Attempt.Kind == 0 || t.Attempt.Verdict == fact.Final && t.Attempt.Outcome != fact.Open {
		return
	}
	a := &t.Attempt
	if a.Verdict = fact.Final; a.Outcome == fact.Open {
		a.Outcome, a.End, a.Error = fact.Failure, at, why
	}
	out.Emit(a)
	out.Emit(&fact.Fact{Kind: fact.Ended, Session: t.ID, Prompt: a.Prompt, At: at})
	t.Attempt = fact.Fact{}
}

func (t *thread) newAttempt(r *parsers.Record, at fact.Time, e *event) {
	t.Attempt = fact.Fact{
		Kind: fact.Attempt, Session: t.ID, Role: anyCall, At: at,
		Model: r.Keep(field(e.common, " model=")), Version: r.Keep(field(e.common, " app.version=")),
	}
}

// headers reads an attempt, which is logged when its headers arrive or it fails without any.
func (t *thread) headers(r *parsers.Record, line *logLine, e *event, out *parsers.Output) parsers.Reading {
	if endpoint := lastField(e.fields, " endpoint="); endpoint != "" && !strings.HasSuffix(endpoint, "responses") {
		return parsers.Understood
	}
	fields, message, hasFailed := cutError(e.fields)
	duration, status := count(fields, " duration_ms="), int(count(fields, " http.response.status_code=").Value)
	if !duration.Known || fact.Time(duration.Value) >= line.at {
		return parsers.Incomplete
	}
	t.newAttempt(r, line.at, e)
	a := &t.Attempt
	a.Start, a.Prompt = line.at.Add(-fact.Millis(duration.Value)), r.Keep(lastField(line.spans, "turn.id="))
	// Two attempts on loopback can end in one millisecond.
	a.Key = fact.Key(line.at).With(count(e.fields, " attempt=").Value)
	if hasFailed || status/100 != 2 {
		a.Outcome, a.End, a.Error = fact.Failure, line.at, fact.NewError(status, "", message)
	}
	out.Emit(a)
	return parsers.Understood
}

func (t *thread) streamEvent(r *parsers.Record, at fact.Time, e *event, out *parsers.Output) {
	fields, message, hasFailed := cutError(e.fields)
	kind, a := field(fields, " event.kind="), &t.Attempt
	isOpen := a.Kind != 0 && a.Outcome == fact.Open
	if isOpen && !hasFailed {
		a.FirstByte = cmp.Or(a.FirstByte, at)
	}
	switch {
	case hasFailed:
		// Two lines tell of a broken stream.
		if isOpen {
			a.Outcome, a.Verdict, a.End, a.Error = fact.Failure, fact.Undecided, at, fact.NewError(0, fact.BrokenStream.Type, message)
			out.Emit(a)
		}
	case strings.HasSuffix(kind, ".delta"):
		if isOpen {
			a.Chunk(at, t.LastChunk, strings.Contains(kind, "reasoning"))
			if t.LastChunk = at; !a.MaxGap.Known {
				out.Emit(a)
			}
		}
	case kind == "response.completed":
		t.complete(r, at, e, isOpen, out)
	}
}

// complete reads the two lines that end a whole stream. Only the second has the usage, if there is any.
func (t *thread) complete(r *parsers.Record, at fact.Time, e *event, isOpen bool, out *parsers.Output) {
	tokens := fact.Tokens{
		Input: count(e.fields, " input_token_count="), Cached: count(e.fields, " cached_token_count="), Output: count(e.fields, " output_token_count="),
	}
	a := &t.Attempt
	switch {
	case isOpen, a.Outcome == fact.Success && at <= a.End.Add(sameMoment):
	case tokens.Output.Value > 0:
		// Its start was rotated away, or it went over a WebSocket, where an empty answer only warms the connection.
		t.newAttempt(r, at, e)
		a.Flags = fact.Blind
	default:
		return
	}
	out.Answer(a.Version)
	a.Outcome, a.Verdict, a.End, a.Tokens, a.Hold = fact.Success, fact.Final, at, tokens, 0
	if !tokens.Input.Known {
		a.Hold = sameMoment
	}
	if out.Emit(a); tokens.Input.Known {
		t.Attempt = fact.Fact{}
	}
}
