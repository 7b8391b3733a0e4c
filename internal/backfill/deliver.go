package backfill

import (
	"cmp"
	"context"
	"fmt"
	"sync"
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
	// Failure is why the signal was given up, and Verdict its class.
	Failure error
	Verdict export.Verdict
}

// courier sends the batches of all signals, under one rate limit.
type courier struct {
	*Job
	limiter *rate.Limiter
	// One outage hits every signal, and is worth one warning.
	outage, remark sync.Once
}

func (c *courier) deliver(ctx context.Context, batch otlp.Batch, d *Delivery) {
	d.Total += batch.Count
	if c.Destination != nil {
		c.deliverAll(ctx, []otlp.Batch{batch}, d)
	}
}

// deliverAll first cuts batches down to one second's worth of the rate.
func (c *courier) deliverAll(ctx context.Context, batches []otlp.Batch, d *Delivery) {
	for _, batch := range batches {
		switch {
		case d.Failure != nil:
		case c.Rate > 0 && batch.Count > c.Rate:
			var halves []otlp.Batch
			halves, d.Failure = batch.Split()
			c.deliverAll(ctx, halves, d)
		case c.limiter.WaitN(ctx, batch.Count) != nil:
			d.Failure = context.Cause(ctx)
		default:
			d.Failure = c.insist(ctx, batch, d)
		}
	}
}

// insist retries an outage for RetryFor. Any other failure would only repeat, so it ends the signal at once.
func (c *courier) insist(ctx context.Context, batch otlp.Batch, d *Delivery) error {
	var backoff export.Backoff
	deadline := time.Now().Add(c.RetryFor)
	for rest := []otlp.Batch{batch}; len(rest) > 0; {
		o := c.Destination.Send(ctx, rest[0])
		rest = append(o.Rest, rest[1:]...)
		c.count(o, d)
		switch {
		case !o.Keep():
			continue
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case o.Verdict != export.Unavailable || !time.Now().Before(deadline):
			d.Verdict = o.Verdict
			return o.Err
		}
		c.outage.Do(func() { c.Warn(fmt.Sprintf("%v; retrying for up to %v", o.Err, c.RetryFor)) })
		// A wait that the destination asks for is kept even if it passes the deadline.
		if o.RetryAfter == 0 {
			sleep(ctx, min(backoff.Next(o), time.Until(deadline)))
		} else {
			sleep(ctx, backoff.Next(o))
		}
	}
	return nil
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
