package codex

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// execOutput reads the output of exec --json. Its items do not mark where requests begin
// and end, and its usage is a running total, so only a failed turn makes a request.
type execOutput struct {
	Thread string `json:",omitzero"`
}

func isExecOutput(r *parsers.Record) bool {
	switch r.JSON.Get("type").Peek() {
	case "thread.started":
		return r.JSON.Get("thread_id").IsString()
	case "turn.failed":
		// Where stderr is merged in, the text log has held the stream since the thread started.
		return r.JSON.Get("error", "message").IsString()
	}
	return false
}

func (p *execOutput) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind := r.JSON.Get("type").Peek()
	switch subject, _, _ := strings.Cut(kind, "."); {
	case subject != "thread" && subject != "turn" && subject != "item" && subject != "error":
		return parsers.Foreign
	case r.Stamp == 0:
		return parsers.Undated
	case kind == "thread.started":
		p.Thread = r.JSON.Get("thread_id").Name()
	case kind == "turn.failed":
		if p.Thread == "" {
			return parsers.Incomplete
		}
		out.Emit(&fact.Fact{
			Kind: fact.Attempt, Session: p.Thread, Role: anyCall, At: r.Stamp, End: r.Stamp,
			Outcome: fact.Failure, Verdict: fact.Final, Flags: fact.Blind, Error: turnError(r.JSON.Get("error")),
		})
	}
	return parsers.Understood
}
