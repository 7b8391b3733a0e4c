package claude

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// maxPreparation is the longest that the agent takes to send a request that it has announced.
// A longer wait may hide a re-send.
const maxPreparation fact.Millis = 500

// isStream claims only the records that Qwen Code, whose output is much the same, does not write.
func isStream(r *parsers.Record) bool {
	record := r.JSON
	if !record.Get("session_id").IsString() {
		return false
	}
	switch record.Get("type").Peek() {
	case "system":
		return record.Get("claude_code_version").Exists() || record.Get("status").Peek() == "requesting"
	case "stream_event":
		return record.Get("ttft_ms").Exists()
	default:
		return false
	}
}

// stream reads the stream-json output, dated by the container runtime.
type stream struct {
	Threads threads `json:",omitempty"`
	Tasks   []task  `json:",omitempty"`
	// Project and Version come from the latest init record.
	Project, Version string `json:",omitzero"`
}

// task ties a sub-agent to the tool call that started it.
type task struct {
	Call fact.Key
	ID   string
	// IsForeground means that its retries show in the stream.
	IsForeground bool `json:",omitzero"`
}

// Parse implements parsers.Parser.
func (p *stream) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind, session := r.JSON.Get("type").Peek(), r.JSON.Get("session_id").Session()
	switch {
	case session == "" && strings.HasPrefix(kind, "control_"):
		return parsers.Understood
	case session == "", kind == "init", kind != "stream_event" && r.JSON.Get("subtype").Peek() == "init" && !isStream(r):
		return parsers.Foreign
	case r.Stamp == 0:
		return parsers.Undated
	}
	e := event{r, out, r.Stamp}
	out.Alive("", session, e.at)
	switch kind {
	case "system":
		p.system(e, session)
	case "stream_event":
		if !r.JSON.Get("parent_tool_use_id").Exists() {
			p.event(e, p.thread(session, ""), r.JSON.Get("event"))
		}
	case "assistant":
		p.assistant(e, p.speaker(e, session))
	case "user":
		p.user(e, p.speaker(e, session))
	case "tool_progress":
		if notice := r.JSON.Get("subagent_retry"); notice.Exists() {
			retryNotice(e, p.thread(session, cmp.Or(notice.Get("agent_id").Name(), p.subagent(e))), notice)
		}
	case "result":
		p.result(e, p.thread(session, ""))
	}
	return parsers.Understood
}

func (p *stream) thread(session, id string) *thread {
	t := p.Threads.find(session, id)
	t.Project, t.Version = p.Project, p.Version
	if id != "" {
		t.Flags = fact.Blind
		if slices.ContainsFunc(p.Tasks, func(k task) bool { return k.ID == id && k.IsForeground }) {
			t.Flags = 0
		}
	}
	return t
}

func (p *stream) speaker(e event, session string) *thread {
	return p.thread(session, p.subagent(e))
}

// subagent is the id of the sub-agent that a record is about, or "".
func (p *stream) subagent(e event) string {
	parent := e.JSON.Get("parent_tool_use_id")
	if parent.Peek() == "" {
		return ""
	}
	if id := e.JSON.Get("agent_id").Name(); id != "" {
		return id
	}
	call := fact.KeyOf(parent.Peek())
	for _, k := range slices.Backward(p.Tasks) {
		if k.Call == call {
			return k.ID
		}
	}
	return parent.Name()
}

func (p *stream) system(e event, session string) {
	switch record := e.JSON; record.Get("subtype").Peek() {
	case "init":
		p.init(e, session)
	case "status":
		if record.Get("status").Peek() == "requesting" {
			p.requesting(e, p.thread(session, ""))
		}
	case "api_retry":
		retryNotice(e, p.speaker(e, session), record)
	case "compact_boundary":
		p.thread(session, "").Bound = e.at
	case "task_started":
		if kind := record.Get("task_type").Peek(); kind == "" || kind == "local_agent" {
			started := task{fact.KeyOf(record.Get("tool_use_id").Peek()), record.Get("task_id").Name(), record.Get("is_backgrounded").IsFalse()}
			p.Tasks = parsers.AppendBounded(p.Tasks, started, maxThreads)
		}
	case "task_notification":
		p.endTask(e, session, record.Get("task_id").Name())
	}
}

// init opens each prompt, whether or not the process is new.
func (p *stream) init(e event, session string) {
	p.Project, p.Version = e.Keep(parsers.Project(e.JSON.Get("cwd").Text())), e.JSON.Get("claude_code_version").Name()
	t := p.thread(session, "")
	t.HasEvents, t.Streamed = false, ""
	t.reset(e)
	t.Model, _, _ = strings.Cut(e.JSON.Get("model").Name(), "[") // A suffix such as [1m] is the agent's own.
	t.IsModelsTurn, t.StartsAtBound, t.Flags = true, parseRelease(p.Version).isBefore(retryNoticeRelease), 0
	if t.StartsAtBound {
		t.Flags = fact.Blind
	}
	t.mark(e, fact.Prompt)
}

func (p *stream) requesting(e event, t *thread) {
	t.HasEvents, t.Streamed, t.StartsAtBound, t.Flags = true, "", false, 0
	if t.Open.ResponseID != "" && t.Open.Verdict != fact.Final {
		t.fail(e, fact.BrokenStream)
	}
	t.abandon(e)
	t.begin(e, e.key(), "")
}

