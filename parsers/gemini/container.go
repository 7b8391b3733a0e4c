package gemini

import (
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

var containerFormat = &parsers.Format{
	Name:       containerSource,
	WithStderr: true,
	Recognise: func(r *parsers.Record) bool {
		return r.JSON.Get("type").Peek() == "init" && r.JSON.Get("session_id").IsString() && r.JSON.Get("timestamp").IsString()
	},
	New: func() parsers.Parser { return &container{} },
	Guide: parsers.Guide{
		Where:  "a container's stdout and stderr",
		Switch: "--output-format stream-json",
		Gives:  []string{"duration_ms", "attempt", "retries", "request_setup_ms", "retry_total_delay_ms", "ttft_ms", "first_output_ms", "sampling_ms"},
		BlindSpots: "Tokens, sub-agents, side requests, and answers that were rejected and sent again. " +
			"Reasoning is not printed, so the first chunk counts only where the chat shows that there was none.",
	},
}

const maxRunningTools = 128

var eventKinds = []string{"init", "message", "tool_use", "tool_result", "error", "result"}

// container reads a headless run's events from stdout, and its warnings from stderr.
type container struct {
	Source, Session, Model string
	// IsRouted means that an unseen request at the start of each prompt picks the model.
	IsRouted bool `json:",omitzero"`
	// Attempt is the request that awaits its confirmation, if any.
	Attempt   fact.Fact `json:",omitzero"`
	LastChunk fact.Time
	Tools     []runningTool `json:",omitempty"`
	Warnings  warnings      `json:",omitzero"`
	Runs      runs          `json:",omitzero"`
}

type runningTool struct{ ID, Name string }

func (p *container) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	event := r.JSON
	if !event.Exists() {
		if p.Runs.AreShared {
			return parsers.Understood
		}
		return p.stderr(r, out)
	}
	at := event.Get("timestamp").Time()
	if at == 0 {
		return parsers.Foreign
	}
	kind, role := event.Get("type").Peek(), event.Get("role").Peek()
	if !slices.Contains(eventKinds, kind) {
		return parsers.Foreign
	}
	if p.Runs.see(kind, at) {
		p.withdraw(out)
	}
	switch {
	case p.Runs.AreShared:
		return parsers.Incomplete
	case kind == "init":
		p.start(r, out)
	case kind == "message" && role == "user":
		p.abandon(out)
		out.Emit(&fact.Fact{Kind: fact.Prompt, Source: p.Source, At: at, Session: p.Session})
		p.request(at, p.IsRouted, out)
	case kind == "message" && role == "assistant":
		if event.Get("content").Peek() != "" {
			p.chunk(at, false, out)
		}
	case kind == "tool_use" && event.Get("tool_id").IsString():
		p.chunk(at, true, out)
		p.Tools = parsers.AppendBounded(p.Tools, runningTool{event.Get("tool_id").Name(), event.Get("tool_name").Name()}, maxRunningTools)
	case kind == "tool_result" && event.Get("tool_id").IsString():
		p.toolResult(event, at, out)
	case kind == "error" && event.Get("severity").IsString():
		// An answer that is empty or only reasoning has printed nothing.
		wasAnswered := p.Attempt.FirstChunk != 0 || strings.Contains(event.Get("message").Peek(), "The model returned ")
		if event.Get("severity").Peek() == "error" && wasAnswered && len(p.Tools) == 0 {
			p.fail(at, fact.Rejected, out)
		}
	case kind == "result" && event.Get("status").IsString():
		p.result(event.Get("error"), at, out)
	default:
		return parsers.Foreign
	}
	out.Alive(p.Source, p.Session, at)
	return parsers.Understood
}

func (p *container) start(r *parsers.Record, out *parsers.Output) {
	p.abandon(out)
	*p = container{Source: containerSource, Session: r.JSON.Get("session_id").Name(), Model: r.JSON.Get("model").Name(), Runs: p.Runs}
	if r.Stamp == 0 {
		p.Source = stdoutSource
	}
	if p.IsRouted = p.Model == "auto" || strings.HasPrefix(p.Model, "auto-"); p.IsRouted {
		p.Model = ""
	}
}

