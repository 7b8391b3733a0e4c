package report

import (
	"cmp"
	"fmt"
	"slices"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Explanation is a prompt's cause in plain words. The words may hold names from the logs.
type Explanation struct {
	timing.Diagnosis
	// Brief is a few words for a table, and Headline a sentence or two.
	Brief, Headline string
	// Findings is what else stands out.
	Findings []string

	prompt *timing.Prompt
	usual  func(*timing.Request) timing.Usual
}

// Without usual figures, nothing below these is called slow or long.
const (
	slowWait   = 2500
	longAnswer = 500
)

// Explain says why a prompt took as long as it did.
func Explain(p *timing.Prompt, norms *Norms) *Explanation {
	e := &Explanation{prompt: p, usual: norms.For(p)}
	e.Diagnosis = p.Diagnose(e.usual)
	if p.Split.Active() == 0 {
		e.Brief, e.Headline = "not timed", "The logs do not say when this began, so they cannot tell how long it took."
		return e
	}
	var rest string
	e.Brief, rest = e.words()
	e.Headline = terminal.Duration(p.Split[e.Phase]) + " of " + terminal.Duration(p.Split.Active()) + " went to " + rest + "."
	e.Findings = e.findings()
	return e
}

// words gives the brief cause, and what "went to" is followed by.
func (e *Explanation) words() (brief, rest string) {
	spent := terminal.Duration(e.prompt.Split[e.Phase])
	switch e.Cause {
	case timing.Retries:
		if e.Phase == timing.Retrying {
			failures := retried(e.prompt)
			return failures.brief(spent), failures.words() + e.modelVerdict()
		}
	case timing.SlowTool:
		name, took := cmp.Or(e.Tool.Name, "a tool"), terminal.Duration(int64(e.Tool.End-e.Tool.Start))
		if len(e.prompt.Tools) == 1 {
			return "slow tool: " + name + ", " + took, "a slow tool, " + name + e.modelVerdict()
		}
		if calls := terminal.Counted(len(e.prompt.Tools), "tool call"); 3*int64(e.Tool.End-e.Tool.Start) < e.prompt.Split[timing.Tools] {
			return calls + ", " + spent, fmt.Sprintf("%s, of which the slowest, %s, took %s%s", calls, name, took, e.modelVerdict())
		}
		return "slow tool: " + name + ", " + took, fmt.Sprintf("tools, above all a slow %s call of %s%s", name, took, e.modelVerdict())
	case timing.NotLogged:
		if e.Phase == timing.Untimed {
			return "untimed requests, " + spent, "requests whose start the logs do not show, or to whatever came before them"
		}
		return "not in the logs, " + spent, "something that the logs do not show, such as the agent's own work, a hook or a wait for approval"
	case timing.ManyRequests:
		requests := terminal.Counted(e.Count, "request")
		return "many requests: " + terminal.Count(len(e.prompt.Requests)), fmt.Sprintf("%s %s. Their number is the cause: the longest share was %s",
			activities[e.Phase], requests, terminal.Duration(e.Request.Spent(e.Phase)))
	}
	brief, what := e.requestWords()
	if e.Count == 1 {
		return brief, what
	}
	return brief, fmt.Sprintf("%s %s. The largest part, %s, was %s", activities[e.Phase], terminal.Counted(e.Count, "request"),
		terminal.Duration(e.Request.Spent(e.Phase)), what)
}

var activities = [timing.PhaseCount]string{
	timing.Waiting: "waiting for the first token in", timing.BeforeOutput: "waiting for the first output in",
	timing.Generating: "generating the answers of", timing.Unsplit: "the model in",
}

// requestWords tells of the request that did most of the largest phase.
func (e *Explanation) requestWords() (brief, what string) {
	r, t, usual := e.Request, &e.Request.Timing, e.Usual
	spent := terminal.Duration(r.Spent(e.Phase))
	switch e.Cause {
	case timing.Retries:
		return retried(r.Alone()).brief(terminal.Duration(int64(r.End() - r.Began()))),
			"a retried request's last backoff and attempt, which the logs cannot tell apart" + against(r, usual.Duration)
	case timing.SlowFirstToken:
		if !usual.TTFT.Known && t.TTFT.Value < slowWait {
			return "first token: " + spent, "a wait for the first token"
		}
		return "slow first token: " + spent, "a slow first token" + against(r, usual.TTFT) + inputHint(r)
	case timing.SlowFirstOutput:
		if !usual.FirstOutput.Known && r.Spent(e.Phase) < slowWait {
			return "first output: " + spent, "a wait for the first output"
		}
		return "slow first output: " + spent, "a slow first output" + against(r, usual.FirstOutput) + ": a slow first token, or retries that this log would not show"
	case timing.Stall:
		stalled := slices.MaxFunc(e.prompt.Requests, func(a, b timing.Request) int {
			return cmp.Compare(a.Timing.MaxChunkGap.Value, b.Timing.MaxChunkGap.Value)
		})
		gap := terminal.Duration(stalled.Timing.MaxChunkGap.Value)
		return "stall: " + gap + " mid-stream", "an answer that stalled mid-stream, with no chunk for " + gap
	case timing.SlowGeneration:
		rate, _ := t.TokensPerSecond()
		if what = "slow generation: " + output(r); usual.TokensPerSecond > 0 {
			what += fmt.Sprintf(", where %s usually gives %s a second", r.Model, rows.Rate(usual.TokensPerSecond))
		}
		if !t.MaxChunkGap.Known {
			what += ". The stream may have stalled, but these logs do not date its chunks"
		}
		return "slow generation: " + rows.Rate(rate) + " tokens/s", what
	case timing.LongAnswer:
		return e.answerWords()
	case timing.FailedRequest:
		failure := rows.Failure(r.Final().Error)
		return "failed request: " + failure + ", " + spent, "a request that failed (" + failure + ")"
	case timing.SlowRequest:
		if !usual.Duration.Known {
			brief = "model time: " + spent
		}
		return cmp.Or(brief, "slow request: "+spent), "a request that the logs cannot split into waiting and generating" + against(r, usual.Duration)
	}
	asUsual := ", as usual: " + terminal.Duration(e.prompt.Split[e.Phase])
	switch e.Phase {
	case timing.Waiting:
		return "first token" + asUsual, "an ordinary wait for the first token" + against(r, usual.TTFT)
	case timing.BeforeOutput:
		return "first output" + asUsual, "an ordinary wait for the first output" + against(r, usual.FirstOutput)
	case timing.Generating:
		return "generating" + asUsual, "generating an ordinary answer: " + output(r)
	default:
		return "model time" + asUsual, "a request of ordinary length" + against(r, usual.Duration)
	}
}

func (e *Explanation) answerWords() (brief, what string) {
	r := e.Request
	if spent := r.Spent(e.Phase); !e.Usual.OutputTokens.Known && spent < slowWait && r.Tokens.Output.Value < longAnswer {
		return "generating: " + terminal.Duration(spent), "generating an answer"
	}
	if !r.Tokens.Output.Known {
		return "long answer: " + terminal.Duration(r.Spent(e.Phase)), "generating a long answer, whose tokens the logs do not count"
	}
	what = "a long answer: " + output(r)
	if e.Usual.OutputTokens.Known {
		what += fmt.Sprintf(", where %s usually writes %s", r.Model, terminal.Counted(e.Usual.OutputTokens.Value, "token"))
		if e.Phase == timing.Generating && e.Usual.TokensPerSecond > 0 {
			what += " at " + rows.Rate(e.Usual.TokensPerSecond) + " a second"
		}
	}
	return "long answer: " + terminal.Counted(r.Tokens.Output.Value, "token"), what
}

func output(r *timing.Request) string {
	words := terminal.Counted(r.Tokens.Output.Value, "token")
	if rate, isKnown := r.Timing.TokensPerSecond(); isKnown {
		words += " at " + rows.Rate(rate) + " a second"
	}
	return words
}

func against(r *timing.Request, usual fact.Number) string {
	if !usual.Known {
		return ""
	}
	return fmt.Sprintf(" (%s usually takes %s)", r.Model, terminal.Duration(usual.Value))
}

// inputHint names the usual reason for a slow first token, where it may apply.
func inputHint(r *timing.Request) string {
	const large = 20_000
	if fresh := r.Tokens.Input.Value - r.Tokens.Cached.Value; r.Tokens.Cached.Known && fresh >= large {
		return "; the model had " + terminal.Count(fresh) + " uncached input tokens to read"
	}
	return ""
}

// modelVerdict says how the model did, when something else was the cause.
func (e *Explanation) modelVerdict() string {
	split := &e.prompt.Split
	own := split[timing.Waiting] + split[timing.BeforeOutput] + split[timing.Generating] + split[timing.Unsplit]
	switch {
	case !slices.ContainsFunc(e.prompt.Requests, func(r timing.Request) bool { return r.Success }):
		return "; no attempt succeeded"
	case own == 0 || split[timing.Untimed] > 0:
		return ""
	case 5*own <= split.Active() && e.slowFirstToken() == nil:
		return "; the model itself was fast (" + terminal.Duration(own) + ")"
	default:
		return "; the model itself took " + terminal.Duration(own)
	}
}
