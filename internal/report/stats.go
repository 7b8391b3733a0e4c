package report

import (
	"math"

	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Figure is a number that each request may have. No two are ever pooled.
type Figure int

// The figures. Speed is in hundredths of a token per second, and the others are in milliseconds.
const (
	TTFT Figure = iota
	Duration
	FirstOutput
	FirstByte
	Speed

	figureCount
)

var figureNames = [figureCount]struct{ field, title string }{
	{"ttft_ms", "first token"}, {"duration_ms", "duration"}, {"first_output_ms", "first output"},
	{"first_byte_ms", "first byte"}, {"output_tokens_per_second", "tokens/s"},
}

// Of is the figure of one request.
func (f Figure) Of(t *timing.Timing) fact.Number {
	if f == Speed {
		rate, isKnown := t.TokensPerSecond()
		return fact.Number{Value: int64(math.Round(rate * 100)), Known: isKnown}
	}
	return [...]fact.Number{t.TTFT, t.Duration, t.FirstOutput, t.FirstByte}[f]
}

// Sum adds up the numbers that are known, and counts them.
type Sum struct {
	Count int   `json:"count"`
	Total int64 `json:"sum"`
}

func (s *Sum) add(n fact.Number) {
	if n.Known {
		s.merge(Sum{1, n.Value})
	}
}

func (s *Sum) merge(other Sum) { s.Count, s.Total = s.Count+other.Count, s.Total+other.Total }

// Number is unknown if nothing was added.
func (s Sum) Number() fact.Number { return fact.Number{Value: s.Total, Known: s.Count > 0} }

// Stats sums up the requests and prompts of one group.
type Stats struct {
	// Key is the model, agent, day or project. It is empty if the logs do not name one.
	Key                         string
	Requests, Failures, Retries int
	// Retried counts the retried requests among those whose logs would show a retry.
	Retried               Sum
	Figures               [figureCount]Sample
	Input, Cached, Output Sum

	Prompts int
	Time    timing.Split
}

func (s *Stats) addRequest(r *timing.Request) {
	s.Requests++
	s.Retries += len(r.Attempts) - 1
	if !r.Success {
		s.Failures++
	}
	s.Retried.add(fact.Number{Value: min(r.Timing.Attempt.Value-1, 1), Known: r.Timing.Attempt.Known})
	for figure := range figureCount {
		s.Figures[figure].Add(figure.Of(&r.Timing))
	}
	s.Input.add(r.Tokens.Input)
	s.Cached.add(r.Tokens.Cached)
	s.Output.add(r.Tokens.Output)
}

func (s *Stats) merge(other *Stats) {
	s.Requests += other.Requests
	s.Failures += other.Failures
	s.Retries += other.Retries
	s.Retried.merge(other.Retried)
	for figure := range figureCount {
		s.Figures[figure].merge(&other.Figures[figure])
	}
	s.Input.merge(other.Input)
	s.Cached.merge(other.Cached)
	s.Output.merge(other.Output)
	s.Prompts += other.Prompts
	s.Time.Add(&other.Time)
}
