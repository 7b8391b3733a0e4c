package qwen

import (
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

const (
	// The agent waits at least minResendGap before it asks again for an answer that it rejected, and under
	// 10 s. Calls that simply follow an answer start at once.
	minResendGap = 450
	maxResendGap = 30_000
	// resendHold covers that wait and the next attempt, which is logged only at its end.
	resendHold = 5 * fact.Minute
	// messageHold covers the moment between an event and its assistant record.
	messageHold = fact.Second
	// maxThreads bounds the state. The thread that has been quiet for longest is forgotten.
	maxThreads = 64
)

// chat reads the transcript of a session, which has a timed event for each attempt.
type chat struct {
	Main      thread
	Subagents []*thread `json:",omitzero"`
	// Answered means that the last word was the model's, and called no tool.
	Answered bool `json:",omitzero"`

	// next is the fact being built. It lives here so that it is not allocated for each line.
	next   fact.Fact
	ending *jsonview.Document
}

// thread is the latest attempt of the main conversation or of one sub-agent.
type thread struct {
	Last fact.Fact `json:",omitzero"`
	// Began is the start of the thread's first attempt.
	Began fact.Time `json:",omitzero"`
	// Doubtful means that nothing has yet shown that the agent accepted Last.
	Doubtful bool `json:",omitzero"`
	// PresumedEmpty means that Last has been stated as rejected, like the answer before it, until a message or a tool call
	// shows otherwise. Nothing is logged when the agent gives up.
	PresumedEmpty bool `json:",omitzero"`
	// TTFT is Last's as logged. It may count only once the answer is known to hold text.
	TTFT fact.Number `json:",omitzero"`
	// MayBeHeld means that TTFT may date only the release of tool calls that the client held back.
	MayBeHeld bool `json:",omitzero"`
}

func isTranscript(record jsonview.Value) bool {
	payload := record.Get("systemPayload")
	return (payload.IsObject() || record.Get("message", "parts").IsArray()) && record.Get("sessionId").IsString() &&
		(record.Get("uuid").IsString() || strings.HasPrefix(payload.Get("uiEvent", "event.name").Peek(), eventPrefix))
}

func isChat(r *parsers.Record) bool {
	return isTranscript(r.JSON) && !r.JSON.Get("isSidechain").IsTrue()
}

func (c *chat) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	record := r.JSON
	session, kind := record.Get("sessionId").Session(), record.Get("type").Peek()
	if session == "" || record.Get("isSidechain").IsTrue() || record.Get("message", "content").Exists() {
		return parsers.Foreign
	}
	if record.Get("forkedFrom").Exists() {
		return parsers.Copied
	}
	at := record.Get("timestamp").Time()
	out.Alive("", session, at)
	c.next = fact.Fact{Session: session, At: at}
	switch kind {
	case "system", "":
		return c.system(r, out)
	case "assistant":
		out.Answer(record.Get("version").Name())
		c.assistant(record.Get("message", "parts"), out)
	case "user":
		c.user(record, out)
	}
	return parsers.Understood
}

func (c *chat) system(r *parsers.Record, out *parsers.Output) parsers.Reading {
	event := r.JSON.Get("systemPayload", "uiEvent")
	switch kind := event.Get("event.name").Peek(); kind {
	case responseEvent, errorEvent:
		if !readAttempt(&c.next, event) {
			return parsers.Incomplete
		}
		c.next.Version, c.next.Project = r.JSON.Get("version").Name(), r.Keep(parsers.Project(r.JSON.Get("cwd").Text()))
		c.attempt(kind, event, out)
	case toolEvent:
		if !readTool(&c.next, event) {
			return parsers.Incomplete
		}
		if c.next.Key == 0 {
			c.next.Key = fact.KeyOf(r.JSON.Get("uuid").Peek()).With(int64(c.next.End))
		}
		c.tool(event, out)
	case "":
		if r.JSON.Get("subtype").Peek() == "chat_compression" {
			c.Main.confirm(out)
		}
	}
	return parsers.Understood
}

func (c *chat) attempt(kind string, event jsonview.Value, out *parsers.Output) {
	f := &c.next
	a := readOutcome(f, kind, event)
	if f.Role == fact.Side {
		out.Emit(f)
		return
	}
	t := c.thread(f, out)
	if repeats(f, &t.Last) {
		return
	}
	if f.Role == fact.Main && c.Answered && f.Lane == t.Last.Lane {
		c.afterAnswer(f, a)
	}
	t.advance(f, a, out)
}

// afterAnswer places an attempt that follows a finished answer. It is the unstreamed check of who
// speaks next, unless it streams because a hook made the conversation go on. An error cannot tell.
func (c *chat) afterAnswer(f *fact.Fact, a answer) {
	isCheck := f.Outcome == fact.Success && !a.ttft.Known
	if isCheck {
		f.Flags |= fact.Unstreamed
	}
	if f.Outcome == fact.Failure || c.Main.Last.Outcome == fact.Failure {
		admitSideCalls(f)
	} else if isCheck {
		f.Role = fact.Side
	}
	c.Answered = f.Outcome != fact.Success
}

