package follow

import (
	"errors"
	"io"
	"path/filepath"

	"llmtail/internal/patherr"
	"llmtail/internal/source"
)

// maxWarnings keeps a flood of bad files from flooding llmtail's own log. Stats still counts them all.
const maxWarnings = 1000

func (f *Follower) warnOnce(subject, message string, attributes ...any) {
	if _, isKnown := f.warned[subject]; !isKnown && len(f.warned) < maxWarnings {
		f.warned[subject] = struct{}{}
		f.options.Logger.Warn(message, attributes...)
	}
}

func (f *Follower) cannotRead(path string, err error) {
	f.unreadable[path] = struct{}{}
	f.warnOnce(path, "cannot read a path, so requests logged there are missing; mend it or remove it, and llmtail tries again", "path", path, "error", patherr.Cause(err))
}

// reportUnreadable counts a file, unless it has only changed or gone.
func (v *visit) reportUnreadable(x *file, err error) {
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errChanged) && !source.IsMissing(err) {
		v.cannotRead(filepath.Join(v.folder.path, x.name), err)
	}
}

// checkDrift is for a log that has gone quiet, since a first answer that is still streaming looks the same.
func (f *Follower) checkDrift(l *log) {
	if l.active.decoder == nil {
		return
	}
	wasDrifted := l.IsDrifted
	l.IsDrifted = false
	for _, found := range l.active.decoder.Formats() {
		if found.Yield.InLocalTime {
			f.warnOnce("zone "+found.Agent.Name,
				"a log's times have no zone, and are read as local times; if they are not, set TZ, or time_zone in the YAML format", "path", l.path)
		}
		if found.Yield.Drifted() {
			l.IsDrifted = true
			f.warnOnce("drift "+found.Agent.Name+found.Yield.Version,
				"a log shows answers but yields no requests, so its format has probably changed; update llmtail, or see `llmtail tap` on it",
				"path", l.path, "agent", found.Agent.Name, "version", found.Yield.Version)
		}
	}
	if l.IsDrifted != wasDrifted {
		f.noteChange(l)
	}
}
