package claude

import (
	"cmp"
	"math"
	"path"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

const (
	// sideCallsID stands in for a sub-agent's id in the file of compaction calls.
	sideCallsID = "model-calls"
	// unnamedSidechain is the thread of sub-agents from before they had ids.
	unnamedSidechain = "sidechain"
)

func isTranscript(r *parsers.Record) bool {
	record := r.JSON
	if !record.Get("sessionId").IsString() {
		return false
	}
	switch record.Get("type").Peek() {
	case "queue-operation", "api-request", "api-request-route":
		return true
	case "user", "assistant":
		message := record.Get("message")
		return (message.Get("content").Exists() || message.Get("usage").Exists()) && !isLookalike(record)
	case "system", "attachment":
		return record.Get("isSidechain").Exists() && !record.Get("systemPayload").Exists() && !isLookalike(record)
	default:
		return false
	}
}

// isLookalike tells the records of Qwen Code 1, which copies this format under its own version number.
func isLookalike(record jsonview.Value) bool {
	version := record.Get("version").Peek()
	return version != "" && parseRelease(version).isBefore(entrypointRelease) && record.Get("entrypoint").Exists()
}

// transcript reads the conversation of a session, of a sub-agent, or the session's compaction calls.
type transcript struct {
	Threads threads `json:",omitempty"`
	// Announces means that api-request records tell of each attempt's start.
	Announces bool `json:",omitzero"`
	// Born is when the session took its first prompt. A fork then writes the older history that it inherits.
	Born fact.Time `json:",omitzero"`
	// SideCall is the compaction under way.
	SideCall fact.Fact `json:",omitzero"`
}

// Parse implements parsers.Parser.
func (p *transcript) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind, session := r.JSON.Get("type").Peek(), r.JSON.Get("sessionId").Session()
	if kind == "workspace-directories" || session == "" && r.JSON.Get("session_id").Exists() {
		return parsers.Foreign
	}
	e := event{r, out, r.JSON.Get("timestamp").Time()}
	isMessage := kind == "user" || kind == "assistant"
	if isMessage && (isLookalike(r.JSON) || r.JSON.Get("message", "parts").Exists()) {
		return parsers.Foreign
	}
	if isMessage || kind == "system" {
		if reading := p.vet(e, session); reading != parsers.Understood {
			return reading
		}
	}
	if e.at == 0 || session == "" {
		if kind == "api-request" {
			return parsers.Incomplete
		}
		return parsers.Understood
	}
	out.Alive("", session, e.at)
	p.read(e, kind, session)
	return parsers.Understood
}

// vet refuses a message that cannot be placed, or that belongs to the session from which this one was forked.
func (p *transcript) vet(e event, session string) parsers.Reading {
	origin := cmp.Or(e.JSON.Get("requestSessionId").Name(), e.JSON.Get("forkedFrom", "sessionId").Name(), session)
	if e.at != 0 && e.at < p.Born {
		return parsers.Copied
	}
	if origin != session {
		p.thread(e, session).disown(e)
		return parsers.Copied
	}
	if message := e.JSON.Get("message"); message.Get("role").Peek() == "assistant" && !isSynthetic(message) {
		e.out.Answer(e.JSON.Get("version").Name())
	}
	if e.at == 0 || session == "" {
		return parsers.Incomplete
	}
	p.Born = 0
	return parsers.Understood
}

func (p *transcript) read(e event, kind, session string) {
	switch kind {
	case "queue-operation":
		if len(p.Threads) == 0 && e.JSON.Get("operation").Peek() == "dequeue" {
			p.Born = e.at
		}
	case "api-request":
		p.request(e, session)
	case "user":
		p.user(e, p.thread(e, session))
	case "assistant":
		p.assistant(e, p.thread(e, session))
	case "system":
		p.system(e, p.thread(e, session))
	case "attachment":
		if attachment := e.JSON.Get("attachment"); attachment.Get("type").Peek() == "model_call" {
			p.sideCall(e, p.thread(e, session), attachment)
		}
	default:
		if e.JSON.Get("message", "usage").Exists() {
			e.out.Answer(e.JSON.Get("version").Name())
		}
	}
}

// thread finds a message's thread and brings its surroundings up to date.
func (p *transcript) thread(e event, session string) *thread {
	id := e.JSON.Get("agentId").Name()
	if id == "" && e.JSON.Get("isSidechain").IsTrue() {
		id = cmp.Or(subagentOf(e.Path), unnamedSidechain)
	}
	t := p.Threads.find(session, id)
	if version := e.JSON.Get("version").Peek(); version != t.Version {
		t.Version = e.Keep(version)
		p.Announces = !parseRelease(version).isBefore(requestRecordRelease)
	}
	if project := parsers.Project(e.JSON.Get("cwd").Text()); project != "" && project != t.Project {
		t.Project = e.Keep(project)
	}
	switch {
	case id != "":
		t.Flags = fact.Blind | fact.MayBeCopy
	case !p.Announces && e.JSON.Get("entrypoint").Peek() == "cli":
		t.Flags = 0 // The terminal UI writes an api_error record for each retry.
	default:
		t.Flags = fact.Blind
	}
	return t
}

