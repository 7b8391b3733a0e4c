package report

import (
	"fmt"
	"slices"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/timing"
)

// findings leaves out what the headline has said.
func (e *Explanation) findings() (findings []string) {
	p := e.prompt
	add := func(format string, args ...any) { findings = append(findings, fmt.Sprintf(format, args...)) }
	if e.Phase != timing.Retrying && p.Split[timing.Retrying] > 0 {
		add("%s went to %s.", terminal.Duration(p.Split[timing.Retrying]), retried(p).words())
	}
	if r := e.slowFirstToken(); r != nil && e.Cause != timing.SlowFirstToken {
		add("A first token took %s%s.", terminal.Duration(r.Timing.TTFT.Value), against(r, e.usual(r).TTFT))
	}
	if i := slices.IndexFunc(p.Requests, func(r timing.Request) bool { return r.Stalled() }); i >= 0 && e.Cause != timing.Stall {
		add("An answer stalled mid-stream for %s.", terminal.Duration(p.Requests[i].Timing.MaxChunkGap.Value))
	}
	if tool := p.LongestTool(); e.Cause != timing.SlowTool && matters(p, timing.Tools) {
		add("Tools took %s, the longest being %s at %s.", terminal.Duration(p.Split[timing.Tools]), tool.Name, terminal.Duration(int64(tool.End-tool.Start)))
	}
	if failures := failed(p); len(failures) > 0 && (e.Cause != timing.FailedRequest || len(failures) > 1) {
		count := len(failures)
		slices.Sort(failures)
		add("%s failed for good (%s).", terminal.Counted(count, "request"), strings.Join(slices.Compact(failures), ", "))
	}
	if e.Request != nil && e.Cause != timing.Retries && e.Cause != timing.FailedRequest && e.Usual == (timing.Usual{}) {
		add("These logs have too few other requests to this model to say what is usual for it.")
	}
	return findings
}

// matters reports whether a phase took more than a fifth of a prompt's time.
func matters(p *timing.Prompt, phase timing.Phase) bool { return 5*p.Split[phase] > p.Split.Active() }

func failed(p *timing.Prompt) (failures []string) {
	for _, r := range p.Requests {
		if !r.Success {
			failures = append(failures, rows.Failure(r.Final().Error))
		}
	}
	return failures
}

// slowFirstToken is the slowest of those that took twice the usual and a second more, if any did.
func (e *Explanation) slowFirstToken() (slowest *timing.Request) {
	for i := range e.prompt.Requests {
		r := &e.prompt.Requests[i]
		ttft, usual := r.Timing.TTFT.Value, e.usual(r).TTFT
		if usual.Known && ttft > max(2*usual.Value, usual.Value+1000) && (slowest == nil || ttft > slowest.Timing.TTFT.Value) {
			slowest = r
		}
	}
	return slowest
}

// blindSpot is a question that the logs leave open for a request that lacks a field.
type blindSpot struct {
	field, question string
	applies         func(*timing.Request) bool
}

var blindSpots = []blindSpot{
	{"duration_ms", "When the request began", func(r *timing.Request) bool { return !r.Timing.Duration.Known }},
	{"attempt", "Whether there were retries", func(r *timing.Request) bool { return !r.Timing.Attempt.Known }},
	{"retry_total_delay_ms", "How long the backoff was", func(r *timing.Request) bool { return len(r.Attempts) > 1 && !r.Timing.RetryTotalDelay.Known }},
	{"ttft_ms", "When the first token came", func(r *timing.Request) bool { return r.Success && !r.Timing.Sampling.Known }},
	{"max_chunk_gap_ms", "Whether the stream stalled", func(r *timing.Request) bool {
		return r.Timing.Sampling.Value >= 1000 && !r.Timing.MaxChunkGap.Known
	}},
}

// BlindSpots says what the logs cannot tell about a prompt, and which of its agent's switches may reveal it next time.
func BlindSpots(p *timing.Prompt, agents []*parsers.Agent) (sentences []string) {
	var previous *parsers.Guide
	for _, spot := range blindSpots {
		lacking := 0
		for i := range p.Requests {
			if spot.applies(&p.Requests[i]) {
				lacking++
			}
		}
		if lacking == 0 {
			continue
		}
		sentence := spot.question + "."
		if len(p.Requests) > 1 {
			sentence = fmt.Sprintf("%s, for %s of %s.", spot.question, terminal.Count(lacking), terminal.Counted(len(p.Requests), "request"))
		}
		if guide := revealing(agents, p.Agent, spot.field); guide != nil && guide == previous {
			sentence += " The same switch may reveal it."
		} else if previous = guide; guide != nil {
			sentence += " Next time, try: " + guide.Switch
		}
		sentences = append(sentences, sentence)
	}
	if matters(p, timing.Tools) {
		sentences = append(sentences, "How much of a tool's time was a wait for approval.")
	}
	if matters(p, timing.Waiting) || matters(p, timing.BeforeOutput) || matters(p, timing.Unsplit) {
		sentences = append(sentences, "How a wait divides between the network, the provider's queue and retries inside its SDK.")
	}
	return sentences
}

func revealing(agents []*parsers.Agent, name, field string) *parsers.Guide {
	for _, agent := range agents {
		for _, format := range agent.Formats {
			if agent.Name == name && format.Guide.Switch != "" && slices.Contains(format.Guide.Gives, field) {
				return &format.Guide
			}
		}
	}
	return nil
}
