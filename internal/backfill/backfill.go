// Package backfill takes the correlated sessions of some logs, exports them once, and gives an
// account of what the destination took. It keeps no state: the same logs give the same telemetry.
package backfill

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/export"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/pipeline"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Job is one export.
type Job struct {
	// Destination is nil for a dry run, which only counts.
	Destination *export.Destination
	Signals     emit.Signals
	Filter      pipeline.Filter
	// Metrics also has the host of the spans and records.
	Metrics metrics.Options
	Step    time.Duration
	// Rate is the most spans, records and points to send in a second. Zero is no limit.
	Rate int
	// RetryFor is how long one batch is retried before its signal is given up.
	RetryFor time.Duration
	Now      time.Time
	// Warn is told of trouble as it begins, from any goroutine.
	Warn func(string)
}

// Summary is what a Job found and what became of it.
type Summary struct {
	Requests, Failures, Retries int
	// Negative counts the timings that were dropped.
	Negative int
	// Oldest and Newest bound the requests and retries.
	Oldest, Newest fact.Time
	// OldestCounted is the first request or retry in the metrics, which may be before the filter's period.
	OldestCounted fact.Time
	Deliveries    [otlp.SignalCount]Delivery
}

// Reach is the filter for the sessions that Run takes. Metrics need more than the job's own period:
// the start of its first day, and the retries of requests that end after it.
func (j *Job) Reach() pipeline.Filter {
	reach := j.Filter
	if j.Signals.Metrics {
		reach.Since, reach.Until = metrics.DayStart(reach.Since), 0
	}
	return reach
}

// Run exports the sessions and waits for every acknowledgement. If ctx ends, the rest counts as not delivered.
func (j *Job) Run(ctx context.Context, sessions pipeline.Results) *Summary {
	summary := &Summary{}
	send, wait := j.startSenders(ctx, summary)
	encoder := emit.NewEncoder(j.Signals, j.Metrics.Host, send)
	timeline := metrics.NewTimeline(j.Metrics, fact.Millis(j.Step.Milliseconds()), send)
	timeline.Limit(j.Filter.Since, j.Filter.Until)
	for result, horizon := range sessions {
		if j.Signals.Metrics {
			timeline.Add(result, horizon)
			j.Filter.Apply(result)
		}
		summary.add(result)
		encoder.Add(result)
	}
	encoder.Flush()
	timeline.Finish(fact.TimeOf(j.Now))
	wait()
	summary.OldestCounted = timeline.Oldest()
	return summary
}

// Count is Run without the export. It also gives the retries that belong to no request, oldest first.
func Count(sessions pipeline.Results) (summary Summary, strays []correlate.Retry) {
	for result := range sessions {
		summary.add(result)
		for _, retry := range result.Retries {
			if retry.Parent == 0 {
				strays = append(strays, retry)
			}
		}
	}
	slices.SortStableFunc(strays, func(a, b correlate.Retry) int { return cmp.Compare(a.At, b.At) })
	return summary, strays
}

// CheckOutput creates the output file, if there is one, so that a wrong path shows before a long read.
func (j *Job) CheckOutput(ctx context.Context) error {
	if j.Destination == nil || !j.Destination.IsFile() {
		return nil
	}
	if err := j.Destination.Probe(ctx)[0].Outcome.Err; err != nil {
		return fmt.Errorf("cannot write to %w", err)
	}
	return nil
}

// queuedBatches lets encoding run a little ahead of each signal's sender.
const queuedBatches = 2

// startSenders gives each signal a sender of its own, which keeps its batches in order.
// A file has one for all, so that the same logs give the same bytes.
func (j *Job) startSenders(ctx context.Context, summary *Summary) (send func(otlp.Batch), wait func()) {
	shared := &courier{Job: j, limiter: rate.NewLimiter(rate.Inf, 0)}
	if j.Rate > 0 {
		shared.limiter = rate.NewLimiter(rate.Limit(j.Rate), j.Rate)
	}
	queues := make([]chan otlp.Batch, otlp.SignalCount)
	if j.Destination != nil && j.Destination.IsFile() {
		queues = queues[:1]
	}
	var senders sync.WaitGroup
	for i := range queues {
		queues[i] = make(chan otlp.Batch, queuedBatches)
		senders.Go(func() {
			for batch := range queues[i] {
				shared.deliver(ctx, batch, &summary.Deliveries[batch.Signal])
			}
		})
	}
	return func(batch otlp.Batch) { queues[int(batch.Signal)%len(queues)] <- batch }, func() {
		for _, queue := range queues {
			close(queue)
		}
		senders.Wait()
	}
}

func (s *Summary) add(result *correlate.Result) {
	note := func(at fact.Time) { s.Oldest, s.Newest = fact.Earlier(s.Oldest, at), max(s.Newest, at) }
	s.Requests += len(result.Requests)
	s.Retries += len(result.Retries)
	for i := range result.Requests {
		request := &result.Requests[i]
		note(request.Start())
		note(request.End())
		s.Negative += timing.Of(request).Negative
		if !request.Success {
			s.Failures++
		}
	}
	for i := range result.Retries {
		note(result.Retries[i].At)
	}
}
