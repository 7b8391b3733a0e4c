package timing

import (
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Cause names what took most of a prompt's time.
type Cause string

// The causes. Their values appear in reports.
const (
	Retries        Cause = "retries"
	SlowFirstToken Cause = "slow_first_token"
	// SlowFirstOutput is a slow first token or hidden retries.
	SlowFirstOutput Cause = "slow_first_output"
	LongAnswer      Cause = "long_answer"
	SlowGeneration  Cause = "slow_generation"
	Stall           Cause = "stall"
	// SlowRequest is model time that the logs cannot split.
	SlowRequest   Cause = "slow_request"
	FailedRequest Cause = "failed_request"
	SlowTool      Cause = "slow_tool"
	ManyRequests  Cause = "many_requests"
	// AsUsual is model time that is ordinary for the model.
	AsUsual Cause = "as_usual"
	// NotLogged is time of which the logs say nothing.
	NotLogged Cause = "not_logged"
)

// Usual is a model's medians. A figure that rests on too few requests is unknown.
type Usual struct {
	TTFT, FirstOutput, Duration, OutputTokens fact.Number
	// TokensPerSecond is 0 if unknown.
	TokensPerSecond float64
}

const (
	// Unusual is how many times its median a figure must be to stand out.
	Unusual = 1.5
	// shortestStall keeps the ordinary pauses of a short answer from counting as a stall.
	shortestStall = 750
	// slowRate is the tokens per second below which any model is slow.
	slowRate = 10
	// manyRequests is the fewest that can be the cause by their number.
	manyRequests = 5
)

// Diagnosis is the cause of a prompt's length, with its evidence.
type Diagnosis struct {
	Cause Cause
	// Phase is the largest, leaving out waits for a person.
	Phase Phase
	// Request spent the most time in the phase, and Count spent any. Usual is for that request's model.
	Request *Request
	Count   int
	Usual   Usual
	// Tool is the longest, if the phase is Tools.
	Tool *correlate.Tool
}

// Diagnose finds the largest phase, and holds the request that did most of it against its model's usual figures.
func (p *Prompt) Diagnose(usual func(*Request) Usual) Diagnosis {
	active := p.Split[Person+1:]
	d := Diagnosis{Cause: NotLogged, Phase: Person + 1 + Phase(slices.Index(active, slices.Max(active)))}
	switch {
	case p.Split[d.Phase] == 0:
		d.Phase = Untimed
	case d.Phase == Tools:
		d.Cause, d.Tool = SlowTool, p.LongestTool()
	case d.Phase < Tools:
		longest, total := p.findCulprit(&d)
		d.Usual = usual(d.Request)
		d.Cause = p.modelCause(&d)
		isSpread := d.Count >= manyRequests && 3*longest < total
		if isSpread && d.Cause != Retries && d.Cause != Stall && !p.isMostlySlow(&d, usual) {
			d.Cause = ManyRequests
		}
	}
	return d
}

// Spent is the request's milliseconds in a phase.
func (r *Request) Spent(phase Phase) int64 {
	var buffer [3]Segment
	for _, segment := range r.AppendSegments(buffer[:0]) {
		if segment.Phase == phase {
			return segment.Length()
		}
	}
	return 0
}

func (p *Prompt) findCulprit(d *Diagnosis) (longest, total int64) {
	for i := range p.Requests {
		spent := p.Requests[i].Spent(d.Phase)
		if spent > longest {
			longest, d.Request = spent, &p.Requests[i]
		}
		if spent > 0 {
			total, d.Count = total+spent, d.Count+1
		}
	}
	return longest, total
}

func (p *Prompt) modelCause(d *Diagnosis) Cause {
	if d.Phase == Generating && 2*p.stalled() >= p.Split[Generating] {
		return Stall
	}
	return d.Request.cause(d.Phase, d.Usual)
}

// isMostlySlow reports whether most of the phase's requests were unusually slow, and not just many or long.
func (p *Prompt) isMostlySlow(d *Diagnosis, usual func(*Request) Usual) bool {
	slow := 0
	for i := range p.Requests {
		r := &p.Requests[i]
		if r.Spent(d.Phase) == 0 {
			continue
		}
		// Without usual figures, any request is the cause of its own largest phase.
		if u := usual(r); u != (Usual{}) && !slices.Contains([]Cause{AsUsual, LongAnswer}, r.cause(d.Phase, u)) {
			slow++
		}
	}
	return 2*slow > d.Count
}

func (r *Request) cause(phase Phase, usual Usual) Cause {
	t := &r.Timing
	rate, hasRate := t.TokensPerSecond()
	spent := fact.Some(r.Spent(phase))
	switch {
	case phase == Retrying:
		return Retries
	case phase == BeforeOutput && r.HidesBackoff():
		return unlessUsual(Retries, spent, usual.FirstOutput)
	case phase == Unsplit && r.HidesBackoff():
		return unlessUsual(Retries, spent, usual.Duration)
	case phase == Waiting:
		return unlessUsual(SlowFirstToken, t.TTFT, usual.TTFT)
	case phase == BeforeOutput:
		return unlessUsual(SlowFirstOutput, spent, usual.FirstOutput)
	case phase == Generating && !r.Success && !hasRate:
		return FailedRequest
	case phase == Generating && hasRate && rate*Unusual < usual.TokensPerSecond &&
		usual.TokensPerSecond/rate > ratio(r.Tokens.Output, usual.OutputTokens):
		return SlowGeneration
	case phase == Generating && hasRate && usual.TokensPerSecond == 0 && rate < slowRate:
		return SlowGeneration
	case phase == Generating:
		return unlessUsual(LongAnswer, r.Tokens.Output, usual.OutputTokens)
	case !r.Success:
		return FailedRequest
	}
	// An answer that is longer by at least as much as its request is slower accounts for the time.
	if slower := ratio(spent, usual.Duration); slower > Unusual && ratio(r.Tokens.Output, usual.OutputTokens) >= slower {
		return LongAnswer
	}
	return unlessUsual(SlowRequest, spent, usual.Duration)
}

// ratio is 0 if either is unknown.
func ratio(n, usual fact.Number) float64 {
	if !n.Known || !usual.Known {
		return 0
	}
	return float64(n.Value) / float64(max(usual.Value, 1))
}

func unlessUsual(cause Cause, n, usual fact.Number) Cause {
	if n.Known && usual.Known && ratio(n, usual) <= Unusual {
		return AsUsual
	}
	return cause
}

// Stalled reports whether one pause took a third or more of the request's generation.
func (r *Request) Stalled() bool {
	gap := r.Timing.MaxChunkGap.Value
	return gap >= shortestStall && 3*gap >= r.Timing.Sampling.Value
}

func (p *Prompt) stalled() (ms int64) {
	for i := range p.Requests {
		if r := &p.Requests[i]; r.Stalled() {
			ms += r.Timing.MaxChunkGap.Value
		}
	}
	return ms
}

// LongestTool prefers a tool that did its own work to one that only ran a sub-agent. It is nil if none was timed.
func (p *Prompt) LongestTool() *correlate.Tool {
	var longest *correlate.Tool
	var best [2]int64
	for _, tool := range p.Tools {
		segment, isTimed := ToolSegment(tool)
		if !isTimed || segment.Phase == Person {
			continue
		}
		rank := [2]int64{0, segment.Length()}
		for _, sub := range p.Subagents {
			if sub.Subagent != tool.Subagent && sub.Start >= tool.Start && sub.End <= tool.End.Add(fact.Second) {
				rank[0] = max(rank[0], int64(sub.End-sub.Start))
			}
		}
		// What counts is the time that no sub-agent inside the call accounts for.
		if rank[0] = rank[1] - rank[0]; longest == nil || slices.Compare(rank[:], best[:]) > 0 {
			longest, best = tool, rank
		}
	}
	return longest
}
