package backfill

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/export"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/pipeline"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

var noon = fact.ParseTime("2026-03-10T12:00:00Z")

func noVariables(string) string { return "" }

// sessions have one request and one retry each.
func sessions(count int) pipeline.Results {
	return func(yield func(*correlate.Result, fact.Time) bool) {
		place := correlate.Place{Agent: "agent", Origin: &fact.Origin{}, Trace: correlate.TraceID{1}}
		for i := range count {
			id, end := correlate.ID(i+1), noon+fact.Time(i)
			if !yield(&correlate.Result{
				Requests: []correlate.Request{{Place: place, ID: id, Success: true, Attempts: []correlate.Attempt{{End: end}}}},
				Retries:  []correlate.Retry{{Place: place, ID: id, At: end}},
			}, end) {
				return
			}
		}
	}
}

// eachProtocol gives a job, ten days after its logs, whose receiver answers the nth call of a signal with reply.
func eachProtocol(t *testing.T, reply func(signal otlp.Signal, n int) emittest.Reply, test func(*testing.T, *Job, *emittest.Receiver)) {
	for _, protocol := range emittest.Protocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			receiver, calls := emittest.Start(t), map[otlp.Signal]int{}
			receiver.ReplyWith(func(call emittest.Call) emittest.Reply {
				calls[call.Signal]++
				return reply(call.Signal, calls[call.Signal])
			})
			job := &Job{
				Signals: emit.Signals{Traces: true, Logs: true, Metrics: true}, Metrics: metrics.Options{Getenv: noVariables},
				Step: time.Minute, RetryFor: time.Hour, Now: noon.UTC().AddDate(0, 0, 10), Warn: func(string) {},
			}
			var err error
			config := export.Config{Endpoint: receiver.Endpoint(protocol), Protocol: protocol, Timeout: time.Minute, Getenv: noVariables}
			if job.Destination, err = export.Open(config, job.Signals.OTLP()); err != nil {
				t.Fatal(err)
			}
			defer job.Destination.Close()
			test(t, job, receiver)
		})
	}
}

// first answers the first calls of one signal so, and accepts the rest.
func first(calls int, of otlp.Signal, reply emittest.Reply) func(otlp.Signal, int) emittest.Reply {
	return func(signal otlp.Signal, n int) emittest.Reply {
		if signal == of && n <= calls {
			return reply
		}
		return emittest.Reply{}
	}
}

var acceptAll = first(0, otlp.Traces, emittest.Reply{})

func expectEnding(t *testing.T, job *Job, s *Summary, words ...string) {
	t.Helper()
	text := fmt.Sprint(job.Account(s), job.Shortfall(s))
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	eachProtocol(t, first(1, otlp.Traces, emittest.Reply{Status: 429, RetryAfter: time.Second}), func(t *testing.T, job *Job, r *emittest.Receiver) {
		began := time.Now()
		expectEnding(t, job, job.Run(t.Context(), sessions(3)), ": 3 spans, 3 log records, 24 metric points.", "<nil>")
		if waited := time.Since(began); waited < time.Second || len(r.Received().Spans) != 3 {
			t.Errorf("%d spans came within %v", len(r.Received().Spans), waited)
		}
	})
}

func TestAnOutageThatEndsLosesNothing(t *testing.T) {
	eachProtocol(t, acceptAll, func(t *testing.T, job *Job, r *emittest.Receiver) {
		r.Stop()
		job.Warn = func(string) { r.Resume() }
		if err := job.Shortfall(job.Run(t.Context(), sessions(3))); err != nil || r.Received().Total("llmtail.requests") != 3 {
			t.Error(err)
		}
	})
}

func TestAnOutageThatLastsIsCounted(t *testing.T) {
	eachProtocol(t, acceptAll, func(t *testing.T, job *Job, r *emittest.Receiver) {
		r.Stop()
		job.RetryFor = 50 * time.Millisecond
		expectEnding(t, job, job.Run(t.Context(), sessions(5000)), "0 of 5,000 spans", "5,000 spans not delivered", "5,000 log records not delivered", "--retry-for")
	})
}