func retryNotice(e event, t *thread, notice jsonview.Value) {
	cause := fact.NewError(notice.Get("error_status").Int(), "", "")
	if cause.Status == 0 {
		cause.Type = connectionError
	}
	t.retry(e, cause, notice.Get("retry_delay_ms").Count(), notice.Get("attempt").Int())
}

func (p *stream) event(e event, t *thread, chunk jsonview.Value) {
	kind := chunk.Get("type").Peek()
	if kind == "message_start" {
		p.messageStart(e, t, chunk.Get("message"))
		return
	}
	f := &t.Open
	if !t.isOpen() || f.Verdict == fact.Final {
		return
	}
	if seen := parsers.JudgeKind(kind, chunk); seen != parsers.Invisible {
		isFirst := f.FirstChunk == 0
		f.Chunk(e.at, t.LastChunk, seen == parsers.Reasoning)
		if t.LastChunk = e.at; isFirst {
			e.out.Emit(f)
		}
	}
	// The agent invents a message_stop after a cut or an interrupt, so only a stop reason means success.
	if kind == "message_delta" && chunk.Get("delta", "stop_reason").Peek() != "" {
		usage := readUsage(chunk.Get("usage"))
		if f.Tokens.Input.Value == 0 {
			f.Tokens = usage.Or(f.Tokens) // Some gateways count the input only at the end.
		}
		f.Outcome, f.End, f.Tokens.Output = fact.Success, e.at, usage.Output
		t.close(e)
		t.Backoff, t.Bound = backoff{}, e.at
	}
}

func (p *stream) messageStart(e event, t *thread, message jsonview.Value) {
	t.loseUnfinished(e)
	t.closeAnswer(e)
	f := t.attempt(e)
	identify(f, message)
	f.Tokens = readUsage(message.Get("usage"))
	f.Tokens.Output = fact.Number{}
	// Despite its name, ttft_ms ends at this event, which shows the user nothing.
	if wait := e.JSON.Get("ttft_ms").Count(); wait.Known {
		if sent := e.at.Add(-fact.Millis(wait.Value)); f.Start != 0 && sent > f.Start.Add(maxPreparation) {
			f.Flags |= fact.Blind
		} else {
			f.Start, f.NotBefore, f.FirstByte = sent, 0, e.at
			f.Flags |= fact.StatedFirstByte
		}
	}
	t.HasEvents, t.Streamed = true, f.ResponseID
	e.out.Emit(f)
}

// loseUnfinished fails a stream that another answer replaces. When it broke is not known.
func (t *thread) loseUnfinished(e event) {
	if t.Open.ResponseID != "" && t.Open.Verdict != fact.Final {
		t.Bound = max(t.Bound, t.LastChunk)
		t.lose(e, fact.BrokenStream)
	}
}

func (p *stream) assistant(e event, t *thread) {
	message := e.JSON.Get("message")
	if isSynthetic(message) {
		if cause, _ := syntheticError(e.JSON); p.isResentSilently(cause.Status) {
			t.suspectResend()
			if t.isRetrying() {
				t.attempt(e).Flags |= fact.Blind
			}
		}
		t.giveUp(e, t.isAnnounced())
		return
	}
	e.out.Answer(p.Version)
	if t.HasEvents {
		if id := message.Get("id").Name(); id == t.Streamed && (id != "" || t.Open.FirstChunk != 0) {
			t.noteCalls(e, message.Get("content"), id)
			return
		}
		t.loseUnfinished(e)
		if t.Answer.Kind == 0 || t.isOpen() {
			t.attempt(e).Flags |= fact.Unstreamed
			t.suspectResend() // The agent always tries streaming first.
		}
	}
	t.block(e, message)
}

// isResentSilently reports whether the agent repeats a request on this status with no retry notice.
func (p *stream) isResentSilently(status int) bool {
	return status == http.StatusNotFound || status == http.StatusBadRequest && !parseRelease(p.Version).isBefore(requestRecordRelease)
}

// suspectResend states that the open attempt's start may be that of an earlier one, which left no record.
func (t *thread) suspectResend() {
	if t.Open.Start != 0 && t.Open.FirstByte == 0 {
		t.Open.Flags |= fact.Blind
	}
}

// isAnnounced reports whether the stream would have told of the attempt that is due. It is silent about retries.
func (t *thread) isAnnounced() bool {
	return t.HasEvents && !t.StartsAtBound && !t.isRetrying()
}

func (p *stream) user(e event, t *thread) {
	// A prompt that is echoed back says nothing about the request under way.
	if !e.JSON.Get("isReplay").IsTrue() {
		t.user(e, t.isAnnounced())
	}
}

func (p *stream) result(e event, t *thread) {
	if t.isOpen() && t.Open.Verdict != fact.Final {
		if t.Open.ResponseID != "" {
			t.fail(e, fact.BrokenStream)
		} else if e.JSON.Get("is_error").IsTrue() {
			t.fail(e, fact.Error{})
		}
	}
	t.reset(e)
	t.mark(e, fact.Ended)
}

func (p *stream) endTask(e event, session, id string) {
	if id == "" || !slices.ContainsFunc(p.Tasks, func(k task) bool { return k.ID == id }) {
		return
	}
	t := p.thread(session, id)
	if t.isRetrying() && e.JSON.Get("status").Peek() == "completed" {
		// The last answer of a foreground sub-agent is not forwarded, but its retries were.
		f := t.attempt(e)
		f.Outcome, f.End = fact.Success, e.at
		t.close(e)
	}
	t.reset(e)
	t.mark(e, fact.Ended)
	p.Threads = slices.DeleteFunc(p.Threads, func(other *thread) bool { return other == t })
}
