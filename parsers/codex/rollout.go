package codex

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// rollout reads one thread's record of its turns.
type rollout struct {
	Thread                                    string  `json:",omitzero"`
	Prompt, Model, Provider, Project, Version string  `json:",omitzero"`
	History                                   history `json:",omitzero"`
	Usage                                     usage   `json:",omitzero"`
	// InTurn is never set by 0.98, which has no turn records.
	InTurn bool `json:",omitzero"`
	// TurnRequests counts the requests that the turn has finished.
	TurnRequests int `json:",omitzero"`
	// RepeatsOnBreak means that usage is repeated only when a stream breaks, as from 0.145.
	// Older releases repeat it at the headers of every stream.
	RepeatsOnBreak bool    `json:",omitzero"`
	Request        request `json:",omitzero"`
	// Last is the attempts of the latest request, for as long as it may turn out to be a compaction.
	Last  []fact.Fact `json:",omitzero"`
	Tools []fact.Fact `json:",omitzero"`
}

const maxOpenTools = 64

func isRollout(r *parsers.Record) bool {
	switch r.JSON.Get("type").Peek() {
	case "session_meta":
		return r.JSON.Get("payload", "id").IsString()
	case "turn_context", "event_msg", "response_item", "token_usage_record":
		// The first line is damaged or gone.
		return r.JSON.Get("payload").IsObject() && rolloutName.MatchString(r.Path)
	}
	return false
}

var rolloutName = regexp.MustCompile(`rollout-[^/]*-([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.[^/]*$`)

func (p *rollout) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind, payload, at := r.JSON.Get("type").Peek(), r.JSON.Get("payload"), r.JSON.Get("timestamp").Time()
	if !payload.Exists() {
		return parsers.Foreign
	}
	if kind == "session_meta" {
		p.meet(r, at, out)
	} else if p.Thread == "" {
		if name := rolloutName.FindStringSubmatch(r.Path); name != nil {
			p.Thread = r.Keep(name[1])
		}
	}
	if at == 0 || p.Thread == "" {
		return parsers.Incomplete
	}
	if kind == "event_msg" {
		kind = payload.Get("type").Peek()
	}
	// A thread need not restate these after its copied history.
	switch kind {
	case "turn_context":
		p.Model = cmp.Or(payload.Get("model").Name(), p.Model)
	case "world_state":
		p.RepeatsOnBreak = true
	}
	if p.History.isCopy(p.Thread, kind, payload, at) {
		if kind == "token_count" {
			p.Usage.advance(payload.Get("info"))
		}
		return parsers.Copied
	}
	out.Alive("", p.Thread, at)
	if payload.Get("role").Peek() == "assistant" {
		out.Answer(p.Version)
	}
	p.record(r, kind, at, out)
	return parsers.Understood
}

func (p *rollout) record(r *parsers.Record, kind string, at fact.Time, out *parsers.Output) {
	switch payload := r.JSON.Get("payload"); kind {
	case "task_started", "turn_started":
		p.InTurn = true
		p.openTurn(cmp.Or(payload.Get("root_turn_id").Name(), payload.Get("turn_id").Name()), at, out)
	case "user_message":
		if !p.InTurn {
			p.openTurn("", at, out)
		}
	case "turn_context":
		p.Project = cmp.Or(r.Keep(parsers.Project(payload.Get("cwd").Text())), p.Project)
		if !p.InTurn {
			// 0.98 writes one as each stream attempt starts.
			p.Request.input(at)
			p.Request.IsSent = true
		}
	case "response_item":
		p.item(payload, at, out)
	case "item_completed":
		p.completed(payload)
	case "token_usage_record":
		p.usageRecord(payload, at, out)
	case "token_count":
		p.tokenCount(payload.Get("info"), at, out)
	case "compacted":
		p.compacted(at, out)
	case "task_complete", "turn_complete":
		p.taskComplete(payload, at, out)
		p.closeTurn(at, out)
	case "turn_aborted":
		p.aborted(at, out)
		p.closeTurn(at, out)
	}
}

// meet reads a session_meta record.
func (p *rollout) meet(r *parsers.Record, at fact.Time, out *parsers.Output) {
	meta := r.JSON.Get("payload")
	id := meta.Get("id").Name()
	if id == "" || id == p.Thread {
		return
	}
	if p.Thread != "" && p.History.beginsCopy(id) {
		return
	}
	subagent := meta.Get("source", "subagent")
	parent := cmp.Or(subagent.Get("thread_spawn", "parent_thread_id").Name(), meta.Get("parent_thread_id").Name())
	*p = rollout{
		Thread: id, Version: meta.Get("cli_version").Name(), Provider: meta.Get("model_provider").Name(),
		Project: r.Keep(parsers.Project(meta.Get("cwd").Text())),
		History: history{Born: at, Origin: cmp.Or(meta.Get("forked_from_id").Name(), parent)},
		Usage:   usage{IsInherited: meta.Get("history_base").Exists()},
	}
	if !subagent.Exists() {
		return
	}
	// The topmost ancestor, where it is named, holds even if the rollouts between are gone.
	if root := meta.Get("session_id").Name(); root != "" && root != id {
		parent = root
	}
	if parent != "" && parent != id {
		out.Emit(&fact.Fact{Kind: fact.Child, Session: id, Name: parent, At: at})
	}
}

