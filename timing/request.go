// Package timing turns a request into its timing fields, and a prompt into where its time went.
package timing

import (
	"math"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Timing is a request's numbers, in whole milliseconds that add up. What the logs do not support is unknown.
type Timing struct {
	// Attempt is the final attempt's number, from 1.
	Attempt         fact.Number
	RetryTotalDelay fact.Number

	// Duration = Setup + TTFT + Sampling = FirstOutput + Sampling.
	Duration, Setup, TTFT, Sampling, FirstOutput fact.Number
	// FirstByte and TTFTToAnswer run from the final attempt's start.
	FirstByte, TTFTToAnswer fact.Number
	MaxChunkGap             fact.Number

	// Derived is the fields that were inferred from line timestamps and not stated by the agent.
	Derived Fields
	// Negative counts the timings that were dropped because the log's times contradict each other.
	Negative int

	outputTokens fact.Number
}

// Fields is a set of timing fields.
type Fields uint16

// The timing fields, in the order of fieldNames.
const (
	Duration Fields = 1 << iota
	Setup
	TTFT
	Sampling
	FirstOutput
	FirstByte
	TTFTToAnswer
	MaxChunkGap
	RetryTotalDelay
)

var fieldNames = [...]string{
	"duration_ms", "request_setup_ms", "ttft_ms", "sampling_ms", "first_output_ms",
	"first_byte_ms", "ttft_to_answer_ms", "max_chunk_gap_ms", "retry_total_delay_ms",
}

// Names lists the fields as they are exported.
func (f Fields) Names() []string {
	var names []string
	for i, name := range fieldNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Of works out a request's numbers.
func Of(r *correlate.Request) Timing {
	t := Timing{outputTokens: r.Tokens.Output}
	start, finalStart, chunk, end := r.Start(), r.Final().Start, r.FirstChunk, r.End()
	// A time that is out of order takes with it every number that rests on it.
	if start > end || finalStart > end || finalStart != 0 && finalStart < start {
		start, finalStart = 0, 0
		t.Negative++
	}
	if chunk != 0 && (chunk > end || chunk < max(start, finalStart)) {
		chunk = 0
		t.Negative++
	}

	isSingle := len(r.Attempts) == 1
	durationStated, chunkStated := r.Flags.Has(fact.StatedDuration), r.Flags.Has(fact.StatedFirstChunk)
	t.Duration = t.take(Duration, end.Since(start), isSingle && durationStated)
	t.FirstOutput = t.take(FirstOutput, chunk.Since(start), isSingle && chunkStated)
	t.Sampling = t.take(Sampling, end.Since(chunk), durationStated && chunkStated)
	if chunk != 0 {
		t.MaxChunkGap = t.take(MaxChunkGap, r.MaxGap, false)
	}
	if r.Flags.Has(fact.Blind) {
		return t
	}

	t.Attempt = fact.Some(int64(len(r.Attempts)))
	t.Setup = t.take(Setup, finalStart.Since(start), isSingle)
	t.TTFT = t.take(TTFT, chunk.Since(finalStart), chunkStated)
	t.FirstByte = t.take(FirstByte, r.FirstByte.Since(finalStart), r.Flags.Has(fact.StatedFirstByte))
	if chunk != 0 {
		t.TTFTToAnswer = t.take(TTFTToAnswer, r.FirstAnswer.Since(finalStart), chunkStated && r.FirstAnswer == chunk)
	}
	delay, delayStated := totalDelay(r.Attempts[:len(r.Attempts)-1])
	t.RetryTotalDelay = t.take(RetryTotalDelay, delay, delayStated)
	return t
}

func (t *Timing) take(field Fields, n fact.Number, isStated bool) fact.Number {
	if n.Value < 0 {
		t.Negative++
		return fact.Number{}
	}
	if n.Known && !isStated {
		t.Derived |= field
	}
	return n
}

// totalDelay is known only if every backoff is.
func totalDelay(retried []correlate.Attempt) (total fact.Number, isStated bool) {
	total, isStated = fact.Some(0), true
	for _, attempt := range retried {
		if !attempt.Delay.Known {
			return fact.Number{}, false
		}
		total, isStated = total.Plus(attempt.Delay), isStated && attempt.DelayStated
	}
	return total, isStated
}

// TokensPerSecond is output tokens over sampling time, to 2 decimals. There is none if sampling is unknown or 0.
func (t *Timing) TokensPerSecond() (rate float64, known bool) {
	if !t.outputTokens.Known || t.Sampling.Value == 0 {
		return 0, false
	}
	return math.Round(float64(t.outputTokens.Value)*1e5/float64(t.Sampling.Value)) / 100, true
}
