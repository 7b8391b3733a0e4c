package timing_test

import (
	"testing"

	"llmtail/correlate"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

func TestAPromptsTimeIsSplitOnce(t *testing.T) {
	type attempts = []correlate.Attempt
	streamed := func(start, chunk, end fact.Time) correlate.Request {
		return correlate.Request{Attempts: attempts{{Start: start, End: end}}, FirstChunk: chunk}
	}
	for name, c := range map[string]struct {
		requests []correlate.Request
		tools    []correlate.Tool
		want     timing.Split
	}{
		"sub-agents that overlap inside their tool": {
			[]correlate.Request{streamed(1100, 1500, 1800), streamed(1200, 1400, 1900)}, []correlate.Tool{{Start: 1000, End: 2000}},
			timing.Split{timing.Waiting: 300, timing.Generating: 500, timing.Tools: 200},
		},
		"a request while a person is asked": {
			[]correlate.Request{streamed(1000, 1100, 1200), streamed(1500, 1600, 1700)}, []correlate.Tool{{Start: 1250, End: 9250, AwaitsPerson: true}},
			timing.Split{timing.Waiting: 100, timing.Generating: 100, timing.Rest: 50, timing.Person: 8000},
		},
		"a log that may hide retries": {
			[]correlate.Request{{Attempts: attempts{{Start: 1000, End: 2000}}, FirstChunk: 1700, Flags: fact.Blind}}, nil,
			timing.Split{timing.BeforeOutput: 700, timing.Generating: 300},
		},
		"a stated backoff before an undated attempt": {
			[]correlate.Request{{Attempts: attempts{{Start: 1000, End: 1100, Delay: fact.Some(400)}, {End: 2000}}}}, nil,
			timing.Split{timing.Retrying: 500, timing.Unsplit: 500},
		},
		"a request without a start": {
			[]correlate.Request{streamed(1000, 1100, 1200), {Attempts: attempts{{End: 2000}}}}, nil,
			timing.Split{timing.Waiting: 100, timing.Generating: 100, timing.Untimed: 800},
		},
	} {
		p := timing.Prompts(&correlate.Result{Requests: c.requests, Tools: c.tools})[0]
		if p.Split != c.want || p.Split.Active()+p.Split[timing.Person] != int64(p.End-p.Start) {
			t.Errorf("%s: %v from %d to %d, want %v", name, p.Split, p.Start, p.End, c.want)
		}
	}
}
