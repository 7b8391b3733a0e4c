package qwen

import (
	"cmp"
	"slices"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

const (
	// blockHold covers the moment between the line for one block of an answer and the start of the next block.
	blockHold = 500
	// Bounds on the state.
	maxStreams = 16
	maxCalls   = 64
)

// stream is one session's part of stream-json output, whose only times are a container runtime's stamps.
// Both engines print it, and neither shows when a request was sent.
type stream struct {
	Session                 string
	Model, Version, Project string    `json:",omitzero"`
	Attempt                 fact.Fact `json:",omitzero"`
	// LastChunk dates the attempt's latest visible chunk.
	LastChunk fact.Time `json:",omitzero"`
	// Stopped means that the attempt's message is over.
	Stopped bool `json:",omitzero"`
	// Calls are the tool calls that await a result.
	Calls []fact.Fact `json:",omitzero"`
	// Suspect dates a chunk that looks like the agent's report of an error.
	Suspect fact.Time `json:",omitzero"`
}

// streams holds the sessions that print to one container, oldest first.
type streams struct {
	Sessions []*stream `json:",omitzero"`
}

func isInit(record jsonview.Value) bool {
	return record.Get("type").Peek() == "system" && record.Get("subtype").Peek() == "init"
}

// route finds the stream of a line from the main thread. For any other line it gives nil, and the reading.
func (all *streams) route(r *parsers.Record, kind string, isOurs func(*parsers.Record) bool, out *parsers.Output) (*stream, parsers.Reading) {
	session, i := r.JSON.Get("session_id").Session(), len(all.Sessions)-1
	for i >= 0 && all.Sessions[i].Session != session {
		i--
	}
	switch isEvent := kind == "stream_event"; {
	case !isEvent && (r.JSON.Get("request_id").Exists() || r.JSON.Get("response", "request_id").Exists()):
		return nil, parsers.Understood // The control protocol of an SDK.
	case session == "" || (i < 0 || !isEvent && isInit(r.JSON)) && !isOurs(r):
		return nil, parsers.Foreign
	case i < 0:
		if len(all.Sessions) == maxStreams {
			all.Sessions = slices.Delete(all.Sessions, 0, 1)
		}
		i, all.Sessions = len(all.Sessions), append(all.Sessions, &stream{Session: session})
	}
	if r.Stamp == 0 {
		return nil, parsers.Undated
	}
	out.Alive("", session, r.Stamp)
	if r.JSON.Get("parent_tool_use_id").Exists() {
		return nil, parsers.Understood
	}
	return all.Sessions[i], parsers.Understood
}

// prompt reads the init line that opens every prompt.
func (s *stream) prompt(r *parsers.Record, out *parsers.Output) {
	if s.isOpen() {
		s.Attempt.Verdict = fact.Final
		out.Emit(&s.Attempt)
	}
	s.Model, s.Version = r.JSON.Get("model").Name(), r.JSON.Get("qwen_code_version").Name()
	s.Project, s.Calls = r.Keep(parsers.Project(r.JSON.Get("cwd").Text())), nil
	out.Emit(&fact.Fact{Kind: fact.Prompt, Session: s.Session, At: r.Stamp})
	s.begin(r.Stamp, r.Stamp, out)
}

func (s *stream) isOpen() bool { return s.Attempt.Kind != 0 && s.Attempt.Outcome == fact.Open }

// begin opens the next attempt. start is zero where no line marks it.
func (s *stream) begin(at, start fact.Time, out *parsers.Output) {
	s.release(out)
	before := s.Attempt
	s.Attempt = fact.Fact{
		Kind: fact.Attempt, Session: s.Session, At: at, Key: fact.Key(at), Start: start, Flags: fact.Blind,
		Model: s.Model, Version: s.Version, Project: s.Project,
	}
	if at == before.At {
		s.Attempt.Key = before.Key.With(1)
	}
	if start == 0 {
		s.Attempt.NotBefore = before.End
	}
	s.LastChunk, s.Suspect, s.Stopped = 0, 0, false
	out.Emit(&s.Attempt)
}

// resume makes sure that an attempt is there for output to belong to.
func (s *stream) resume(at fact.Time, out *parsers.Output) {
	if s.Attempt.Kind == 0 || s.Attempt.Outcome == fact.Void || s.Stopped && !s.isOpen() {
		s.begin(at, 0, out)
	}
}

// reopen takes back an end that further output has disproved.
func (s *stream) reopen(out *parsers.Output) {
	if f := &s.Attempt; f.Outcome != fact.Open {
		f.Outcome, f.Verdict, f.End, f.Hold, f.Error, f.Tokens = fact.Open, fact.Undecided, 0, 0, fact.Error{}, fact.Tokens{}
		out.Emit(f)
	}
}

// discard forgets the chunks of a try that the agent has given up.
func (s *stream) discard(out *parsers.Output) {
	s.reopen(out)
	f := &s.Attempt
	f.FirstChunk, f.FirstAnswer, f.MaxGap, f.ResponseID = 0, 0, fact.Number{}, ""
	s.LastChunk, s.Suspect, s.Stopped, s.Calls = 0, 0, false, nil
	out.Emit(f)
}

func (s *stream) chunk(at fact.Time, seen parsers.Visibility, out *parsers.Output) {
	isFirst := s.Attempt.FirstChunk == 0
	s.Attempt.Chunk(at, s.LastChunk, seen == parsers.Reasoning)
	if s.LastChunk = at; isFirst {
		out.Emit(&s.Attempt)
	}
}

// finish ends the attempt, for good unless another block of the same message follows.
func (s *stream) finish(outcome fact.Outcome, end fact.Time, out *parsers.Output) {
	f := &s.Attempt
	f.Outcome, f.Verdict, f.End, f.Model = outcome, fact.Final, end, cmp.Or(f.Model, s.Model)
	if f.Hold = blockHold; s.Stopped {
		f.Hold = 0
	}
	out.Emit(f)
}

func (s *stream) release(out *parsers.Output) {
	if s.Attempt.Hold != 0 {
		s.Attempt.Hold = 0
		out.Emit(&s.Attempt)
	}
}

// end closes the prompt. An attempt that is still open was a command's output.
func (s *stream) end(at fact.Time, out *parsers.Output) {
	if s.isOpen() {
		s.Attempt.Outcome = fact.Void
		out.Emit(&s.Attempt)
	}
	s.Stopped = true
	s.release(out)
	out.Emit(&fact.Fact{Kind: fact.Ended, Session: s.Session, At: at})
}

// noteCalls remembers the tool calls of an assistant message.
func (s *stream) noteCalls(message jsonview.Value, at fact.Time) {
	for block := range message.Get("content").Items() {
		if block.Get("type").Peek() == "tool_use" && len(s.Calls) < maxCalls {
			call := fact.Fact{Kind: fact.Tool, Session: s.Session, Key: fact.KeyOf(block.Get("id").Peek()), Start: at}
			nameTool(&call, block.Get("name").Name())
			s.Calls = append(s.Calls, call)
		}
	}
}

// closeCalls ends the calls that a user message answers, states them if asked to, and reports whether it held any result.
func (s *stream) closeCalls(message jsonview.Value, at fact.Time, states bool, out *parsers.Output) (hasResult bool) {
	for block := range message.Get("content").Items() {
		if block.Get("type").Peek() != "tool_result" {
			continue
		}
		hasResult = true
		key := fact.KeyOf(block.Get("tool_use_id").Peek())
		i := slices.IndexFunc(s.Calls, func(call fact.Fact) bool { return call.Key == key })
		if i < 0 {
			continue
		}
		if call := &s.Calls[i]; states {
			call.At, call.End, call.Outcome = at, max(at, call.Start), fact.Success
			if block.Get("is_error").IsTrue() {
				call.Outcome = fact.Failure
			}
			out.Emit(call)
		}
		s.Calls = slices.Delete(s.Calls, i, i+1)
	}
	return hasResult
}
