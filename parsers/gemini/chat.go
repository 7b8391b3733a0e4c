package gemini

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

var chatFormat = &parsers.Format{
	Name:      chatSource,
	Recognise: func(r *parsers.Record) bool { return isChatHeader(r.JSON) },
	New:       func() parsers.Parser { return &chat{} },
	Guide: parsers.Guide{
		Where: "~/.gemini/tmp/<project>/chats/",
		Gives: []string{"duration_ms", "first_output_ms", "sampling_ms", "input_tokens", "cached_input_tokens", "output_tokens"},
		BlindSpots: "Retries, side requests and the failures of headless runs. " +
			"The first chunk is dated only before 0.54, and only if reasoning comes first.",
	},
}

var chatUsage = usage{input: "input", cached: "cached", output: "output", thoughts: "thoughts"}

const (
	// thoughtLead is how far a thought must precede its message to have been stamped on arrival.
	// From 0.54 thoughts are stamped when the stream ends, and the file names no version.
	thoughtLead fact.Millis = 100
	// maxRecent is how many messages are remembered. Only the last few are ever appended again.
	maxRecent = 16
)

// chat reads a session file: a header and a message per line or, before 0.39, one object with them all.
type chat struct {
	Session, Thread, Project string
	// Since is when the file was begun. Older messages were imported from another session.
	Since fact.Time
	// Attempt is the latest request, answered or not.
	Attempt fact.Fact
	// Answered is the time of the latest answer, when its tools began.
	Answered fact.Time
	// MayBeRejected is set while the latest answer has neither text nor a tool call.
	MayBeRejected bool
	Recent        []fact.Key
}

func isChatHeader(record jsonview.Value) bool {
	return record.Get("projectHash").IsString() && record.Get("sessionId").IsString()
}

func (p *chat) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	record := r.JSON
	switch {
	case record.Get("id").IsString() && record.Get("content").Raw() != "":
		return p.message(record, out)
	case isChatHeader(record):
		p.header(r, out)
		reading := parsers.Understood
		for message := range record.Get("messages").Items() {
			reading = max(reading, p.message(message, out))
		}
		return reading
	case strings.HasPrefix(strings.TrimLeft(record.Raw(), "{ "), `"$`):
		// $set, $patch and $rewindTo edit the history, but not what was requested.
		return parsers.Understood
	default:
		return parsers.Foreign
	}
}

func (p *chat) header(r *parsers.Record, out *parsers.Output) {
	session, thread, folder := r.JSON.Get("sessionId").Name(), "", path.Dir(r.Path)
	if r.JSON.Get("kind").Peek() == "subagent" {
		thread = session
		if parent := path.Base(folder); path.Base(path.Dir(folder)) == "chats" || parsers.HasUUIDShape(parent) {
			session, folder = r.Keep(parent), path.Dir(folder)
		}
	}
	start := r.JSON.Get("startTime").Time()
	if session == p.Session && thread == p.Thread && !r.JSON.Get("messages").Exists() {
		p.abandon(out) // A new process has resumed the session.
	} else {
		*p = chat{Session: session, Thread: thread, Project: r.Keep(projectOf(folder)), Since: start}
	}
	out.Alive("", session, start)
}

// projectOf names the project that owns a chats folder. Old versions show only a hash of it.
func projectOf(folder string) string {
	const hashLength = 64
	if parent := path.Dir(folder); path.Base(folder) == "chats" && path.Base(path.Dir(parent)) == "tmp" && len(path.Base(parent)) != hashLength {
		return path.Base(parent)
	}
	return ""
}

func (p *chat) message(message jsonview.Value, out *parsers.Output) parsers.Reading {
	at := message.Get("timestamp").Time()
	if at == 0 {
		return parsers.Incomplete
	}
	if at < p.Since {
		return parsers.Copied
	}
	out.Alive("", p.Session, at)
	key, kind, content := fact.KeyOf(message.Get("id").Peek()), message.Get("type").Peek(), message.Get("content")
	if kind == "gemini" {
		p.answer(message, key, at, out)
		p.tools(message, key, at, out)
		return parsers.Understood
	}
	switch {
	case !p.isFirstSight(key):
	case kind == "user":
		p.input(content, key, at, out)
	case kind == "error" && strings.HasPrefix(content.Peek(), apiErrorPrefix):
		p.stop(at, shownError(content.Text()), out)
	case kind == "info" && content.Peek() == "Request cancelled.":
		p.stop(at, fact.Interrupted, out)
	}
	return parsers.Understood
}

func (p *chat) isFirstSight(key fact.Key) bool {
	if slices.Contains(p.Recent, key) {
		return false
	}
	p.Recent = parsers.AppendBounded(p.Recent, key, maxRecent)
	return true
}

func (p *chat) isWaiting() bool {
	return p.Attempt.Kind != 0 && p.Attempt.Outcome == fact.Open && p.Attempt.Verdict != fact.Final
}

