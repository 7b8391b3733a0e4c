package backfill

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"llmtail/emit/export"
	"llmtail/emit/otlp"
)

// Delivery counts the spans, log records or metric points of one signal.
type Delivery struct {
	// Total less Accepted and Refused was not delivered.
	Total, Accepted, Refused int
	// Refusal is the destination's first reason to refuse data.
	Refusal error
	// Failure is the latest reason why something was not delivered, and Verdict its class.
	Failure error
	Verdict export.Verdict

	isGivenUp bool
}

// courier sends the batches of all signals, under one rate limit.
type courier struct {
	*Job
	limiter *rate.Limiter
	// One outage hits every signal, and is worth one warning and one wait.
	outage, remark sync.Once
	// downSince is when the outage began, and nil while there is none.
	downSince atomic.Pointer[time.Time]
}

func (c *courier) deliver(ctx context.Context, batch otlp.Batch, d *Delivery) {
	if d.Total += batch.Count; c.Destination == nil || d.isGivenUp {
		return
	}
	if err := c.pace(ctx, batch, d); err != nil {
		d.Failure, d.isGivenUp = err, true
	}
}

// pace first cuts a batch down to one second's worth of the rate. An error ends the signal.
func (c *courier) pace(ctx context.Context, batch otlp.Batch, d *Delivery) error {
	if c.Rate > 0 && batch.Count > c.Rate {
		halves, err := batch.Split()
		for i := 0; i < len(halves) && err == nil; i++ {
			err = c.pace(ctx, halves[i], d)
		}
		return err
	}
	if err := c.limiter.WaitN(ctx, batch.Count); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return c.insist(ctx, batch, d)
}

// insist retries an outage for RetryFor. A wrong address or token would only fail again, and ends the signal at once.
func (c *courier) insist(ctx context.Context, batch otlp.Batch, d *Delivery) error {
	var backoff export.Backoff
	var deadline time.Time
	for rest := []otlp.Batch{batch}; len(rest) > 0; {
		o := c.Destination.Send(ctx, rest[0])
		rest = append(o.Rest, rest[1:]...)
		c.count(o, d)
		switch {
		case !o.Keep():
			c.downSince.Store(nil)
			continue
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case o.Verdict == export.Failed:
			// OTLP forbids another try at this batch, but the next may pass.
			d.Failure, d.Verdict, rest = o.Err, o.Verdict, rest[1:]
			continue
		case o.Verdict == export.Unavailable && deadline.IsZero():
			deadline = c.outageStart().Add(c.RetryFor)
		}
		if o.Verdict != export.Unavailable || !time.Now().Before(deadline) {
			d.Verdict = o.Verdict
			return o.Err
		}
		// A wait that the destination asks for is kept even if it passes the deadline.
		wait := backoff.Next(o)
		if o.RetryAfter == 0 {
			wait = min(wait, time.Until(deadline))
		}
		c.outage.Do(func() {
			c.Warn(fmt.Sprintf("%v; retrying for up to %v", o.Err, max(c.RetryFor, wait.Round(time.Second))))
		})
		sleep(ctx, wait)
	}
	return nil
}

func (c *courier) outageStart() time.Time {
	now := time.Now()
	if since := c.downSince.Load(); since != nil {
		return *since
	}
	c.downSince.Store(&now)
	return now
}

func (c *courier) count(o export.Outcome, d *Delivery) {
	d.Accepted += o.Accepted
	d.Refused += o.Refused
	if o.Refused > 0 {
		d.Refusal = cmp.Or(d.Refusal, o.Err)
	} else if o.Verdict == export.Accepted && o.Err != nil {
		c.remark.Do(func() { c.Warn("the data was accepted, with a remark from " + o.Err.Error()) })
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
