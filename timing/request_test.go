package timing_test

import (
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
	"llmtail/timing"
)

func TestNumbers(t *testing.T) {
	const t0 = fact.Time(1798911661000)
	type attempts = []correlate.Attempt
	overloaded := fact.Error{Status: 503}
	sixty := fact.Tokens{Output: fact.Some(60)}
	for name, c := range map[string]struct {
		request  correlate.Request
		want     corpus.Row
		negative int
	}{
		"two retries": {
			request: correlate.Request{FirstChunk: t0 + 11700, Tokens: sixty, Attempts: attempts{
				{Start: t0, End: t0 + 500, Error: overloaded, Delay: fact.Some(5000)},
				{Start: t0 + 5500, End: t0 + 6500, Error: overloaded, Delay: fact.Some(5000)},
				{Start: t0 + 11500, End: t0 + 12000},
			}},
			want: corpus.Row{
				"duration_ms": 12000, "request_setup_ms": 11500, "ttft_ms": 200, "sampling_ms": 300, "first_output_ms": 11700,
				"attempt": 3, "retry_total_delay_ms": 10000, "output_tokens_per_second": 200,
			},
		},
		"setup is subtracted once": {
			request: correlate.Request{FirstChunk: t0 + 5300, Tokens: fact.Tokens{Output: fact.Some(100)}, Attempts: attempts{{Start: t0}, {Start: t0 + 5000, End: t0 + 5900}}},
			want:    corpus.Row{"duration_ms": 5900, "sampling_ms": 600, "retry_total_delay_ms": nil, "output_tokens_per_second": 166.67},
		},
		"sampling of 0": {
			request: correlate.Request{FirstChunk: t0 + 900, Tokens: sixty, Attempts: attempts{{Start: t0, End: t0 + 900}}},
			want:    corpus.Row{"ttft_ms": 900, "sampling_ms": 0, "output_tokens_per_second": nil},
		},
		"no first chunk": {
			request: correlate.Request{Tokens: sixty, Attempts: attempts{{Start: t0, End: t0 + 900}}},
			want:    corpus.Row{"duration_ms": 900, "request_setup_ms": 0, "ttft_ms": nil, "sampling_ms": nil, "first_output_ms": nil},
		},
		"blind to retries": {
			request: correlate.Request{Flags: fact.Blind, FirstChunk: t0 + 700, Attempts: attempts{{Start: t0, End: t0 + 900}}},
			want:    corpus.Row{"first_output_ms": 700, "sampling_ms": 200, "ttft_ms": nil, "attempt": nil, "request_setup_ms": nil, "retries": nil},
		},
		"no start": {
			request: correlate.Request{Attempts: attempts{{End: t0}}},
			want:    corpus.Row{"attempt": 1, "start_time": nil, "duration_ms": nil, "request_setup_ms": nil},
		},
		"stated by the agent": {
			request: correlate.Request{Flags: fact.StatedDuration | fact.StatedFirstChunk, FirstChunk: t0 + 1, Attempts: attempts{{Start: t0, End: t0 + 9}}},
			want:    corpus.Row{"ttft_ms": 1, "derived": nil},
		},
		"inferred from stamps": {
			request: correlate.Request{Flags: fact.StatedDuration, FirstChunk: t0 + 1, Attempts: attempts{{Start: t0, End: t0 + 9}}},
			want:    corpus.Row{"derived": []any{"ttft_ms", "sampling_ms", "first_output_ms"}},
		},
		"first chunk after the end": {
			request:  correlate.Request{FirstChunk: t0 + 901, Attempts: attempts{{Start: t0, End: t0 + 900}}},
			want:     corpus.Row{"duration_ms": 900, "ttft_ms": nil, "sampling_ms": nil},
			negative: 1,
		},
		"clock set back": {
			request:  correlate.Request{Attempts: attempts{{Start: t0, End: t0 - 1}}},
			want:     corpus.Row{"duration_ms": nil, "start_time": nil},
			negative: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.request.Origin, c.request.Success = &fact.Origin{}, true
			parsertest.Expect(t, []corpus.Row{corpus.RowOf(&c.request)}, c.want)
			if got := timing.Of(&c.request).Negative; got != c.negative {
				t.Errorf("%d negative timings, want %d", got, c.negative)
			}
		})
	}
}
