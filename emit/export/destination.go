// Package export delivers OTLP batches over gRPC or HTTP, or to a file, and says what became of each.
//
// It never retries and never queues: its callers own the batches until they are acknowledged.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"llmtail/emit/otlp"
)

// transport makes one try. Its outcome's Refused is set only for a partial success.
type transport interface {
	send(context.Context, otlp.Batch) Outcome
	close() error
}

// route is the way of one signal.
type route struct {
	transport
	address string
	timeout time.Duration
	// refusedBytes is the size of the latest batch that was too large, or 0.
	refusedBytes atomic.Int64
}

// Destination is safe for concurrent use.
type Destination struct {
	routes [otlp.SignalCount]*route
	isFile bool
}

// Open prepares to send the signals, without touching the network. It returns nil if no destination is set.
func Open(config Config, signals []otlp.Signal) (*Destination, error) {
	if config.Output != "" {
		return openOutput(config, signals)
	}
	d := &Destination{}
	for _, signal := range signals {
		r, err := openRoute(&config, signal)
		if err != nil {
			return nil, errors.Join(err, d.Close())
		}
		d.routes[signal] = r
	}
	if d.routes == [otlp.SignalCount]*route{} {
		return nil, nil
	}
	return d, nil
}

func openOutput(config Config, signals []otlp.Signal) (*Destination, error) {
	if config.Endpoint != "" {
		return nil, errors.New("both an endpoint and an output file are set: choose one")
	}
	d, file := &Destination{isFile: true}, newFile(&config)
	for _, signal := range signals {
		d.routes[signal] = &route{transport: file, address: file.name()}
	}
	return d, nil
}

func openRoute(config *Config, signal otlp.Signal) (*route, error) {
	e, err := config.endpointOf(signal)
	if e == nil || err != nil {
		return nil, err
	}
	r := &route{address: shown(e.url) + " (" + e.protocol + ")", timeout: e.timeout}
	if e.protocol == GRPC {
		r.transport, err = newGRPC(e)
	} else {
		r.transport = newHTTP(e)
	}
	return r, err
}

// Carries reports whether the signal has somewhere to go. The standard variables can set an endpoint for just one.
func (d *Destination) Carries(signal otlp.Signal) bool { return d.routes[signal] != nil }

// IsFile reports whether all signals go to one file, or to standard output.
func (d *Destination) IsFile() bool { return d.isFile }

// String names the destination, without any secret.
func (d *Destination) String() string {
	var addresses []string
	for signal, r := range d.routes {
		if r != nil {
			addresses = append(addresses, strings.Replace(r.address, "/v1/"+otlp.Signal(signal).String(), "", 1))
		}
	}
	return strings.Join(slices.Compact(addresses), ", ")
}

// Send tries once to deliver a batch. One that is too large is sent in parts.
func (d *Destination) Send(ctx context.Context, batch otlp.Batch) Outcome {
	r := d.routes[batch.Signal]
	if r == nil {
		return Outcome{Verdict: Unsupported, Rest: []otlp.Batch{batch}, Err: fmt.Errorf("no endpoint is set for %s", batch.Signal)}
	}
	var total Outcome
	for rest := []otlp.Batch{batch}; len(rest) > 0; {
		part := rest[0]
		o := r.try(ctx, part)
		if o.Verdict == tooLarge {
			halves, err := part.Split()
			if err == nil {
				rest = slices.Replace(rest, 0, 1, halves...)
				continue
			}
			o = Outcome{Verdict: Refused, Err: fmt.Errorf("a damaged batch: %w", err)}
		}
		if o.Keep() {
			o.Accepted, o.Refused, o.Rest = total.Accepted, total.Refused, rest
			return o
		}
		total.add(o, part.Count)
		rest = rest[1:]
	}
	return total
}

// add counts a finished part.
func (o *Outcome) add(part Outcome, count int) {
	refused := 0
	if part.Verdict == Refused {
		refused = min(cmp.Or(part.Refused, count), count)
		o.Verdict, o.Err = Refused, part.Err
	}
	o.Err = cmp.Or(o.Err, part.Err)
	o.Accepted += count - refused
	o.Refused += refused
}

func (r *route) try(ctx context.Context, batch otlp.Batch) Outcome {
	size, canSplit := int64(len(batch.Data)), batch.Count > 1
	if limit := r.refusedBytes.Load(); canSplit && limit != 0 && size >= limit {
		return Outcome{Verdict: tooLarge}
	}
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	o := r.send(ctx, batch)
	if o.Verdict == tooLarge && canSplit {
		r.refusedBytes.Store(size)
	} else if o.Verdict == tooLarge {
		o.Verdict = Refused
	}
	if o.Err != nil {
		o.Err = fmt.Errorf("%s: %w", r.address, o.Err)
	}
	return o
}

// Check is one signal's answer to a probe.
type Check struct {
	Signal  otlp.Signal
	Address string
	Outcome Outcome
}

// Probe sends an empty request for each signal, which tests address, TLS and credentials and stores nothing.
func (d *Destination) Probe(ctx context.Context) []Check {
	var checks []Check
	for signal, r := range d.routes {
		if r != nil {
			checks = append(checks, Check{Signal: otlp.Signal(signal), Address: r.address})
		}
	}
	var probes sync.WaitGroup
	for i := range checks {
		probes.Go(func() { checks[i].Outcome = d.Send(ctx, otlp.Batch{Signal: checks[i].Signal}) })
	}
	probes.Wait()
	return checks
}

// Close releases the connections, or flushes the file.
func (d *Destination) Close() error {
	var errs []error
	for _, r := range d.routes {
		if r != nil {
			errs = append(errs, r.close())
		}
	}
	return errors.Join(errs...)
}
