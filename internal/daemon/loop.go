package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"llmtail/emit/otlp"
	"llmtail/internal/terminal"
)

const (
	// stepGap groups the commits of a busy host. After a quiet spell, a step comes at once.
	stepGap = 100 * time.Millisecond
	// shrinkAfter is how long the queue must have been nearly empty before its space is given back.
	shrinkAfter = time.Minute
)

// loop runs a Daemon on real time, with its senders. Other goroutines reach the Daemon only through ask.
type loop struct {
	*Daemon
	// afterStep is told that the loop is alive, at least once each beat.
	afterStep func()
	beat      time.Duration

	calls       chan func()
	draining    chan struct{}
	sendersDone chan struct{}
	stopSenders context.CancelFunc
	shrinkDue   time.Time
	heap        heap
	// fatal is the first error after which the daemon cannot go on.
	fatal error
}

func startLoop(d *Daemon, beat time.Duration, afterStep func()) *loop {
	ctx, cancel := context.WithCancel(context.Background())
	l := &loop{
		Daemon: d, afterStep: afterStep, beat: beat, stopSenders: cancel, shrinkDue: d.Now().Add(shrinkAfter),
		calls: make(chan func()), draining: make(chan struct{}), sendersDone: make(chan struct{}),
	}
	var senders sync.WaitGroup
	for _, lane := range d.queue.lanes {
		s := &sender{lane: lane, destination: d.Destination, log: d.Log, draining: l.draining}
		if lane.signal == otlp.Metrics {
			senders.Go(func() { s.sendTotals(ctx, d.totals, d.counted, d.Now, func() error { return l.save(ctx) }) })
		} else {
			senders.Go(func() { s.sendQueue(ctx, d.queue) })
		}
	}
	go func() {
		senders.Wait()
		close(l.sendersDone)
	}()
	return l
}

// ask runs a function between two steps, unless ctx ends first.
func (l *loop) ask(ctx context.Context, call func()) error {
	done := make(chan struct{})
	select {
	case l.calls <- func() { defer close(done); call() }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// save commits the totals before they are sent.
func (l *loop) save(ctx context.Context) error {
	var failure error
	err := l.ask(ctx, func() {
		if l.commitErr == nil {
			l.fatal = cmp.Or(l.fatal, l.commit())
		}
		failure = cmp.Or(l.fatal, l.commitErr)
	})
	return cmp.Or(err, failure)
}

// run steps until ctx ends, until a reload is wanted, or until a fatal error.
func (l *loop) run(ctx context.Context, reload <-chan os.Signal) (wantsReload bool) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	// Only the timer starts a step. News of a log or of a sender brings it forward to soonest, and
	// is then not listened for until that step has run.
	var wake, progress <-chan struct{}
	var soonest time.Time
	hurry := func() {
		wake, progress = nil, nil
		timer.Reset(time.Until(soonest))
	}
	for l.fatal == nil {
		select {
		case <-ctx.Done():
			return false
		case <-reload:
			return true
		case call := <-l.calls:
			call()
		case <-wake:
			hurry()
		case <-progress:
			hurry()
		case <-timer.C:
			soonest = time.Now().Add(stepGap)
			pause := min(l.step().Sub(l.Now()), l.beat)
			if wake, progress = nil, l.queue.progress; l.isCaughtUp {
				wake, pause = l.follower.Wake(), max(pause, time.Until(soonest))
			}
			timer.Reset(pause)
			if pause <= 0 {
				progress = nil
			}
		}
	}
	return false
}

func (l *loop) step() time.Time {
	commits := l.counts.commits
	next, err := l.Step()
	isIdle := l.isCaughtUp && l.counts.commits == commits && next.Sub(l.Now()) > time.Second
	l.heap.pace(l.follower.BytesRead(), isIdle)
	if now := l.Now(); !l.isCaughtUp || l.queue.bytes() > shrinkSlack {
		l.shrinkDue = now.Add(shrinkAfter)
	} else if err == nil && now.After(l.shrinkDue) {
		l.shrinkDue, err = now.Add(time.Hour), l.shrink()
	}
	l.fatal = cmp.Or(l.fatal, err)
	l.afterStep()
	return next
}

// drain reads what is there, and sends what it can before the deadline. The rest stays in the state.
func (l *loop) drain() {
	deadline := time.Now().Add(l.DrainTimeout)
	l.catchUp(deadline.Add(-l.DrainTimeout / 2))
	if l.isCaughtUp && l.SettleOnExit {
		l.sessions.isFinal = true
		l.catchUp(deadline)
	}
	close(l.draining)
	defer time.AfterFunc(time.Until(deadline), l.stopSenders).Stop()
	l.awaitSenders()
	if l.queue.bytes() > 0 {
		l.Log.Warn(terminal.Counted(int(l.queue.items()), "record") + " could not be sent in time; only another start with the same state can send them")
	}
	if l.commitErr != nil {
		l.fatal = errors.Join(l.fatal, l.commitErr)
	}
}

// catchUp looks at every file, and takes at least one step even if the deadline has passed.
func (l *loop) catchUp(deadline time.Time) {
	l.Rescan()
	for l.fatal == nil {
		l.step()
		if l.isCaughtUp || l.isPaused() || !time.Now().Before(deadline) {
			return
		}
	}
}

// halt ends the senders at once, for a reload.
func (l *loop) halt() {
	l.catchUp(time.Now())
	l.stopSenders()
	l.awaitSenders()
}

// awaitSenders answers calls until the senders have ended, and then commits what they have finished.
func (l *loop) awaitSenders() {
	for {
		select {
		case call := <-l.calls:
			call()
		case <-l.sendersDone:
			if l.stopSenders(); l.fatal == nil {
				l.queue.forgetSent()
				l.fatal = l.commit()
			}
			return
		}
	}
}
