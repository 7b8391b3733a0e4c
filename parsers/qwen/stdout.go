package qwen

import (
	"cmp"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// errorMark opens the text that the agent prints in place of an answer, or after a broken one.
const errorMark = "[API Error: "

// isRejection knows the errors with which the agent gives up on answers that it cannot use.
func isRejection(report string) bool {
	return strings.HasPrefix(report, "Model stream ended ") || strings.HasPrefix(report, "Model response ")
}

// stdout reads the stream-json output of 0.x, which shows no HTTP retry.
type stdout struct{ streams }

// isStdout knows the init line and, where that was rotated away, the lines that put their uuid second.
func isStdout(r *parsers.Record) bool {
	if !r.JSON.Get("session_id").IsString() {
		return false
	}
	raw := r.JSON.Raw()
	return r.JSON.Get("qwen_code_version").IsString() || strings.HasPrefix(raw, `{"type":"stream_event","uuid":`) ||
		strings.HasPrefix(raw, `{"type":"user","uuid":`) && r.JSON.Get("message", "content").First().Get("is_error").Exists() ||
		r.JSON.Get("message", "usage", "total_tokens").Exists()
}

func (p *stdout) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	kind := r.JSON.Get("type").Peek()
	s, reading := p.route(r, kind, isStdout, out)
	if s == nil {
		return reading
	}
	switch kind {
	case "stream_event":
		p.event(s, r.JSON.Get("event"), r.Stamp, out)
	case "assistant":
		p.assistant(s, r.JSON.Get("message"), r.Stamp, out)
	case "user":
		p.user(s, r.JSON.Get("message"), r.Stamp, out)
	case "system":
		p.system(s, r, out)
	case "result":
		// A sub-agent that fails prints one too, while its call is pending.
		if len(s.Calls) == 0 && (!s.isOpen() || s.Stopped) {
			s.end(r.Stamp, out)
		}
	}
	return parsers.Understood
}

func (*stdout) system(s *stream, r *parsers.Record, out *parsers.Output) {
	switch r.JSON.Get("subtype").Peek() {
	case "init":
		s.prompt(r, out)
	case "retry":
		s.resume(r.Stamp, out)
		s.discard(out)
	}
}

func (*stdout) event(s *stream, event jsonview.Value, at fact.Time, out *parsers.Output) {
	kind := event.Get("type").Peek()
	if kind == "message_stop" {
		s.Stopped = true
		s.release(out)
		return
	}
	seen := parsers.JudgeKind(kind, event)
	if seen == parsers.Invisible {
		return
	}
	s.resume(at, out)
	s.reopen(out)
	s.Stopped = false
	s.clearSuspect(out)
	switch text := event.Get("delta", "text"); {
	case strings.HasPrefix(text.Peek(), errorMark):
		s.Suspect = at
	case seen == parsers.Reasoning || text.Exists():
		s.chunk(at, seen, out)
	default:
		// A tool call is held back until the stream ends, so it dates neither a stall nor the first answer.
		s.Attempt.FirstChunk, s.LastChunk = cmp.Or(s.Attempt.FirstChunk, at), at
	}
}

// clearSuspect counts a chunk that only quoted an error.
func (s *stream) clearSuspect(out *parsers.Output) {
	if at := s.Suspect; at != 0 {
		s.Suspect = 0
		s.chunk(at, parsers.Answer, out)
	}
}

func (p *stdout) assistant(s *stream, message jsonview.Value, at fact.Time, out *parsers.Output) {
	s.resume(at, out)
	s.Model = cmp.Or(s.Model, message.Get("model").Name())
	s.noteCalls(message, at)
	used := message.Get("usage")
	tokens := usage(used.Get("input_tokens"), used.Get("cache_read_input_tokens"), used.Get("output_tokens"), used.Get("total_tokens"))
	report, isError := errorReport(message)
	isError = isError && len(s.Calls) == 0 && (s.Suspect != 0 || s.LastChunk == 0)
	// Before the retry lines came, the usage of a rejected answer stayed on until the error that ended its retries.
	mayBeStale := isError && s.Suspect != 0 && !isAtLeast(s.Version, retryLineRelease)
	switch {
	case isError && isRejection(report):
		// This report carries the usage of the answer that was rejected.
		s.Attempt.Error = fact.Rejected
		s.finish(fact.Failure, cmp.Or(s.Suspect, at), out)
	case (tokens.Output.Known || tokens.Input.Known) && !mayBeStale || len(s.Calls) > 0:
		out.Answer(s.Version)
		p.succeed(s, tokens, at, out)
	case isError:
		// The text could be a quotation, so of an HTTP error only the status is kept.
		status := fact.LeadingStatus(report)
		if status != 0 {
			report = ""
		}
		s.Attempt.Error = fact.NewError(status, "", report)
		s.finish(fact.Failure, cmp.Or(s.Suspect, at), out)
	}
}

func (*stdout) succeed(s *stream, tokens fact.Tokens, at fact.Time, out *parsers.Output) {
	s.clearSuspect(out)
	f, end := &s.Attempt, cmp.Or(s.LastChunk, at)
	if len(s.Calls) > 0 && f.FirstAnswer == 0 && end-f.FirstChunk <= instant {
		f.FirstChunk, f.MaxGap = 0, fact.Number{}
	}
	f.Tokens = tokens
	s.finish(fact.Success, end, out)
}

func errorReport(message jsonview.Value) (report string, found bool) {
	for block := range message.Get("content").Items() {
		text := block.Get("text").Peek()
		if i := strings.LastIndex(text, errorMark); i >= 0 {
			report, found = strings.TrimSuffix(text[i+len(errorMark):], "]"), true
		}
	}
	return report, found
}

// user reads a tool's result. The next request begins at the last of them.
func (*stdout) user(s *stream, message jsonview.Value, at fact.Time, out *parsers.Output) {
	// Calls are stated only where they can be joined to the chat file's.
	if !s.closeCalls(message, at, isAtLeast(s.Version, callIDRelease), out) {
		return
	}
	if s.isOpen() && s.LastChunk == 0 {
		s.Attempt.Start = at
		out.Emit(&s.Attempt)
		return
	}
	if s.isOpen() {
		s.Attempt.Verdict = fact.Final
		out.Emit(&s.Attempt)
	}
	s.begin(at, at, out)
}
