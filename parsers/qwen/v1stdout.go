package qwen

import (
	"cmp"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// v1Stdout reads the stream-json output of the 1.0 engine, which announces every retry but counts no tokens.
type v1Stdout struct{ streams }

// isV1Stdout knows the init line, which names no agent, and a usage block that carries a request id.
func isV1Stdout(r *parsers.Record) bool {
	record := r.JSON
	if !record.Get("session_id").IsString() {
		return false
	}
	if isInit(record) {
		return record.Get("protocol_version").IsString() && !record.Get("claude_code_version").Exists()
	}
	return record.Get("event", "message", "usage", "request_id").IsString()
}

func (p *v1Stdout) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind := r.JSON.Get("type").Peek()
	s, reading := p.route(r, kind, isV1Stdout, out)
	if s == nil {
		return reading
	}
	switch kind {
	case "stream_event":
		p.event(s, r.JSON.Get("event"), r.Stamp, out)
	case "assistant":
		p.assistant(s, r.JSON.Get("message"), r.Stamp, out)
	case "user":
		p.user(s, r, out)
	case "system":
		p.system(s, r, out)
	case "result":
		s.end(r.Stamp, out)
	}
	return parsers.Understood
}

func (*v1Stdout) system(s *stream, r *parsers.Record, out *parsers.Output) {
	switch r.JSON.Get("subtype").Peek() {
	case "init":
		s.prompt(r, out)
	case "api_retry":
		s.resume(r.Stamp, out)
		s.discard(out)
		out.Emit(&fact.Fact{
			Kind: fact.Failed, Session: s.Session, At: r.Stamp, Verdict: fact.Retried, Model: s.Model,
			Error:  fact.NewError(r.JSON.Get("error_status").Int(), r.JSON.Get("error").Peek(), ""),
			Number: r.JSON.Get("attempt").Count(), Delay: r.JSON.Get("retry_delay_ms").Count(),
		})
	}
}

func (*v1Stdout) event(s *stream, event jsonview.Value, at fact.Time, out *parsers.Output) {
	switch event.Get("type").Peek() {
	case "message_start":
		s.resume(at, out)
		s.Model = cmp.Or(s.Model, event.Get("message", "model").Name())
		s.Attempt.ResponseID = event.Get("message", "id").Name()
	case "message_stop":
		if s.Stopped = true; s.isOpen() && s.LastChunk != 0 {
			s.finish(fact.Success, s.LastChunk, out)
		}
	default:
		if seen := parsers.Judge(event); seen != parsers.Invisible {
			s.resume(at, out)
			s.reopen(out)
			s.chunk(at, seen, out)
		}
	}
}

func (*v1Stdout) assistant(s *stream, message jsonview.Value, at fact.Time, out *parsers.Output) {
	if message.Get("model").Text() == syntheticModel {
		switch text := message.Get("content").First().Get("text").Peek(); {
		case strings.HasPrefix(text, "Model response interrupted.") && s.isOpen():
			s.Attempt.Error, s.Stopped = fact.BrokenStream, true
			s.finish(fact.Failure, at, out)
		case strings.HasPrefix(text, "inference.") || statusWithin(text) != 0:
			s.resume(at, out)
			s.Attempt.Error, s.Stopped = v1Error(text), true
			s.finish(fact.Failure, at, out)
		}
		return
	}
	out.Answer(s.Version)
	s.noteCalls(message, at)
	if s.LastChunk == 0 {
		// Without partial messages, only the line of the next block tells that this one was not the last.
		s.resume(at, out)
		f := &s.Attempt
		f.Outcome, f.Verdict, f.End, f.Hold, f.ResponseID = fact.Success, fact.Final, at, resendHold, message.Get("id").Name()
		out.Emit(f)
	}
}

// user reads a tool's result. The line comes late, at times after the next request has begun, but has its own time.
func (*v1Stdout) user(s *stream, r *parsers.Record, out *parsers.Output) {
	start := r.JSON.Get("timestamp").Time()
	if !s.closeCalls(r.JSON.Get("message"), cmp.Or(start, r.Stamp), true, out) {
		return
	}
	switch f := &s.Attempt; {
	case !s.isOpen():
		if start < f.End {
			start = 0
		}
		s.begin(r.Stamp, start, out)
	case start > max(f.Start, f.NotBefore) && (f.FirstChunk == 0 || start < f.FirstChunk):
		f.Start = start
		out.Emit(f)
	}
}
