package qwen

import (
	"cmp"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// syntheticModel marks a message that the 1.0 engine wrote itself.
const syntheticModel = "<synthetic>"

// v1Transcript reads a transcript of the 1.0 engine, a session's or a sub-agent's, for its tokens.
// It dates only the ends, and those late.
type v1Transcript struct {
	Prompt, Model string `json:",omitzero"`
	// Asked is when the conversation last passed to the model.
	Asked fact.Time `json:",omitzero"`
}

// isV1Transcript knows the records and fields that Claude Code's transcript, which it resembles, does not have.
func isV1Transcript(r *parsers.Record) bool {
	record := r.JSON
	switch record.Get("type").Peek() {
	case "workspace-directories":
		return record.Get("directories").IsArray()
	case "user":
		return record.Get("businessIdentity").IsObject()
	case "assistant":
		return record.Get("responseGroupId").IsString() || record.Get("modelError").IsObject()
	default:
		return false
	}
}

func (p *v1Transcript) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	record, kind := r.JSON, r.JSON.Get("type").Peek()
	session, at := record.Get("sessionId").Session(), record.Get("timestamp").Time()
	if session == "" || isTranscript(record) || record.Get("requestId").Exists() && !isV1Transcript(r) {
		return parsers.Foreign
	}
	out.Alive("", session, at)
	switch kind {
	case "user":
		// A sub-agent has the session's id in place of a prompt's.
		if p.Asked = at; !record.Get("isSidechain").IsTrue() {
			p.Prompt = cmp.Or(record.Get("promptId").Name(), p.Prompt)
		}
	case "assistant":
		return p.assistant(r, session, at, out)
	}
	return parsers.Understood
}

func (p *v1Transcript) assistant(r *parsers.Record, session string, at fact.Time, out *parsers.Output) parsers.Reading {
	record, message := r.JSON, r.JSON.Get("message")
	f := fact.Fact{
		Kind: fact.Attempt, Session: session, Prompt: p.Prompt, At: at, End: at, Verdict: fact.Final, Flags: fact.Blind,
		Key:     fact.KeyOf(cmp.Or(record.Get("responseGroupId").Peek(), record.Get("uuid").Peek())),
		Version: record.Get("version").Name(), Project: r.Keep(parsers.Project(record.Get("cwd").Text())),
	}
	if record.Get("isSidechain").IsTrue() {
		f.Thread = record.Get("agentId").Name()
	}
	stopReason := message.Get("stop_reason").Peek()
	switch used, failure := message.Get("usage"), record.Get("modelError"); {
	case failure.IsObject():
		f.Outcome, f.Error = fact.Failure, fact.NewError(failure.Get("status").Int(), failure.Get("kind").Peek(), "")
	case message.Get("model").Text() == syntheticModel:
		return parsers.Understood
	case !used.IsObject():
		out.Answer(f.Version)
		return parsers.Understood
	default:
		f.Outcome, p.Model, f.ResponseID = fact.Success, message.Get("model").Name(), message.Get("id").Name()
		f.Tokens = usage(used.Get("input_tokens"), used.Get("cache_read_input_tokens"), used.Get("output_tokens"), used.Get("total_tokens"))
		if stopReason == "" && !f.Tokens.Output.Known {
			f.Outcome, f.Error = fact.Failure, fact.BrokenStream
		}
	}
	if at == 0 {
		return parsers.Incomplete
	}
	if f.Model = p.Model; p.Asked < at {
		f.NotBefore = p.Asked
	}
	out.Emit(&f)
	if f.Outcome == fact.Failure {
		p.Asked = at // After a cut the agent asks the model to go on, with no message.
	}
	if f.Thread != "" && stopReason == "end_turn" {
		out.Emit(&fact.Fact{Kind: fact.Ended, Session: session, Thread: f.Thread, At: at})
	}
	return parsers.Understood
}
