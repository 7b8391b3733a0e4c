package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"llmtail/emit/export"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

const (
	// Every series is repeated each totalsEvery, and after a change once totalsGap has passed since the last time.
	totalsEvery = time.Minute
	totalsGap   = 5 * time.Second
	// remindEvery repeats the warning about a failure that goes on.
	remindEvery = 10 * time.Minute
)

// sender delivers one signal, on a goroutine of its own so that no signal can hold up another.
type sender struct {
	*lane
	destination *export.Destination
	log         *slog.Logger
	// draining is closed when nothing more will be committed.
	draining <-chan struct{}

	backoff    export.Backoff
	isDraining bool
	warned     time.Time
}

// sendQueue runs until it has drained the lane, or ctx ends.
func (s *sender) sendQueue(ctx context.Context, q *queue) {
	for ctx.Err() == nil {
		batch, through, err := q.next(s.lane)
		switch {
		case err != nil:
			s.log.Error("cannot read the queue", "error", err)
			return
		case through == 0 && s.isDraining:
			return
		case through == 0:
			s.wait(ctx, nil, s.wake)
		case !s.deliver(ctx, batch):
			return
		default:
			s.finish(through)
			nudge(q.progress)
		}
	}
}

// deliver tries until the batch is finished, and returns false if it had to give up.
func (s *sender) deliver(ctx context.Context, batch otlp.Batch) bool {
	for parts := []otlp.Batch{batch}; len(parts) > 0; {
		outcome := s.send(ctx, parts[0])
		parts = append(outcome.Rest, parts[1:]...)
		if !s.backOff(ctx, outcome) {
			return false
		}
	}
	return true
}

// sendTotals never repeats a batch: after an outage only the current totals are of use.
func (s *sender) sendTotals(ctx context.Context, totals *metrics.Totals, changed <-chan struct{}, now func() time.Time, save func() error) {
	errKept := errors.New("not delivered")
	for ctx.Err() == nil {
		isLast, outcome := s.isDraining, export.Outcome{}
		err := totals.Export(fact.TimeOf(now()), save, func(batch otlp.Batch) error {
			if outcome = s.send(ctx, batch); outcome.Keep() {
				return errKept
			}
			return nil
		})
		if err != nil && !outcome.Keep() {
			// The state cannot be written, which the step has reported.
			outcome.Verdict = export.Misconfigured
		}
		if !s.backOff(ctx, outcome) || err == nil && isLast {
			return
		}
		if err == nil && !s.isDraining {
			if s.wait(ctx, time.After(totalsGap), nil); !s.isDraining {
				s.wait(ctx, time.After(totalsEvery-totalsGap), changed)
			}
		}
	}
}

// backOff waits after a failure, and reports whether to go on.
func (s *sender) backOff(ctx context.Context, outcome export.Outcome) bool {
	if s.isDraining && outcome.Keep() && outcome.Verdict != export.Unavailable {
		return false
	}
	if pause := s.backoff.Next(outcome); pause > 0 {
		s.wait(ctx, time.After(pause), nil)
	}
	return !outcome.Keep() || ctx.Err() == nil
}

// wait also ends when draining begins, which deserves a fresh try.
func (s *sender) wait(ctx context.Context, timer <-chan time.Time, wake <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-timer:
	case <-wake:
	case <-s.draining:
		s.draining, s.isDraining, s.backoff = nil, true, export.Backoff{}
	}
}

func (s *sender) send(ctx context.Context, batch otlp.Batch) export.Outcome {
	outcome := s.destination.Send(ctx, batch)
	if outcome.Keep() && ctx.Err() != nil {
		return outcome
	}
	s.mu.Lock()
	before := s.report.failure
	s.report.accepted += outcome.Accepted
	s.report.refused += outcome.Refused
	if outcome.Keep() {
		s.report.errors++
		s.report.failure = export.Outcome{Verdict: outcome.Verdict, Err: outcome.Err}
	} else {
		s.report.hasSucceeded, s.report.failure = true, export.Outcome{}
	}
	s.mu.Unlock()
	s.tell(before, outcome)
	return outcome
}

// tell logs every loss, and a failure when it begins, changes or ends.
func (s *sender) tell(before, outcome export.Outcome) {
	items := s.signal.Items()
	if outcome.Refused > 0 {
		s.log.Warn("the destination refused "+items+", which are dropped", "count", outcome.Refused, "error", outcome.Err)
	}
	isStale := time.Since(s.warned) > remindEvery
	switch {
	case outcome.Keep() && (outcome.Verdict != before.Verdict || isStale):
		s.log.Warn("cannot send "+items+", which are kept for another try", "error", outcome.Err)
		s.warned = time.Now()
	case !outcome.Keep() && before.Keep():
		s.log.Info("sending " + items + " again")
	case outcome.Verdict == export.Accepted && outcome.Err != nil && isStale:
		s.log.Warn("the destination took the "+items+" with a warning", "warning", outcome.Err)
		s.warned = time.Now()
	}
}