// stamp gives a fact what the rollout knows of its place.
func (p *rollout) stamp(f fact.Fact) *fact.Fact {
	f.Session, f.Prompt, f.Project, f.Version = p.Thread, p.Prompt, p.Project, p.Version
	return &f
}

// openTurn also drops whatever a killed process left open.
func (p *rollout) openTurn(prompt string, at fact.Time, out *parsers.Output) {
	p.Prompt, p.TurnRequests, p.History.HasOwnTurn, p.Usage.IsAhead = prompt, 0, true, false
	p.Request, p.Last, p.Tools = request{Start: at, IsDue: true}, p.Last[:0], p.Tools[:0]
	out.Emit(p.stamp(fact.Fact{Kind: fact.Prompt, At: at}))
}

func (p *rollout) closeTurn(at fact.Time, out *parsers.Output) {
	out.Emit(p.stamp(fact.Fact{Kind: fact.Ended, At: at}))
	p.InTurn, p.Request, p.Last = false, request{}, p.Last[:0]
}

// item reads an entry of the conversation, which is written once it is complete.
func (p *rollout) item(item jsonview.Value, at fact.Time, out *parsers.Output) {
	switch kind := item.Get("type").Peek(); {
	case kind == "reasoning":
		p.output(at, false)
	case kind == "message" && item.Get("role").Peek() == "assistant":
		p.output(at, true)
	case strings.HasSuffix(kind, "_call"):
		p.output(at, true)
		if id := item.Get("call_id").Peek(); id != "" {
			name := item.Get("name").Name()
			if name == "" {
				name = strings.TrimSuffix(item.Get("type").Name(), "_call")
			}
			p.Tools = parsers.AppendBounded(p.Tools, newTool(id, name, at), maxOpenTools)
		}
	case strings.HasSuffix(kind, "_output"):
		p.Request.input(at)
		p.toolResult(item, at, out)
	case kind == "message" && strings.HasPrefix(item.Get("content").First().Get("text").Peek(), "<turn_aborted>"):
		p.Request.Aborted = at
	case kind == "message" || kind == "agent_message":
		p.Request.input(at)
	}
}

func (p *rollout) output(at fact.Time, isVisible bool) {
	q := &p.Request
	q.LastOutput, q.IsSent, q.HasAnswered = at, true, q.HasAnswered || isVisible
	p.Usage.IsAhead = false
}

// completed reads the record that dates an item's opening, or tells how a tool ended.
func (p *rollout) completed(payload jsonview.Value) {
	item, opened := payload.Get("item"), payload.Get("started_at_ms").Time()
	switch item.Get("type").Peek() {
	case "AgentMessage":
		p.Request.opens(opened, false)
	case "Reasoning":
		if hasText(item.Get("summary_text")) || hasText(item.Get("raw_content")) {
			p.Request.opens(opened, true)
		}
	default:
		if status := item.Get("status").Peek(); status == "failed" || status == "declined" {
			if i := p.openTool(item.Get("id")); i >= 0 {
				p.Tools[i].Outcome = fact.Failure
			}
		}
	}
}

func hasText(texts jsonview.Value) bool {
	for text := range texts.Items() {
		if text.Peek() != "" {
			return true
		}
	}
	return false
}

func (p *rollout) openTool(callID jsonview.Value) int {
	key := fact.KeyOf(callID.Peek())
	return slices.IndexFunc(p.Tools, func(tool fact.Fact) bool { return tool.Key == key })
}

func (p *rollout) toolResult(item jsonview.Value, at fact.Time, out *parsers.Output) {
	i := p.openTool(item.Get("call_id"))
	if i < 0 {
		return
	}
	tool := p.stamp(p.Tools[i])
	p.Tools, tool.End = slices.Delete(p.Tools, i, i+1), at

	const maxHeaderBytes = 160
	result := item.Get("output").Peek()
	for line := range strings.SplitSeq(result[:min(len(result), maxHeaderBytes)], `\n`) {
		if line == endsHeader {
			break
		}
		if strings.HasPrefix(line, "aborted by user") {
			tool.Outcome, p.Request.IsCancelled = fact.Failure, true
		} else if isFailedExit(line) {
			tool.Outcome = fact.Failure
		}
	}
	out.Emit(tool)
}
