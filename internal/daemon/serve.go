package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"llmtail/internal/store"
)

// service is what outlives a reload.
type service struct {
	store    *store.Store
	listener *listener
	loop     *loop
	status   statusFile
	// watchdog is how often systemd wants a sign of life, or zero.
	watchdog     time.Duration
	watchdogTold time.Time
}

// Serve follows the logs until ctx ends, and then drains. Whenever reload receives, it asks load for
// a new Config, and goes on with the old one if that is of no use. It closes each Config's Destination.
func Serve(ctx context.Context, config Config, reload <-chan os.Signal, load func() (Config, error)) (err error) {
	s := &service{status: statusFile{dir: config.StateDir}}
	s.watchdog, _ = systemd.SdWatchdogEnabled(false) // A malformed variable is no watchdog.
	defer func() { err = errors.Join(err, config.closeDestination()) }()
	if s.store, err = openStore(config); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if s.listener, err = listen(config.Listen); err != nil {
		return err
	}
	defer func() { s.listener.close() }()
	if err := s.start(config); err != nil {
		return err
	}
	s.greet()
	for s.loop.run(ctx, reload) {
		next, err := s.prepare(config, load)
		if err != nil {
			config.Log.Warn("cannot reload, so the old settings stay", "error", err)
			continue
		}
		s.loop.halt()
		s.loop.Close()
		fatal := errors.Join(s.loop.fatal, config.closeDestination())
		if config = next; fatal != nil {
			return fatal
		}
		if err := s.start(config); err != nil {
			return err
		}
		config.Log.Info("reloaded the settings")
	}
	notify(systemd.SdNotifyStopping)
	s.loop.drain()
	s.loop.Close()
	return s.loop.fatal
}

func openStore(config Config) (*store.Store, error) {
	if config.StateDir == "" {
		return store.OpenScratch()
	}
	s, err := store.Open(config.StateDir)
	if errors.Is(err, store.ErrLocked) {
		err = fmt.Errorf("%w: stop that one, or give this one its own --state-dir", err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state in %s: %w", config.StateDir, err)
	}
	if s.SetAside != nil {
		config.Log.Warn("the state was damaged and has been set aside. This is a first start: recent requests are sent again under the same ids, what was queued is replaced by them, and metrics begin anew",
			"file", s.SetAside.Path, "cause", s.SetAside.Cause)
	}
	return s, nil
}

// prepare loads the next Config, and moves the listener if that is all that can still fail.
func (s *service) prepare(old Config, load func() (Config, error)) (Config, error) {
	if s.loop.commitErr != nil {
		return old, fmt.Errorf("the state cannot be written: %w", s.loop.commitErr)
	}
	next, err := load()
	if err != nil {
		return old, err
	}
	if next.StateDir != old.StateDir {
		return old, errors.Join(errors.New("a change of the state folder, or of whether there is one, needs a restart"), next.closeDestination())
	}
	if next.Listen != old.Listen {
		moved, err := listen(next.Listen)
		if err != nil {
			return old, errors.Join(err, next.closeDestination())
		}
		s.listener.close()
		s.listener = moved
	}
	return next, nil
}

func (s *service) start(config Config) error {
	d, err := New(s.store, config)
	if err != nil {
		return err
	}
	beat := time.Minute
	if s.watchdog > 0 {
		beat = min(beat, s.watchdog/4)
	}
	s.status.update(d)
	s.loop = startLoop(d, beat, s.afterStep)
	s.listener.serve(s.loop)
	if since := config.Filter.Since; since != 0 && since < d.life.Floor {
		d.Log.Warn("--since counts only at a first start, and this state exports nothing older than its floor; `llmtail backfill` sends older requests", "floor", d.life.Floor)
	}
	notify(systemd.SdNotifyReady)
	return nil
}

// greet says what will happen, because a follower of quiet logs shows nothing else.
func (s *service) greet() {
	d := s.loop.Daemon
	message := "following the logs"
	if d.Destination != nil {
		message += " and sending to " + d.Destination.String()
	}
	if s.listener != nil {
		message += "; metrics are at http://" + s.listener.address + "/metrics"
	}
	if d.StateDir == "" {
		message += "; with no --endpoint or --output, requests are only printed"
	} else {
		message += "; the state is in " + d.StateDir
	}
	d.Log.Info(message)
}

func (s *service) afterStep() {
	if s.watchdog > 0 && time.Since(s.watchdogTold) >= s.watchdog/8 {
		s.watchdogTold = time.Now()
		notify(systemd.SdNotifyWatchdog)
	}
	if s.status.update(s.loop.Daemon) {
		notify("STATUS=" + s.status.last.Problem)
	}
}

// notify does nothing outside systemd.
func notify(state string) {
	_, _ = systemd.SdNotify(false, state) // If systemd cannot be told, its own timeouts take over.
}
