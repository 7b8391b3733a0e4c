package daemon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"llmtail/internal/store"
)

// Health is what can be told of a state from outside.
type Health struct {
	Exists bool
	// Running says that a daemon holds the state.
	Running bool
	Format  int
	// Created is when live metrics began, and Floor the time before which nothing is exported.
	Created, Floor time.Time
	// QueueBytes waits for the destination. While a daemon runs, it is known only beside a Problem.
	QueueBytes int64
	// Size is the file's.
	Size int64
	// Problem is one line on what is wrong, or empty.
	Problem string
}

// Inspect looks at the state in a folder and changes nothing. Damage is a Problem, not an error.
func Inspect(dir string) (Health, error) {
	var health Health
	info, err := os.Stat(filepath.Join(dir, store.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return health, nil
	} else if err != nil {
		return health, err
	}
	if store.InUse(dir) {
		// The file is locked against readers too, so its daemon keeps a note beside it.
		if note, err := os.ReadFile(filepath.Join(dir, statusName)); err == nil {
			_ = json.Unmarshal(note, &health) // Without the note it is only known to be running.
		}
		health.Running = true
	} else {
		err = store.Inspect(dir, health.read)
	}
	health.Exists, health.Size = true, info.Size()
	if newer, ok := errors.AsType[store.NewerFormat](err); ok {
		health.Format, health.Problem, err = int(newer), newer.Error(), nil
	} else if damage, ok := errors.AsType[*store.Damage](err); ok {
		health.Problem, err = damage.Error()+"; the next start sets it aside", nil
	}
	return health, err
}

func (h *Health) read(r store.Reader) {
	if life, err := readLife(r); err == nil && life.Created != 0 {
		h.Created, h.Floor = life.Created.UTC(), life.Floor.UTC()
	}
	h.Format = store.Format
	for _, value := range r.Scan(queueTable, nil, nil) {
		h.QueueBytes += int64(len(value))
	}
}

// problems lists what keeps the daemon from its work.
func (d *Daemon) problems() (problems []string) {
	if d.commitErr != nil {
		problems = append(problems, fmt.Sprintf("reading has paused because the state cannot be written: %v", d.commitErr))
	}
	if d.queue.isPaused {
		problems = append(problems, "reading has paused because the queue is full")
	}
	for _, l := range d.queue.lanes {
		if failure := l.status().failure; failure.Keep() {
			problems = append(problems, fmt.Sprintf("cannot send %s: %v", l.signal.Items(), cmp.Or(failure.Err, errors.New(failure.Verdict.String()))))
		}
	}
	return problems
}

const (
	statusName = "status.json"
	// statusBytes is the note's fixed size. It is overwritten in place, which works on a full disk too.
	statusBytes = 8 << 10
	// statusGap spaces the notes about a problem that goes on.
	statusGap = 10 * time.Second
)

// statusFile is the note that Inspect reads while the state is locked.
type statusFile struct {
	dir     string
	last    Health
	written time.Time
}

// update rewrites the note if it is out of date, and reports whether it was.
func (s *statusFile) update(d *Daemon) bool {
	health := Health{Format: store.Format, Created: d.life.Created.UTC(), Floor: d.life.Floor.UTC(), Problem: strings.Join(d.problems(), "; ")}
	if health.Problem != "" {
		health.QueueBytes = d.queue.bytes()
	}
	wasJustTold := health.Problem != "" && s.last.Problem != "" && time.Since(s.written) < statusGap
	if s.dir == "" || health == s.last || wasJustTold {
		return false
	}
	s.last, s.written = health, time.Now()
	health.Problem = health.Problem[:min(len(health.Problem), statusBytes/8)]
	note, _ := json.Marshal(health) // Its times are in range.
	if file, err := os.OpenFile(filepath.Join(s.dir, statusName), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(file, "%-*s", statusBytes, note) // If that fails, the log has to do.
		_ = file.Close()
	}
	return true
}
