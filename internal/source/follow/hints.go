package follow

import (
	"errors"
	"path/filepath"

	"llmtail/internal/source"
)

// watch is repeated with every listing, since another folder may have taken this one's name.
func (f *Follower) watch(d *folder) {
	if d.isChatter() {
		f.mute(d)
		return
	}
	delete(f.muted, d)
	if d.isWatched {
		d.scope.watches--
	}
	err := errQuota
	if !d.scope.isHome() || d.scope.watches < homeWatches {
		err = f.addWatch(d.path)
	}
	if d.isWatched = err == nil; d.isWatched {
		d.scope.watches++
	} else if !errors.Is(err, errNoWatches) && !source.IsMissing(err) {
		f.warnOnce("watch "+d.scope.home, "cannot watch a folder, so its logs arrive late but whole; raise fs.inotify.max_user_watches and max_user_instances",
			"folder", d.path, "error", err)
	}
}

// takeHints queues what the watches have seen.
func (f *Follower) takeHints() {
	hints, hasOverflow := f.watcher.take()
	if hasOverflow {
		f.hurryScan()
	}
	for path, isWrite := range hints {
		if l := f.logs[path]; l != nil && isWrite && len(l.files) > 0 {
			f.noteWrite(l)
			continue
		}
		path = filepath.Clean(path)
		if d := f.folders[path]; d != nil && !isWrite {
			f.queueListing(d)
		}
		if d := f.folders[filepath.Dir(path)]; d != nil {
			f.noteEntry(d, filepath.Base(path))
		}
	}
}

func (f *Follower) noteEntry(d *folder, name string) {
	if w := wishFor(f.patternsOf(d), name); !w.isFile && w.below == nil {
		return
	}
	if len(d.hinted) < maxHints {
		d.hinted = append(d.hinted, name)
	} else {
		d.needsListing = true
	}
	f.queueFolder(d)
}

func (f *Follower) noteWrite(l *log) {
	if !l.IsRecognised && l.IsFramed && l.folder.isChatter() {
		f.mute(l.folder)
	}
	f.queueLog(l)
}
