package follow

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"llmtail/internal/source"
	"llmtail/parsers/fact"
)

// log is all that was written under one live name: its files on disk, and the parts read from them.
// A quiet log holds nothing else.
type log struct {
	path   string
	folder *folder
	// files are in order, oldest first.
	files []*file
	checkpoint
	// active is nil while the log is quiet.
	active *active
	// missedAt is when a scan first found no file of the log, in Unix seconds.
	missedAt int64

	// isShuffled says that files came, went or were replaced since they were matched to parts.
	isShuffled, isQueued, isSaved bool
	retries                       uint8
}

func liveNameOf(name string) string { return source.RotationOf(name).Live }

func (l *log) name() string { return filepath.Base(l.path) }

// isMissing holds for a log that has no file, and nothing left to read.
func (l *log) isMissing() bool { return len(l.files) == 0 && !l.isQueued && l.active == nil }

// find gives the index in files that a name has, or would have.
func (l *log) find(name string) (int, bool) {
	rotation := source.RotationOf(name)
	return slices.BinarySearchFunc(l.files, name, func(x *file, name string) int {
		return cmp.Or(source.RotationOf(x.name).Compare(rotation), strings.Compare(x.name, name))
	})
}

func (l *log) part(id uint64) *part {
	if i := l.indexOf(id); i >= 0 {
		return l.Parts[i]
	}
	return nil
}

func (l *log) indexOf(id uint64) int {
	return slices.IndexFunc(l.Parts, func(p *part) bool { return p.ID == id })
}

func (f *Follower) attachLog(d *folder, liveName string) *log {
	path := filepath.Join(d.path, liveName)
	l := f.logs[path]
	if l == nil {
		l = &log{path: path}
		f.logs[path] = l
	}
	if d.logs == nil {
		d.logs = map[string]*log{}
	}
	l.folder, d.logs[l.name()] = d, l
	return l
}

func (f *Follower) queueLog(l *log) {
	if !l.isQueued {
		l.isQueued = true
		f.enqueue(l.folder.tenant, l)
	}
}

// isBelowFloor holds for a log that was never read, and has not been written since the floor.
func (f *Follower) isBelowFloor(l *log) bool {
	return len(l.Parts) == 0 && !slices.ContainsFunc(l.files, func(x *file) bool {
		return !time.Unix(0, x.stamp.Modified).Before(f.options.Floor)
	})
}

func (f *Follower) originOf(d *folder, path string) fact.Origin {
	origin := source.OriginVia(path, f.linkTo[path])
	if d.scope.isHome() {
		// A user can name folders as they like, and so must not pass for a pod or for someone else.
		origin = fact.Origin{Path: origin.Path, User: d.scope.origin.User, PodUID: d.scope.origin.PodUID}
	}
	if !d.scope.isVolume() {
		origin.User = cmp.Or(d.scope.user, origin.User)
	}
	return origin
}