func (p *chat) begin(key fact.Key, at fact.Time) {
	p.MayBeRejected = false
	p.Attempt = fact.Fact{Kind: fact.Attempt, Key: key, At: at, Session: p.Session, Thread: p.Thread, Project: p.Project, Flags: fact.Blind}
}

// abandon gives up on an answer. Another log may still show how the request ended.
func (p *chat) abandon(out *parsers.Output) {
	if p.isWaiting() {
		p.Attempt.Verdict = fact.Final
		out.Emit(&p.Attempt)
	}
}

// input reads a user message: a prompt, the results of tools, or something that the agent adds.
func (p *chat) input(content jsonview.Value, key fact.Key, at fact.Time, out *parsers.Output) {
	if p.Thread == "" && isTyped(content) {
		p.abandon(out)
		out.Emit(&fact.Fact{Kind: fact.Prompt, Key: key, At: at, Session: p.Session})
	}
	p.request(key, at, out)
}

func isTyped(content jsonview.Value) bool {
	for part := range content.Items() {
		if part.Get("functionResponse").Exists() {
			return false
		}
	}
	text := cmp.Or(content.Peek(), content.First().Get("text").Peek())
	return text != "Please continue." && text != "System: Please continue." && !strings.HasPrefix(text, "<session_context>")
}

// request starts a request, or moves the start of the unanswered one to its latest input.
func (p *chat) request(key fact.Key, at fact.Time, out *parsers.Output) {
	if !p.isWaiting() {
		p.begin(key, at)
	}
	if at > p.Attempt.Start {
		p.Attempt.Start = at
		out.Emit(&p.Attempt)
	}
}

func (p *chat) answer(message jsonview.Value, key fact.Key, at fact.Time, out *parsers.Output) {
	tokens, model := message.Get("tokens"), message.Get("model").Name()
	if model != "" {
		out.Answer("")
	}
	// A server that reports no usage leaves null. Messages that the agent makes up name no model.
	isAnswer := tokens.IsObject() || tokens.Raw() == "null" && model != ""
	if !isAnswer || !p.isFirstSight(key) || at < p.Attempt.Start {
		return
	}
	// Old versions record an answer before they reject it, and the re-sent one then takes its place.
	if !p.isWaiting() && !p.MayBeRejected {
		previous := p.Attempt.End
		p.begin(key, at)
		p.Attempt.NotBefore = previous
	}
	a := &p.Attempt
	a.FirstChunk = firstThought(message.Get("thoughts"), max(a.Start, a.NotBefore, a.End), at)
	a.End, a.Outcome, a.Model, a.Tokens, a.Flags = at, fact.Success, model, chatUsage.read(tokens), fact.Blind
	if !message.Get("thoughts").First().Exists() {
		a.Flags |= fact.NoReasoning
	}
	out.Emit(a)
	p.Answered, p.MayBeRejected = at, message.Get("content").Raw() == `""`
}

// firstThought dates the first chunk of a stream, passing over thoughts left from an earlier one.
func firstThought(thoughts jsonview.Value, start, end fact.Time) fact.Time {
	for thought := range thoughts.Items() {
		if at := thought.Get("timestamp").Time(); at > start && at < end.Add(-thoughtLead) {
			return at
		}
	}
	return 0
}

// tools reads the calls that are added to a message once they have all finished.
func (p *chat) tools(message jsonview.Value, key fact.Key, at fact.Time, out *parsers.Output) {
	start := at
	if !message.Get("tokens").IsObject() && p.Answered != 0 {
		start = min(at, p.Answered) // The calls got a message of their own when they finished.
	}
	var sent fact.Time
	for call := range message.Get("toolCalls").Items() {
		p.MayBeRejected = false
		name, status, end := call.Get("name").Name(), call.Get("status").Peek(), call.Get("timestamp").Time()
		if end < start || status != "success" && status != "error" && status != "cancelled" {
			continue
		}
		tool := finishedTool(call.Get("id").Peek(), name, status, start, end)
		tool.Session, tool.Thread = p.Session, p.Thread
		out.Emit(&tool)
		switch helper := call.Get("agentId").Name(); {
		case p.Thread != "" && name == "complete_task" && status == "success":
			p.ended(p.Thread, end, out)
			return
		case helper != "":
			p.ended(helper, end, out)
		}
		if status != "cancelled" {
			sent = max(sent, end)
		}
	}
	// Old versions write no message for the results, so the next request starts here.
	if sent != 0 && at >= p.Attempt.Latest() {
		p.request(key.With(1), sent, out)
	}
}

// stop ends the prompt, and with it any unanswered request.
func (p *chat) stop(at fact.Time, cause fact.Error, out *parsers.Output) {
	if p.isWaiting() {
		fail(&p.Attempt, at, cause, fact.Final)
		out.Emit(&p.Attempt)
		p.ended(p.Thread, at, out)
	}
}

func (p *chat) ended(thread string, at fact.Time, out *parsers.Output) {
	out.Emit(&fact.Fact{Kind: fact.Ended, At: at, Session: p.Session, Thread: thread})
}