func TestAMissingSignalDoesNotBlockTheOthers(t *testing.T) {
	eachProtocol(t, first(99, otlp.Logs, emittest.Reply{Status: 404}), func(t *testing.T, job *Job, _ *emittest.Receiver) {
		expectEnding(t, job, job.Run(t.Context(), sessions(3)), ": 3 spans, 0 of 3 log records, 24 metric points", "leave it out of --signals")
	})
}

func TestAFailedBatchIsNotRetriedAndTheNextIsSent(t *testing.T) {
	eachProtocol(t, first(1, otlp.Traces, emittest.Reply{Status: 500}), func(t *testing.T, job *Job, r *emittest.Receiver) {
		summary := job.Run(t.Context(), sessions(3000))
		arrived := len(r.Received().Spans)
		if expectEnding(t, job, summary, terminal.Counted(3000-arrived, "span")+" not delivered"); arrived == 0 || arrived == 3000 {
			t.Errorf("%d spans arrived", arrived)
		}
	})
}

func TestRefusalsNameTheSetting(t *testing.T) {
	for want, reply := range map[string]emittest.Reply{
		"set storage.tsdb.out_of_order_time_window to 11d": {Status: 400, Message: "too old sample"},
		"The backend refuses old data":                     {Status: 500, Message: "Permanent error: out of bounds"},
		"choose a new --backfill-id":                       {Status: 400, Message: "duplicate sample for timestamp"},
		"Most likely its backend refuses old data":         {Status: 400, Message: "error exporting items, request to http://prometheus responded with HTTP Status Code 400"},
		"4 metric points refused":                          {Rejected: 4, Message: "quota"},
	} {
		eachProtocol(t, first(1, otlp.Metrics, reply), func(t *testing.T, job *Job, r *emittest.Receiver) {
			if expectEnding(t, job, job.Run(t.Context(), sessions(3)), want, "from 2026-03-10T12:00:00Z"); len(r.Calls()) != 3 {
				t.Errorf("three batches took %d calls", len(r.Calls()))
			}
		})
	}
}

func TestRateLimit(t *testing.T) {
	eachProtocol(t, acceptAll, func(t *testing.T, job *Job, r *emittest.Receiver) {
		job.Rate, job.Signals.Metrics = 100, false
		began := time.Now()
		expectEnding(t, job, job.Run(t.Context(), sessions(110)), ": 110 spans, 110 log records.")
		// The first second's worth leaves at once.
		if took := time.Since(began); took < 1100*time.Millisecond || len(r.Calls()) != 4 {
			t.Errorf("%d calls took %v", len(r.Calls()), took)
		}
	})
}

func TestAnInterruptionIsCounted(t *testing.T) {
	eachProtocol(t, first(99, otlp.Traces, emittest.Reply{Status: 503, RetryAfter: time.Hour}), func(t *testing.T, job *Job, _ *emittest.Receiver) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		job.Warn = func(string) { cancel() }
		expectEnding(t, job, job.Run(ctx, sessions(3)), "3 spans not delivered: context canceled")
	})
}

func TestProgress(t *testing.T) {
	for _, isTerminal := range []bool{true, false} {
		var out strings.Builder
		screen, now := terminal.New(&out, noVariables), noon.UTC()
		screen.IsTerminal = isTerminal
		progress := NewProgress(screen, func() time.Time { return now })
		progress.Reading(1, 100e6)
		now = now.Add(2 * time.Second)
		progress.Reading(25e6, 100e6)
		now = now.Add(2 * time.Second)
		progress.Reading(80e6, 0)
		for range progress.Sending(sessions(2)) {
			now = now.Add(time.Second)
		}
		want := map[bool]string{true: "\rReading [######------------------] 25%, 13 MB/s, 6.00s left\rReading 80 MB, 20 MB/s\r" +
			"\rSending [############------------] 50%, 1 request/s, 1.00s left\rSending [########################] 100%, 1 request/s, 0ms left"}
		if got := strings.ReplaceAll(out.String(), "\x1b[K", ""); got != want[isTerminal] {
			t.Errorf("got  %q\nwant %q", got, want[isTerminal])
		}
	}
}
