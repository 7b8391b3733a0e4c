package qwen

import (
	"cmp"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// requestLog reads a file that holds one attempt's request and answer, dated at its end.
type requestLog struct{}

func isRequestLog(r *parsers.Record) bool {
	system := r.JSON.Get("system")
	if !system.IsObject() || !r.JSON.Get("request").IsObject() {
		return false
	}
	// Someone who shares a log may have emptied what it says of their machine.
	return system.Get("nodeVersion").IsString() ||
		r.JSON.Get("timestamp").IsString() && (r.JSON.Get("response").IsObject() || r.JSON.Get("error").IsObject())
}

func (requestLog) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	if !isRequestLog(r) {
		return parsers.Foreign
	}
	request, response, failure := r.JSON.Get("request"), r.JSON.Get("response"), r.JSON.Get("error")
	at := r.JSON.Get("timestamp").Time()
	if at == 0 {
		return parsers.Incomplete
	}
	f := fact.Fact{
		Kind: fact.Attempt, At: at, End: at, Outcome: fact.Success,
		Model: request.Get("model").Name(), ResponseID: response.Get("id").Name(),
	}
	readContext(&f, r.JSON)
	f.Key = f.Lane.With(int64(fact.KeyOf(f.ResponseID))).With(int64(at))
	if request.Get("stream").IsFalse() {
		f.Flags = fact.Unstreamed
	}
	switch used := response.Get("usage"); {
	case failure.Exists():
		message := failure.Get("message").Text()
		fail(&f, fact.LeadingStatus(message), "", message)
	case f.Role != fact.Side && isEmptyStream(request, response):
		f.Outcome, f.Error = fact.Failure, fact.Rejected
	default:
		f.Tokens = usage(used.Get("prompt_tokens"), used.Get("prompt_tokens_details", "cached_tokens"),
			used.Get("completion_tokens"), used.Get("total_tokens"))
	}
	out.Alive("", f.Session, at)
	out.Emit(&f)
	return parsers.Understood
}

func readContext(f *fact.Fact, record jsonview.Value) {
	promptID := record.Get("context", "promptId").Name()
	if f.Role = fact.Anyone; promptID != "" {
		setCaller(f, promptID)
		admitSideCalls(f)
		session, _, _ := strings.Cut(promptID, "#")
		f.Session = cmp.Or(record.Get("context", "sessionId").Name(), asSession(session))
	}
	if promptID == "" || f.Role == fact.Side && !strings.HasPrefix(promptID, compression) {
		// Old versions give no id, and side calls of one kind share theirs, but a retry sends the same messages.
		f.Lane = fact.KeyOf(record.Get("request", "messages").Raw())
	}
}

// isEmptyStream reports an answer that the agent rejects: nothing at all, or only reasoning after a tool's result.
func isEmptyStream(request, response jsonview.Value) bool {
	choices := response.Get("choices")
	message := choices.First().Get("message")
	if !request.Get("stream").IsTrue() || !choices.IsArray() || message.Get("content").Peek() != "" || message.Get("tool_calls").First().Exists() {
		return false
	}
	var last jsonview.Value
	for sent := range request.Get("messages").Items() {
		last = sent
	}
	return message.Get("reasoning_content").Peek() == "" || last.Get("role").Peek() == "tool"
}
