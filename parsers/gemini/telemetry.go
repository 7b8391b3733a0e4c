package gemini

import (
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

var telemetryFormat = &parsers.Format{
	Name:      telemetrySource,
	Recognise: func(r *parsers.Record) bool { return isTelemetry(r.JSON) },
	New:       func() parsers.Parser { return &telemetry{} },
	Guide: parsers.Guide{
		Where:  "the file that telemetry.outfile names",
		Switch: `"telemetry": {"enabled": true, "target": "local", "outfile": "<file>"} in ~/.gemini/settings.json`,
		Gives: []string{
			"prompt_id", "duration_ms", "attempt", "retries", "request_setup_ms", "retry_total_delay_ms",
			"input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "The first chunk, the end of an interrupted attempt, and the last 5 s before an error exit or a kill.",
	},
}

var telemetryUsage = usage{
	input: "input_token_count", cached: "cached_content_token_count", output: "output_token_count", thoughts: "thoughts_token_count",
}

const (
	eventPrefix = "gemini_cli."
	// maxCalls bounds the attempts that a parser remembers, over all the processes that share a file.
	maxCalls = 128
	// rejectionWindow is how soon after an answer the agent rejects it, if it does.
	rejectionWindow = fact.Second
	// batchWait covers the interval at which telemetry is written.
	batchWait = 6 * fact.Second
	// retryWindow is longer than any backoff.
	retryWindow = 15 * fact.Minute
)

// telemetry reads the OpenTelemetry SDK's records. Several processes may append to one file.
type telemetry struct {
	// Calls holds the attempts that are open, may be retried, or may yet be rejected.
	Calls []call `json:",omitempty"`
}

type call struct {
	// Caller stands for the session, prompt id and role, which are all that ties events together.
	Caller  fact.Key
	Attempt fact.Fact
}

func isTelemetry(record jsonview.Value) bool {
	return strings.HasPrefix(record.Get("attributes", "event.name").Peek(), eventPrefix) ||
		record.Get("instrumentationScope", "name").Peek() == "gemini-cli"
}

func (p *telemetry) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	event := r.JSON.Get("attributes")
	name := event.Get("event.name").Peek()
	if !isTelemetry(r.JSON) {
		if name == "" && r.JSON.Get("resource").Exists() {
			return parsers.Understood // Metrics, and the spans of libraries.
		}
		return parsers.Foreign
	}
	name, isOwn := strings.CutPrefix(name, eventPrefix)
	if !isOwn {
		return parsers.Understood
	}
	head := fact.Fact{At: event.Get("event.timestamp").Time(), Session: event.Get("session.id").Name()}
	if head.At == 0 || head.Session == "" {
		if strings.HasPrefix(name, "api_") {
			return parsers.Incomplete
		}
		return parsers.Understood
	}
	out.Alive("", head.Session, head.At)
	p.forget(head.At)
	switch name {
	case "api_request":
		out.Emit(p.begin(newCall(r, event, head)))
	case "api_response", "api_error":
		p.end(newCall(r, event, head), event, name == "api_response", out)
	case "chat.content_retry":
		p.reject(head, fact.Retried, out)
	case "chat.content_retry_failure":
		p.reject(head, fact.Final, out)
	case "user_prompt":
		head.Kind, head.Prompt = fact.Prompt, event.Get("prompt_id").Name()
		p.boundary(head, out)
	case "conversation_finished":
		head.Kind = fact.Ended
		p.boundary(head, out)
	case "agent.finish":
		if head.Kind, head.Thread = fact.Ended, event.Get("agent_id").Name(); head.Thread != "" {
			p.boundary(head, out)
		}
	}
	return parsers.Understood
}

func newCall(r *parsers.Record, event jsonview.Value, a fact.Fact) call {
	role := event.Get("role").Peek()
	a.Kind, a.Start, a.Prompt, a.Model = fact.Attempt, a.At, event.Get("prompt_id").Name(), event.Get("model").Name()
	switch role {
	case "":
		a.Role = fact.Anyone
	case "main":
		a.Role = fact.Main
	case "subagent":
		a.Role, a.Thread = fact.Subagent, a.Prompt
		if turn := strings.LastIndexByte(a.Prompt, '#'); turn >= 0 {
			a.Thread = r.Keep(a.Prompt[:turn])
		}
	default:
		a.Role = fact.Side
		if strings.HasPrefix(role, "utility_") {
			a.Flags = fact.Unstreamed
		}
	}
	switch event.Get("auth_type").Peek() {
	case "gemini-api-key":
		a.Provider = "gcp.gemini"
	case "vertex-ai":
		a.Provider = "gcp.vertex_ai"
	case "oauth-personal":
		a.Provider = "gcp.gen_ai"
	}
	return call{Caller: fact.KeyOf(a.Session, a.Prompt, role), Attempt: a}
}

// forget drops the attempts that no later event can concern.
func (p *telemetry) forget(now fact.Time) {
	p.Calls = slices.DeleteFunc(p.Calls, func(c call) bool {
		// Another process's batch may be written between an answer and its rejection.
		return c.Attempt.Outcome == fact.Success && now > c.Attempt.End.Add(2*batchWait) ||
			c.Attempt.Outcome == fact.Failure && now > c.Attempt.End.Add(retryWindow)
	})
}

// begin remembers a new attempt. One caller can have several requests under way, such as parallel
// searches, so each request has a lane of its own and a retry takes over that of the failure.
func (p *telemetry) begin(next call) *fact.Fact {
	a := &next.Attempt
	a.Key = next.Caller.With(int64(a.At))
	for slices.ContainsFunc(p.Calls, func(c call) bool { return c.Attempt.Key == a.Key }) {
		a.Key = a.Key.With(1)
	}
	a.Lane = a.Key
	if i := slices.IndexFunc(p.Calls, func(c call) bool {
		return c.Caller == next.Caller && c.Attempt.Outcome == fact.Failure && c.Attempt.Verdict != fact.Final && c.Attempt.End <= a.Start
	}); i >= 0 {
		a.Lane = p.Calls[i].Attempt.Lane
		p.Calls = slices.Delete(p.Calls, i, i+1)
	}
	p.Calls = parsers.AppendBounded(p.Calls, next, maxCalls)
	return &p.Calls[len(p.Calls)-1].Attempt
}

func (p *telemetry) end(ended call, event jsonview.Value, isAnswer bool, out *parsers.Output) {
	end, duration := ended.Attempt.At, event.Get("duration_ms").Count()
	ended.Attempt.Start = 0
	if duration.Known && duration.Value < int64(end) {
		ended.Attempt.Start = end.Add(fact.Millis(-duration.Value))
	}
	a := p.open(ended)
	if a == nil {
		a = p.begin(ended)
	}
	if start := ended.Attempt.Start; start != 0 {
		a.Start, a.Flags = start, a.Flags|fact.StatedDuration
	}
	if !isAnswer {
		status := event.Get("status_code").Int()
		fail(a, end, newError(status, event.Get("error.type").Peek(), event.Get("error").Text()), verdictAfter(status))
		out.Emit(a)
		return
	}
	out.Answer("")
	a.End, a.Outcome, a.Tokens = end, fact.Success, telemetryUsage.read(event)
	if a.Role != fact.Side {
		// A rejection follows at once, but may fall into the next batch.
		if a.Hold = rejectionWindow; event.Get("output_token_count").Int() == 0 {
			a.Hold = batchWait
		}
	}
	out.Emit(a)
}

// open finds the caller's open attempt that began nearest to when the ended one did.
func (p *telemetry) open(ended call) *fact.Fact {
	const slack = 2 * fact.Second
	var best *fact.Fact
	start, nearest := ended.Attempt.Start, fact.Time(slack)
	for i := range p.Calls {
		c := &p.Calls[i]
		if c.Caller != ended.Caller || c.Attempt.Outcome != fact.Open {
			continue
		}
		if gap := max(c.Attempt.Start-start, start-c.Attempt.Start); start == 0 || gap < nearest {
			best, nearest = &c.Attempt, gap
		}
	}
	return best
}

// reject turns the session's latest answer into a failure, or settles the verdict of a broken stream.
func (p *telemetry) reject(head fact.Fact, verdict fact.Verdict, out *parsers.Output) {
	var latest *fact.Fact
	since := head.At.Add(-rejectionWindow)
	for i := range p.Calls {
		a := &p.Calls[i].Attempt
		if a.Session != head.Session || a.Role == fact.Side || a.End < since || a.End > head.At {
			continue
		}
		latest, since = a, a.End
	}
	if latest == nil {
		return
	}
	if latest.Outcome == fact.Success {
		latest.Error = fact.Rejected
	}
	fail(latest, latest.End, latest.Error, verdict)
	out.Emit(latest)
}

// boundary states the start or end of a prompt or sub-agent, after which its attempts have no sequel.
func (p *telemetry) boundary(edge fact.Fact, out *parsers.Output) {
	p.Calls = slices.DeleteFunc(p.Calls, func(c call) bool {
		a := &c.Attempt
		if a.Session != edge.Session || edge.Thread != "" && a.Thread != edge.Thread {
			return false
		}
		if a.Outcome != fact.Open {
			return true
		}
		if a.Thread != edge.Thread || a.Role&fact.Side != 0 {
			return false // It may run on in the background.
		}
		a.Verdict = fact.Final
		out.Emit(a)
		return true
	})
	out.Emit(&edge)
}