func (p *container) stderr(r *parsers.Record, out *parsers.Output) parsers.Reading {
	switch {
	case !isWarning(r.Text):
		if p.Warnings.LinesLeft > 0 {
			p.Warnings.more(r.Text, out)
		}
	case r.Stamp == 0:
		return parsers.Undated
	default:
		note := fact.Fact{Source: p.Source, At: r.Stamp, Session: p.Session, Role: fact.Anyone}
		if len(p.Tools) > 0 {
			note.Role = fact.Subagent | fact.Side
		} else if a := &p.Attempt; a.FirstChunk != 0 && p.LastChunk < r.Stamp && strings.HasPrefix(r.Text, attemptPrefix) {
			// What was printed so far came from an attempt that failed.
			a.FirstChunk, a.FirstAnswer, a.MaxGap = 0, 0, fact.Number{}
			out.Emit(a)
		}
		p.Warnings.begin(r.Text, note, out)
	}
	return parsers.Understood
}

// request starts a request, or moves its start to the latest result of a batch of tools.
func (p *container) request(at fact.Time, followsRouter bool, out *parsers.Output) {
	if p.Attempt.Kind == 0 {
		p.Attempt = fact.Fact{
			Kind: fact.Attempt, Source: p.Source, Key: fact.KeyOf(p.Session).With(int64(at)), At: at,
			Session: p.Session, Model: p.Model, Flags: fact.Blind | fact.MayMissReasoning,
		}
	}
	if followsRouter {
		p.Attempt.NotBefore = at
	} else {
		p.Attempt.Start = at
	}
	if len(p.Tools) == 0 {
		out.Emit(&p.Attempt)
	}
}

// chunk dates text or a tool call. A call is stated at once, as its result may be hours away.
func (p *container) chunk(at fact.Time, isCall bool, out *parsers.Output) {
	out.Answer("")
	if p.Attempt.Kind == 0 {
		return
	}
	isFirst := p.Attempt.FirstChunk == 0
	if isFirst {
		p.Tools = p.Tools[:0] // Any that remain have lost their results.
	}
	p.Attempt.Chunk(at, p.LastChunk, false)
	p.LastChunk = at
	if isFirst || isCall {
		out.Emit(&p.Attempt)
	}
}

func (p *container) toolResult(event jsonview.Value, at fact.Time, out *parsers.Output) {
	p.succeed(out)
	id := event.Get("tool_id").Name()
	if i := slices.IndexFunc(p.Tools, func(t runningTool) bool { return t.ID == id }); i >= 0 {
		// Tools run once the stream has ended.
		tool := finishedTool(id, p.Tools[i].Name, event.Get("status").Peek(), p.LastChunk, at)
		tool.Source, tool.Session = p.Source, p.Session
		if tool.Start != 0 {
			out.Emit(&tool)
		}
		p.Tools = slices.Delete(p.Tools, i, i+1)
	}
	p.request(at, false, out)
}

func (p *container) result(cause jsonview.Value, at fact.Time, out *parsers.Output) {
	switch message := cause.Get("message").Text(); {
	case strings.HasPrefix(message, apiErrorPrefix):
		p.fail(at, shownError(message), out)
	case cause.Get("type").Peek() == "FatalCancellationError" && len(p.Tools) == 0:
		p.fail(at, fact.Interrupted, out)
	case !cause.Exists() || len(p.Tools) > 0:
		p.succeed(out)
	}
	p.abandon(out)
	out.Emit(&fact.Fact{Kind: fact.Ended, Source: p.Source, At: at, Session: p.Session})
}

// succeed confirms that the request ended with its last chunk, if it had any.
func (p *container) succeed(out *parsers.Output) {
	if p.Attempt.FirstChunk != 0 {
		p.Attempt.End, p.Attempt.Outcome = p.LastChunk, fact.Success
		p.close(out)
	}
}

func (p *container) fail(at fact.Time, cause fact.Error, out *parsers.Output) {
	fail(&p.Attempt, at, cause, fact.Final)
	p.close(out)
}

// abandon gives up on seeing the request's end.
func (p *container) abandon(out *parsers.Output) {
	p.Attempt.Verdict, p.Tools = fact.Final, nil
	p.close(out)
}

func (p *container) close(out *parsers.Output) {
	if p.Attempt.Kind != 0 {
		out.Emit(&p.Attempt)
		if p.Attempt.End != 0 {
			p.Runs.doubt(&p.Attempt)
		}
	}
	p.Attempt = fact.Fact{}
}

// withdraw takes back the attempts that may have been pieced together from several runs.
func (p *container) withdraw(out *parsers.Output) {
	for _, a := range p.Runs.Doubted {
		out.Emit(&fact.Fact{Kind: fact.Attempt, Source: p.Source, Session: p.Session, Key: a.Key, At: a.At, Revision: a.Revision, Outcome: fact.Void})
	}
	p.Attempt.Outcome, p.Runs.Doubted, p.Tools = fact.Void, nil, nil
	p.close(out)
}
