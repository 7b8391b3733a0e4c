// Package daemon is `llmtail run`. It takes paths and a destination, and delivers each request once.
//
// A step reads what is new, settles what is complete, and commits read positions, unsettled facts,
// metric totals and finished records in one transaction. Senders drain what has been committed.
// Step is synchronous and takes its time from a clock that tests inject; Serve is the loop around it.
//
// The words used here:
//
//   - A pile is the facts that settle together, usually those of one session. They live in the store.
//   - A parcel is a run of packed facts behind an envelope, which says whose they are. New parcels wait
//     in their pile's inbox, and what the correlator hands back is stored as one more.
//   - The ledger holds the receipts of what has left, back to the floor, before which nothing is exported.
//   - The queue holds finished records, in a lane for each signal, until the destination has them.
package daemon

import (
	"errors"
	"time"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/source/follow"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

const (
	// A step reads about readBudget bytes, and stops settling at stepBytes of changes or stepItems of results.
	readBudget = 32 << 20
	stepBytes  = 4 << 20
	stepItems  = 4096

	// A user's or pod's unread bytes keep its requests from settling for longestHold at most, or until the facts that wait take maxHeldBytes.
	longestHold  = 5 * time.Minute
	maxHeldBytes = 512 << 20
	// rootsEvery finds new users, and logs that an agent's settings have moved.
	rootsEvery = 15 * time.Second
	// commitRetry is the wait after a commit has failed.
	commitRetry = 2 * time.Second
)

// Daemon follows logs into one store. It is not safe for concurrent use.
type Daemon struct {
	Config
	store    *store.Store
	life     lifetime
	follower *follow.Follower
	sessions *sessions
	queue    *queue
	encoder  *emit.Encoder
	totals   *metrics.Totals

	readBudget int64
	stepItems  int
	// hasBacklog says that the last step could not settle all that was ready.
	hasBacklog bool
	// settled has been queued, but neither counted nor shown, because it is not committed yet.
	settled      []*correlate.Result
	settledItems int
	// commitErr pauses the work until the same commit succeeds.
	commitErr error
	// behindSince is when each user or pod fell behind, or zero once its requests no longer wait for that.
	behindSince map[owner]time.Time
	rootsDue    time.Time
	started     time.Time
	// isCaughtUp says that the last step left nothing to read or settle.
	isCaughtUp bool
	counts     counts
	// counted tells the sender of metrics that the totals have changed.
	counted chan struct{}
}

// counts are of this process alone.
type counts struct{ requests, late, copies, commits, commitErrors int }

// New resumes from a store, which stays the caller's to close.
func New(s *store.Store, config Config) (*Daemon, error) {
	now := config.Now()
	d := &Daemon{Config: config, store: s, started: now, readBudget: readBudget, stepItems: stepItems, behindSince: map[owner]time.Time{}, counted: make(chan struct{}, 1)}
	var err error
	if d.life, err = beginLife(s, fact.TimeOf(now), config.Filter.Since); err != nil {
		return nil, err
	}
	d.totals = metrics.NewTotals(metrics.Options{Settings: config.Metrics, Instance: d.life.Instance, Host: config.Host})
	if err := d.totals.Load(s.Scan(totalsTable, nil, nil)); err != nil {
		return nil, err
	}
	d.Signals = config.Signals.Within(func(signal otlp.Signal) bool { return d.Destination != nil && d.Destination.Carries(signal) })
	d.queue = loadQueue(s, d.Signals.OTLP(), config.QueueBytes, config.Log)
	d.encoder = emit.NewEncoder(d.Signals, config.Host, d.queue.push)
	d.sessions = &sessions{piles: loadPiles(s, config.Log, fact.TimeOf(now)), agents: config.Agents}
	d.setFloor(d.life.Floor)

	checkpoints := map[string][]byte{}
	for key, value := range s.Scan(checkpointTable, nil, nil) {
		checkpoints[string(key)] = value
	}
	d.follower = follow.New(follow.Options{
		Agents: config.Agents, Roots: config.Roots(), Floor: d.life.Floor.UTC(),
		Now: config.Now, ScanEvery: config.ScanEvery, NoWatch: config.NoWatch, Logger: config.Log,
	}, checkpoints, d.sessions.receive)
	d.rootsDue = now.Add(rootsEvery)
	s.Release()
	return d, nil
}

func (d *Daemon) setFloor(floor fact.Time) {
	d.life.Floor, d.sessions.floor, d.Filter.Since = floor, floor, floor
}

// Close lets go of the logs. What has not been committed will be read again.
func (d *Daemon) Close() { d.follower.Close() }

// Rescan makes the next step look at every file, and commit every read position.
func (d *Daemon) Rescan() { d.follower.Rescan() }

// Step does a bounded amount of work, and returns when to call it again if no file changes:
// a time that is not after the clock's means at once. An error is fatal.
func (d *Daemon) Step() (next time.Time, err error) {
	now := d.Now()
	d.queue.forgetSent()
	d.queue.pauseOrResume()
	if d.isPaused() {
		d.isCaughtUp = false
		clear(d.behindSince)
	} else {
		d.isCaughtUp = d.work(now)
	}
	if err := d.commit(); err != nil {
		return now, err
	}
	switch {
	case d.isPaused():
		return now.Add(commitRetry), nil
	case !d.isCaughtUp:
		return now, nil
	}
	next = earliest(d.rootsDue, d.follower.Due())
	if due := d.sessions.nextDue(); due != 0 {
		next = earliest(next, due.UTC())
	}
	return next, nil
}

func (d *Daemon) isPaused() bool { return d.commitErr != nil || d.queue.isPaused }

// earliest ignores a b that is zero.
func earliest(a, b time.Time) time.Time {
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// work reads and settles, and reports whether it has done all that there is.
func (d *Daemon) work(now time.Time) (isDone bool) {
	if !now.Before(d.rootsDue) {
		d.follower.SetRoots(d.Roots())
		d.rootsDue = now.Add(rootsEvery)
	}
	// The waits are held against a time before the reading, so none can expire over bytes that were there.
	d.sessions.now = fact.TimeOf(now)
	budget := d.readBudget
	if d.hasBacklog {
		// Reading must not outrun settling, nor stop for those who have no backlog.
		budget /= 32
	}
	isCrowded := d.sessions.makeRoom()
	hasReadAll := !isCrowded && d.follower.Poll(budget)
	for _, change := range d.follower.Changes() {
		if change.Value == nil {
			d.store.Delete(checkpointTable, []byte(change.Key))
		} else {
			d.store.Put(checkpointTable, []byte(change.Key), change.Value)
		}
	}
	if hasReadAll {
		clear(d.behindSince)
	}
	d.hasBacklog = d.sessions.settle(func(place *fact.Origin) bool { return !hasReadAll && d.mustWait(place, now) }, d.give)
	d.encoder.Flush()
	d.sessions.forgetIdle()
	if !hasReadAll || d.hasBacklog {
		return false
	}
	d.sessions.turns, d.sessions.taken = nil, nil
	return d.prune(now)
}

// mustWait reports whether unread bytes could still tell of the requests from a place.
func (d *Daemon) mustWait(place *fact.Origin, now time.Time) bool {
	owner := ownerOf(place)
	if !d.follower.IsBehind(place) {
		delete(d.behindSince, owner)
		return false
	}
	since, isKnown := d.behindSince[owner]
	if !isKnown {
		d.behindSince[owner] = now
		return true
	}
	if since.IsZero() {
		return false
	}
	if now.Sub(since) > longestHold || d.sessions.inboxBytes > maxHeldBytes {
		d.Log.Warn("a log is endless or grows faster than it can be read, so the requests of its user or pod no longer wait for it; look for a huge file and leave it out of the paths",
			"near", place.Path)
		d.behindSince[owner] = time.Time{}
		return false
	}
	return true
}

// commit makes the step durable. It returns only fatal errors, and otherwise sets commitErr.
func (d *Daemon) commit() error {
	// A commit that is tried again has been counted already.
	if d.commitErr == nil {
		d.count()
	}
	for key, value := range d.totals.Changes() {
		d.store.Put(totalsTable, key, value)
	}
	size := d.store.Uncommitted()
	if size == 0 {
		return nil
	}
	err := d.store.Commit()
	switch {
	case errors.Is(err, store.ErrBroken):
		return err
	case err != nil:
		if d.counts.commitErrors++; d.commitErr == nil {
			d.Log.Warn("cannot write the state, so reading has paused and nothing is lost; free some space or mend the disk", "error", err)
		}
		d.commitErr = err
		return nil
	case d.commitErr != nil:
		d.Log.Info("the state can be written again, so reading goes on")
	}
	d.commitErr = nil
	d.counts.commits++
	d.queue.committed()
	d.store.Release()
	return d.show()
}
