package daemon

import (
	"slices"

	"llmtail/correlate"
)

// count adds to the totals what ended after the state was created. Anything earlier may have been
// counted by a state that was lost, and would show as a burst that never happened.
func (d *Daemon) count() {
	if d.Listen == "" && !d.Signals.Metrics {
		return
	}
	for _, result := range d.settled {
		live := correlate.Result{
			Requests: without(result.Requests, func(r correlate.Request) bool { return r.End() <= d.life.Created }),
			Retries:  without(result.Retries, func(r correlate.Retry) bool { return r.At <= d.life.Created }),
		}
		if len(live.Requests)+len(live.Retries) > 0 {
			d.totals.Add(&live)
			nudge(d.counted)
		}
	}
}

// without leaves the list as it is.
func without[T any](list []T, drops func(T) bool) []T {
	if !slices.ContainsFunc(list, drops) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), drops)
}

// show hands over what was just committed, by end time.
func (d *Daemon) show() error {
	var all correlate.Result
	for _, result := range d.settled {
		if d.counts.requests += len(result.Requests); d.Show != nil {
			all.Requests, all.Retries = append(all.Requests, result.Requests...), append(all.Retries, result.Retries...)
		}
	}
	d.settled, d.settledItems = nil, 0
	if len(all.Requests)+len(all.Retries) == 0 {
		return nil
	}
	all.SortRequests()
	return d.Show(&all)
}

// give queues what has settled, and reports whether the step can take more.
func (d *Daemon) give(result *correlate.Result) bool {
	d.Filter.Apply(result)
	d.encoder.Add(result)
	d.counts.late += result.Late
	d.counts.copies += result.Copies
	if items := len(result.Requests) + len(result.Retries); items > 0 {
		d.settled = append(d.settled, &correlate.Result{Requests: result.Requests, Retries: result.Retries})
		d.settledItems += items
	}
	return d.store.Uncommitted() < stepBytes && d.settledItems < d.stepItems && d.queue.hasRoom()
}
