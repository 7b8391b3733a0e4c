package qwen

import (
	"path"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// v1Segments reads the event log of the 1.0 engine. It dates each round of a turn, but shows no retry and no chunk.
type v1Segments struct {
	Version, Project string `json:",omitzero"`
	// Turns are those under way, and Calls the tool calls.
	Turns []*turn     `json:",omitzero"`
	Calls []fact.Fact `json:",omitzero"`
}

type turn struct {
	ID      string
	Attempt fact.Fact `json:",omitzero"`
	// Subagents counts those at work. They all log under one turn id, so once several
	// have overlapped, IsCrowded says that no record can be told from another's.
	Subagents int  `json:",omitzero"`
	IsCrowded bool `json:",omitzero"`
}

// own says whose a fact of the turn is. A sub-agent's id comes from its transcript.
func (t *turn) own(f *fact.Fact) {
	if t.Subagents > 0 {
		f.Role, f.Prompt = fact.Subagent, ""
	}
}

func (t *turn) addSubagent(out *parsers.Output) {
	if t.Subagents++; t.Subagents == 1 {
		return
	}
	if a := &t.Attempt; a.Kind != 0 {
		a.Outcome = fact.Void
		out.Emit(a)
	}
	t.Attempt, t.IsCrowded = fact.Fact{}, true
}

func hasSegmentShape(record jsonview.Value) bool {
	return record.Get("seq").Exists() && record.Get("ts").IsString() && record.Get("level").IsString() && record.Get("data").IsObject()
}

func isV1Segment(r *parsers.Record) bool {
	if !hasSegmentShape(r.JSON) {
		return false
	}
	switch r.JSON.Get("type").Peek() {
	case "session.config.loaded", "session.phase.started", "session.phase.finished", "cli.route.entered":
		return true
	default:
		return r.JSON.Get("turn_id").IsString()
	}
}

// segmentSession is the folder above "segments".
func segmentSession(file string) string {
	if folder, ok := strings.CutSuffix(path.Dir(file), "/segments"); ok {
		return path.Base(folder)
	}
	return ""
}

func (p *v1Segments) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	if !r.JSON.Get("seq").Exists() || !r.JSON.Get("ts").Exists() {
		return parsers.Foreign
	}
	f := fact.Fact{Session: segmentSession(r.Path), At: r.JSON.Get("ts").Time(), Prompt: r.JSON.Get("turn_id").Name()}
	if f.At == 0 {
		return parsers.Incomplete
	}
	out.Alive("", f.Session, f.At)
	data := r.JSON.Get("data")
	switch kind := r.JSON.Get("type").Peek(); kind {
	case "session.phase.finished":
		if data.Get("version").IsString() {
			p.Version, p.Project = data.Get("version").Name(), r.Keep(parsers.Project(data.Get("cwd").Text()))
		}
	case "turn.started":
		if t := p.turn(f.Prompt); data.Get("is_subagent").IsTrue() {
			t.addSubagent(out)
		} else {
			f.Kind = fact.Prompt
			out.Emit(&f)
		}
	case "loop.iteration.started":
		p.start(f, r, out)
	case "tool.requested":
		p.request(f, r.JSON, out)
	case "tool.execution.finished":
		p.result(f.At, r.JSON, out)
	case "loop.iteration.finished":
		out.Answer(p.Version)
		p.turn(f.Prompt).settle(f.At, data, out)
	case "turn.finished":
		p.finish(f, data, out)
	}
	return parsers.Understood
}

func (p *v1Segments) finish(f fact.Fact, data jsonview.Value, out *parsers.Output) {
	t := p.turn(f.Prompt)
	t.settle(f.At, data, out)
	if t.Subagents == 0 {
		f.Kind = fact.Ended
		out.Emit(&f)
	}
	if t.Subagents--; t.Subagents <= 0 {
		p.Turns = slices.DeleteFunc(p.Turns, func(other *turn) bool { return other == t })
	}
}

func (p *v1Segments) turn(id string) *turn {
	if i := slices.IndexFunc(p.Turns, func(t *turn) bool { return t.ID == id }); i >= 0 {
		return p.Turns[i]
	}
	if len(p.Turns) == maxThreads {
		p.Turns = slices.Delete(p.Turns, 0, 1)
	}
	p.Turns = append(p.Turns, &turn{ID: id})
	return p.Turns[len(p.Turns)-1]
}

func (p *v1Segments) start(f fact.Fact, r *parsers.Record, out *parsers.Output) {
	t := p.turn(f.Prompt)
	if t.IsCrowded {
		return
	}
	t.own(&f)
	f.Kind, f.Start, f.Flags = fact.Attempt, f.At, fact.Blind
	f.Key = fact.KeyOf(r.JSON.Get("loop_id").Peek()).With(int64(f.At))
	f.Version, f.Project, f.Model = p.Version, p.Project, r.JSON.Get("data", "model").Name()
	if api, model, ok := strings.Cut(f.Model, "/"); ok {
		f.Provider, f.Model = provider(api), model
	}
	t.Attempt = f
	out.Emit(&t.Attempt)
}

// request ends the answer at a tool call, unless the answer goes on to make another.
func (p *v1Segments) request(f fact.Fact, record jsonview.Value, out *parsers.Output) {
	t := p.turn(f.Prompt)
	if a := &t.Attempt; a.Kind != 0 {
		a.Outcome, a.End, a.Hold = fact.Success, f.At, resendHold
		out.Emit(a)
	}
	t.own(&f)
	f.Kind, f.Start, f.Key = fact.Tool, f.At, fact.KeyOf(record.Get("tool_call_id").Peek())
	nameTool(&f, record.Get("data", "tool_name").Name())
	if len(p.Calls) == maxCalls {
		p.Calls = slices.Delete(p.Calls, 0, 1)
	}
	p.Calls = append(p.Calls, f)
}

func (p *v1Segments) result(at fact.Time, record jsonview.Value, out *parsers.Output) {
	key := fact.KeyOf(record.Get("tool_call_id").Peek())
	i := slices.IndexFunc(p.Calls, func(call fact.Fact) bool { return call.Key == key })
	if i < 0 {
		return
	}
	call := &p.Calls[i]
	if call.End, call.Outcome = at, fact.Failure; record.Get("data", "status").Peek() == "success" {
		call.Outcome = fact.Success
	}
	out.Emit(call)
	p.Calls = slices.Delete(p.Calls, i, i+1)
}

// settle ends a round for the reason given.
func (t *turn) settle(at fact.Time, data jsonview.Value, out *parsers.Output) {
	f := &t.Attempt
	if f.Kind == 0 {
		return
	}
	if reason := data.Get("reason").Peek(); f.Outcome == fact.Open {
		f.Outcome, f.End = fact.Failure, at
		switch {
		case strings.Contains(reason, "error"):
			f.Error = v1Error(data.Get("error").Text())
		case reason == "continue_after_interruption":
			f.Error = fact.BrokenStream
		case strings.Contains(reason, "abort") || strings.Contains(reason, "cancel") || strings.Contains(reason, "interrupt"):
			f.Error = fact.Interrupted
		default:
			f.Outcome = fact.Success
		}
	}
	f.Verdict, f.Hold = fact.Final, 0
	out.Emit(f)
	*f = fact.Fact{}
}

// v1Error reads a message such as "inference.chatCompletions.stream: HTTP 400: …".
func v1Error(message string) fact.Error { return fact.NewError(statusWithin(message), "", message) }

func statusWithin(message string) int {
	_, rest, _ := strings.Cut(message, ": HTTP ")
	return fact.LeadingStatus(rest)
}
