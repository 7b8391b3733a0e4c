package daemon

import (
	"log/slog"
	"slices"
	"sync"

	"llmtail/emit/export"
	"llmtail/emit/otlp"
	"llmtail/internal/store"
)

// queue holds finished records in the store until the destination has acknowledged them.
// Only the step writes to it. Each sender tells through its lane how far it has come.
type queue struct {
	store *store.Store
	log   *slog.Logger
	limit int64
	// lanes has one for each signal that is exported. That of metrics stays empty.
	lanes    []*lane
	isPaused bool
	// progress receives when a sender has finished a batch.
	progress chan struct{}
}

// lane is one signal's part of the queue.
type lane struct {
	signal otlp.Signal
	// wake receives when there is more to send.
	wake chan struct{}

	// The step alone uses these. last is the newest serial number.
	bytes, items, shed int64
	last               uint64
	hasNew             bool

	mu     sync.Mutex
	report laneReport
}

// laneReport is what a sender has done.
type laneReport struct {
	// sent is the serial number up to which nothing need be sent again.
	sent                      uint64
	accepted, refused, errors int
	hasSucceeded              bool
	// failure is the last outcome, if it kept its batch.
	failure export.Outcome
}

func (l *lane) status() laneReport {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.report
}

func (l *lane) finish(serial uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.report.sent = max(l.report.sent, serial)
}

func (l *lane) prefix() []byte { return numberKey(uint64(l.signal)) }

// tally adds or, with a sign of -1, removes an entry.
func (l *lane) tally(value []byte, sign int64) {
	l.bytes += sign * int64(len(value))
	l.items += sign * int64(numberAt(value, 0))
}

func loadQueue(s *store.Store, signals []otlp.Signal, limit int64, log *slog.Logger) *queue {
	q := &queue{store: s, log: log, limit: limit, progress: make(chan struct{}, 1)}
	for _, signal := range signals {
		l := &lane{signal: signal, wake: make(chan struct{}, 1)}
		for key, value := range s.Scan(queueTable, l.prefix(), nil) {
			l.tally(value, 1)
			l.last = numberAt(key, 1)
		}
		q.lanes = append(q.lanes, l)
	}
	return q
}

func (q *queue) push(batch otlp.Batch) {
	l := q.lanes[slices.IndexFunc(q.lanes, func(l *lane) bool { return l.signal == batch.Signal })]
	l.last, l.hasNew = l.last+1, true
	key := numberKey(uint64(l.signal), l.last)
	q.store.Put(queueTable, key, numberKey(uint64(batch.Count)), batch.Data)
	l.tally(q.store.Get(queueTable, key), 1)
}

// committed wakes the senders that have something new.
func (q *queue) committed() {
	for _, l := range q.lanes {
		if l.hasNew {
			l.hasNew = false
			nudge(l.wake)
		}
	}
}

func (q *queue) bytes() (total int64) {
	for _, l := range q.lanes {
		total += l.bytes
	}
	return total
}

func (q *queue) items() (total int64) {
	for _, l := range q.lanes {
		total += l.items
	}
	return total
}

func (q *queue) hasRoom() bool { return q.bytes() < q.limit }

// forgetSent deletes what the senders have finished.
func (q *queue) forgetSent() {
	for _, l := range q.lanes {
		if sent := l.status().sent; l.bytes > 0 {
			q.deleteWhile(l, func(serial uint64) bool { return serial <= sent })
		}
	}
}

func (q *queue) deleteWhile(l *lane, holds func(serial uint64) bool) {
	q.store.DeleteWhile(queueTable, l.prefix(), func(key, value []byte) bool {
		if !holds(numberAt(key, 1)) {
			return false
		}
		l.tally(value, -1)
		return true
	})
}

// pauseOrResume decides whether reading must pause, and says so when that changes.
func (q *queue) pauseOrResume() {
	resumeAt := q.limit - q.limit/10
	if !q.hasRoom() || q.isPaused {
		q.shedUnsupported(resumeAt)
	}
	switch size := q.bytes(); {
	case !q.isPaused && size >= q.limit:
		q.isPaused = true
		q.log.Warn("the queue is full, so reading has paused; logs that are deleted meanwhile are lost. Mend the destination, or raise --queue-size", "bytes", size)
	case q.isPaused && size < resumeAt:
		q.isPaused = false
		q.log.Info("the queue has room again, so reading goes on")
	}
}

// shedUnsupported makes room at the cost of a signal that the destination lacks, so that it cannot block
// those that work. If none works, the address is wrong and everything is kept.
func (q *queue) shedUnsupported(target int64) {
	works := func(l *lane) bool { r := l.status(); return r.hasSucceeded && !r.failure.Keep() }
	if !slices.ContainsFunc(q.lanes, works) {
		return
	}
	for _, l := range q.lanes {
		if l.status().failure.Verdict != export.Unsupported {
			continue
		}
		before := l.items
		if q.deleteWhile(l, func(uint64) bool { return q.bytes() >= target }); before > l.items {
			l.shed += before - l.items
			q.log.Warn("dropped the oldest "+l.signal.Items()+" from the full queue, because the destination does not take them; leave them out of --signals",
				"count", before-l.items)
		}
	}
}

// next joins the oldest committed entries that have not been sent. A sender calls it.
func (q *queue) next(l *lane) (batch otlp.Batch, through uint64, err error) {
	batch.Signal = l.signal
	err = q.store.View(func(r store.Reader) {
		for key, value := range r.Scan(queueTable, l.prefix(), numberKey(l.status().sent+1)) {
			if through != 0 && len(batch.Data)+len(value) > otlp.MaxBatchBytes {
				break
			}
			// Export requests are a repeated field, so two of them joined are one.
			batch.Count, batch.Data = batch.Count+int(numberAt(value, 0)), append(batch.Data, value[numberBytes:]...)
			through = numberAt(key, 1)
		}
	})
	return batch, through, err
}

// nudge wakes whoever waits on a channel of capacity one, now or later.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