// subagentOf reads the id in the name of a sub-agent's file.
func subagentOf(file string) string {
	if name, isSubagent := strings.CutPrefix(path.Base(file), "agent-"); isSubagent {
		id, _, _ := strings.Cut(name, ".")
		return id
	}
	return ""
}

// request reads the start of an attempt. The record names no thread, so it goes with the message before it.
func (p *transcript) request(e event, session string) {
	id := subagentOf(e.Path)
	if len(p.Threads) > 0 {
		id = p.Threads[len(p.Threads)-1].ID
	}
	t := p.Threads.find(session, id)
	p.Announces, p.Born = true, 0
	key := e.key()
	if ref := e.JSON.Get("id").Peek(); ref != "" {
		key = fact.KeyOf(ref)
	}
	t.begin(e, key, e.JSON.Get("params", "model").Name())
}

func (p *transcript) user(e event, t *thread) {
	promptID := e.JSON.Get("promptId").Name()
	if t.ID == sideCallsID {
		p.SideCall.Prompt = promptID
		return
	}
	kind := t.user(e, p.Announces)
	if promptID != "" || kind == promptRecord {
		t.Prompt = promptID
	}
	switch {
	case kind == promptRecord && t.ID == "":
		t.mark(e, fact.Prompt)
	case kind == interruptRecord, kind == toolInterruptRecord:
		t.mark(e, fact.Ended)
	}
	if t.Open.Start != 0 {
		t.abandon(e) // Attempts at one answer have no message between them.
	} else if t.IsModelsTurn && !p.Announces {
		t.expect(e)
	}
}

func (p *transcript) assistant(e event, t *thread) {
	var isOver bool
	switch message := e.JSON.Get("message"); {
	case t.ID == sideCallsID, !message.IsObject():
	case isSynthetic(message):
		isOver = t.giveUp(e, p.Announces)
	default:
		isOver = t.block(e, message)
	}
	if isOver {
		t.mark(e, fact.Ended)
	}
}

func (p *transcript) system(e event, t *thread) {
	switch e.JSON.Get("subtype").Peek() {
	case "api_error":
		t.retry(e, retryCause(e.JSON), e.JSON.Get("retryInMs").Count(), e.JSON.Get("retryAttempt").Int())
		if !p.Announces {
			t.expect(e)
		}
	case "turn_duration":
		t.reset(e)
		t.mark(e, fact.Ended)
	}
}

// retryCause reads the SDK's error, which older releases write whole and newer ones as text.
func retryCause(record jsonview.Value) fact.Error {
	cause := record.Get("error")
	body := cause.Get("error", "error")
	text := cmp.Or(body.Get("message").Text(), cause.Get("message").Text(), cause.Get("cause", "code").Text(), record.Get("cause", "code").Text())
	return readError(cause.Get("status").Int(), body.Get("type").Peek(), text)
}

// sideCall reads the start or the end of an attempt at a compaction.
func (p *transcript) sideCall(e event, t *thread, attachment jsonview.Value) {
	f, sent, came := &p.SideCall, attachment.Get("sent"), attachment.Get("came")
	switch {
	case sent.Exists():
		if f.Kind != 0 && f.Outcome == fact.Open {
			f.Verdict = fact.Final
			e.out.Emit(f)
		}
		*f = fact.Fact{
			Kind: fact.Attempt, Key: e.key(), Lane: fact.KeyOf(attachment.Get("source").Peek()), At: e.at, Start: e.at, Session: t.Session, Role: fact.Side, Flags: fact.Blind,
			Model: sent.Get("model").Name(), Project: t.Project, Version: t.Version,
		}
	case !came.Exists() || f.Kind == 0 || f.Outcome != fact.Open:
		return
	case came.Get("isAnswered").IsTrue():
		f.End, f.Outcome, f.Tokens = e.at, fact.Success, readUsage(came.Get("usage"))
	case came.Get("isAborted").IsTrue():
		f.End, f.Outcome, f.Verdict, f.Error = e.at, fact.Failure, fact.Final, fact.Interrupted
	default:
		f.End, f.Outcome, f.Error = e.at, fact.Failure, fact.NewError(came.Get("status").Int(), "", "")
		if f.Error.Status != 0 && !isRetriable(f.Error) {
			f.Verdict = fact.Final
		}
	}
	e.out.Emit(f)
}

// disown withdraws the request under way, whose answer turns out to be a copy. A fork marks only the answers.
func (t *thread) disown(e event) {
	for _, key := range t.Backoff.Failures {
		f := t.fact(fact.Attempt, key, e.at)
		f.Outcome, f.Revision = fact.Void, math.MaxUint16
		e.out.Emit(&f)
	}
	t.reset(e)
}