// advance lets a new attempt decide the fate of the one before it, and take its place.
func (t *thread) advance(f *fact.Fact, a answer, out *parsers.Output) {
	gap := f.Start - t.Last.End
	isResent := t.Doubtful && f.Lane == t.Last.Lane && f.Session == t.Last.Session && gap >= minResendGap && gap <= maxResendGap
	if isResent {
		reject(&t.Last, fact.Retried)
		t.PresumedEmpty = false
		out.Emit(&t.Last)
	}
	t.release(out)
	t.Last, t.TTFT, t.MayBeHeld = *f, a.ttft, a.holdsCalls && !a.hasText
	t.Doubtful = f.Outcome == fact.Success && !f.Flags.Has(fact.Unstreamed) && a.mayBeEmpty()
	if t.Doubtful {
		t.Last.Hold = resendHold
	} else if f.Role == fact.Main && a.ttft.Known && (f.FirstChunk == 0 || t.MayBeHeld) {
		t.Last.Hold = messageHold
	}
	// A sub-agent writes no message here, so only the lack of a first chunk can tell.
	t.PresumedEmpty = isResent && t.Doubtful && (f.Thread == "" || !a.ttft.Known && isAtLeast(f.Version, ttftRelease))
	if !t.PresumedEmpty {
		out.Emit(&t.Last)
		return
	}
	rejected := t.Last
	reject(&rejected, fact.Undecided)
	out.Emit(&rejected)
	t.Last.Revision = rejected.Revision
}

// confirm releases the latest answer, which the agent has acted on.
func (t *thread) confirm(out *parsers.Output) {
	t.PresumedEmpty = false
	t.release(out)
}

// release states that nothing more will be learned of the latest answer.
func (t *thread) release(out *parsers.Output) {
	if t.PresumedEmpty {
		reject(&t.Last, fact.Final)
		out.Emit(&t.Last)
	}
	t.Doubtful, t.PresumedEmpty = false, false
	if t.Last.Hold != 0 {
		t.Last.Hold = 0
		out.Emit(&t.Last)
	}
}

func (c *chat) find(f *fact.Fact) *thread {
	if f.Thread == "" {
		return &c.Main
	}
	for _, t := range c.Subagents {
		if t.Last.Thread == f.Thread {
			return t
		}
	}
	return nil
}

func (c *chat) thread(f *fact.Fact, out *parsers.Output) *thread {
	if t := c.find(f); t != nil {
		return t
	}
	if len(c.Subagents) == maxThreads {
		c.forget(slices.MinFunc(c.Subagents, func(a, b *thread) int { return int(a.Last.End - b.Last.End) }), out)
	}
	t := &thread{Began: f.Start}
	c.Subagents = append(c.Subagents, t)
	return t
}

func (c *chat) forget(t *thread, out *parsers.Output) {
	t.release(out)
	c.Subagents = slices.DeleteFunc(c.Subagents, func(other *thread) bool { return other == t })
}

func (c *chat) tool(event jsonview.Value, out *parsers.Output) {
	f := &c.next
	if t := c.find(f); t != nil && t.Last.Prompt == f.Prompt {
		t.confirm(out)
	}
	out.Emit(f)
	if f.Name != "agent" && f.Name != "task" {
		return
	}
	if t := c.ranBy(f, event.Get("call_id").Peek()); t != nil {
		c.forget(t, out)
		*f = fact.Fact{Kind: fact.Ended, Session: f.Session, Thread: t.Last.Thread, At: f.End}
		out.Emit(f)
	}
}

// ranBy finds the sub-agent that ended with a call: the one named after the call or,
// in older versions, the only one that began during it.
func (c *chat) ranBy(call *fact.Fact, callID string) (found *thread) {
	count := 0
	for _, t := range c.Subagents {
		if t.Began < call.Start || t.Last.Thread == call.Thread {
			continue
		}
		if callID != "" && strings.HasSuffix(t.Last.Thread, callID) {
			return t
		}
		found, count = t, count+1
	}
	if count != 1 {
		return nil
	}
	return found
}

func (c *chat) assistant(parts jsonview.Value, out *parsers.Output) {
	var hasText, hasCall bool
	for part := range parts.Items() {
		hasText = hasText || part.Get("text").Peek() != ""
		hasCall = hasCall || part.Get("functionCall").Exists()
	}
	t := &c.Main
	if last := &t.Last; last.Hold != 0 {
		setTTFT(last, t.TTFT, hasText)
		if t.MayBeHeld && hasCall && !hasText {
			// A busy machine or a slow trailer can put the end well after the release.
			last.FirstChunk, last.Flags = 0, last.Flags&^fact.StatedFirstChunk
		}
	} else if last.Flags.Has(fact.Unstreamed) && c.next.At-last.End < minResendGap {
		// It was no check after all, but an old version's answer, which has no TTFT either.
		if last.Flags &^= fact.Unstreamed; last.Role == fact.Side {
			last.Role = fact.Main
		}
		out.Emit(last)
	}
	t.confirm(out)
	if c.Answered = !hasCall; c.Answered && c.next.At != 0 {
		c.next.Kind = fact.Ended
		out.Emit(&c.next)
	}
}

func (c *chat) user(record jsonview.Value, out *parsers.Output) {
	c.Answered = false
	if record.Get("subtype").Peek() == "mid_turn_user_message" || c.next.At == 0 {
		return
	}
	c.Main.release(out)
	// A sub-agent in the background may outlive the prompt, but only an answer in doubt needs remembering.
	c.Subagents = slices.DeleteFunc(c.Subagents, func(t *thread) bool { return !t.Doubtful })
	c.next.Kind = fact.Prompt
	out.Emit(&c.next)
}
