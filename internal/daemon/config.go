package daemon

import (
	"log/slog"
	"path/filepath"
	"runtime"
	"time"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/export"
	"llmtail/emit/metrics"
	"llmtail/internal/pipeline"
	"llmtail/internal/source/follow"
	"llmtail/parsers"
)

// Config is what a Daemon reads, and where the results go.
type Config struct {
	Agents []*parsers.Agent
	// Roots lists what to follow. It is asked again from time to time.
	Roots func() []follow.Root
	// Filter's Since only sets the floor of a new state: a later start must make up for all the downtime.
	Filter pipeline.Filter

	// Destination may be nil.
	Destination *export.Destination
	Signals     emit.Signals
	Host        emit.Host
	Metrics     metrics.Settings
	// QueueBytes caps the queue.
	QueueBytes int64
	// Show, if set, is given what has been committed.
	Show func(*correlate.Result) error

	// StateDir is empty for a run that keeps no state.
	StateDir string
	// Listen is a host and port, or empty.
	Listen string
	// DrainTimeout bounds the work after a signal to stop.
	DrainTimeout time.Duration
	// SettleOnExit treats the logs as complete at exit, for a state that will not be used again.
	SettleOnExit bool

	// ScanEvery and NoWatch are the follower's.
	ScanEvery time.Duration
	NoWatch   bool
	Now       func() time.Time
	Log       *slog.Logger
}

func (c *Config) closeDestination() error {
	if c.Destination == nil {
		return nil
	}
	return c.Destination.Close()
}

// DefaultStateDir follows systemd's STATE_DIRECTORY, else XDG. It is empty if there is no home folder either.
func DefaultStateDir(getenv func(string) string) string {
	if dirs := filepath.SplitList(getenv("STATE_DIRECTORY")); len(dirs) > 0 {
		return dirs[0]
	}
	if base := getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "llmtail")
	}
	if base := getenv("LocalAppData"); base != "" && runtime.GOOS == "windows" {
		return filepath.Join(base, "llmtail")
	}
	if home := getenv("HOME"); home != "" {
		return filepath.Join(home, ".local", "state", "llmtail")
	}
	return ""
}
