package report

import (
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// fewestUsual is the fewest other requests that make a figure usual.
const fewestUsual = 5

// Norms learns each model's usual figures from its successful requests. The zero Norms is ready.
type Norms struct {
	models map[normKey]*norm
}

// normKey keeps apart the short calls that an agent makes for itself, and agents, whose prompts differ in size.
type normKey struct {
	agent, model string
	isSide       bool
}

type norm struct{ ttft, firstOutput, duration, speed, tokens Sample }

func keyOf(r *timing.Request) normKey { return normKey{r.Agent, r.Model, r.Side} }

// Add learns from a prompt.
func (n *Norms) Add(p *timing.Prompt) {
	if n.models == nil {
		n.models = map[normKey]*norm{}
	}
	for i := range p.Requests {
		r := &p.Requests[i]
		if !r.Success || r.Model == "" {
			continue
		}
		m := n.models[keyOf(r)]
		if m == nil {
			m = &norm{}
			n.models[keyOf(r)] = m
		}
		m.ttft.Add(r.Timing.TTFT)
		m.firstOutput.Add(r.Timing.FirstOutput)
		m.duration.Add(r.Timing.Duration)
		m.speed.Add(Speed.Of(&r.Timing))
		m.tokens.Add(r.Tokens.Output)
	}
}

// For gives the medians to hold a prompt's requests against. A prompt is no measure of itself,
// so a figure is usual only where most of its values, and at least fewestUsual, come from other prompts.
func (n *Norms) For(p *timing.Prompt) func(*timing.Request) timing.Usual {
	var own Norms
	own.Add(p)
	return func(r *timing.Request) timing.Usual {
		all, mine := n.models[keyOf(r)], own.models[keyOf(r)]
		if all == nil {
			return timing.Usual{}
		}
		if mine == nil {
			mine = &norm{}
		}
		return timing.Usual{
			TTFT: median(&all.ttft, &mine.ttft), FirstOutput: median(&all.firstOutput, &mine.firstOutput),
			Duration: median(&all.duration, &mine.duration), OutputTokens: median(&all.tokens, &mine.tokens),
			TokensPerSecond: float64(median(&all.speed, &mine.speed).Value) / 100,
		}
	}
}

func median(all, own *Sample) fact.Number {
	if others := all.Len() - own.Len(); others < fewestUsual || others <= own.Len() {
		return fact.Number{}
	}
	return all.Percentile(50)
}
