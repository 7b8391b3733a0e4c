package follow

import (
	"os"
	"slices"
	"time"
)

const (
	// quietAfter is how long after its last write a log gives up its decoder and descriptors.
	quietAfter = 10 * time.Second
	maxBusy    = 512
	// maxWeight bounds the buffers of all busy logs, but for those lighter than freeWeight.
	maxWeight, freeWeight = 32 << 20, 16 << 10
	maxHandles            = 64
)

// endTurn lets a log rest at once if it has long been quiet, or if memory is short.
func (f *Follower) endTurn(l *log) {
	if a := l.active; a != nil {
		f.weight += a.weight - a.charged
		a.charged = a.weight
		isStale := !l.isQueued && !slices.ContainsFunc(l.Parts, func(p *part) bool { return p.stray != nil || p.Stamp.age() < quietAfter })
		if isStale {
			f.checkDrift(l)
		}
		if isStale || len(f.busy) > maxBusy && !hasStray(l) {
			f.rest(l)
		} else if f.weight > maxWeight && a.weight > freeWeight {
			f.dropDecoder(l)
		}
	}
	if l.active == nil && !l.isQueued && len(l.files) == 0 && (len(l.Parts) == 0 || len(f.logs) > f.fileCount+maxMissedLogs) {
		f.dropLog(l)
	}
}

func hasStray(l *log) bool {
	return slices.ContainsFunc(l.Parts, func(p *part) bool { return p.stray != nil })
}

// tick looks after the busy logs: it queues those that no watch will, and lets the quiet ones rest.
func (f *Follower) tick() {
	f.tickedAt = f.now
	for l := range f.busy {
		switch a := l.active; {
		case l.isQueued:
		case !a.isPutOff && f.isDue(a.readAt, a.readAt.Add(quietAfter)) && !hasStrayBytes(l):
			f.checkDrift(l)
			f.rest(l)
		case a.isPutOff || !l.folder.isWatched || hasStray(l):
			a.isPutOff = false
			f.queueLog(l)
		}
	}
}

func hasStrayBytes(l *log) bool {
	return slices.ContainsFunc(l.Parts, func(p *part) bool {
		if p.stray == nil || p.IsIgnored {
			return false
		}
		info, err := p.stray.Stat()
		return err == nil && info.Size() > max(p.Print.All.Length, p.searched)
	})
}

func (f *Follower) rest(l *log) {
	f.dropDecoder(l)
	for _, p := range l.Parts {
		f.release(p)
	}
	l.active = nil
	delete(f.busy, l)
}

func (f *Follower) dropDecoder(l *log) {
	f.saveParsers(l)
	l.active.forget()
	f.weight -= l.active.charged
	l.active.weight, l.active.charged = 0, 0
}

// hold gives a part a descriptor to keep, if there is room. A part with unread bytes goes before one without.
func (f *Follower) hold(p *part, handle *os.File) bool {
	if f.stats.Open >= maxHandles && !p.IsRead {
		for other := range f.holders {
			if other.IsRead && other.handle != nil {
				f.closeHandle(other, &other.handle)
				break
			}
		}
	}
	if f.stats.Open >= maxHandles {
		return false
	}
	p.handle, f.holders[p] = handle, struct{}{}
	f.stats.Open++
	return true
}

// strand keeps the descriptor of a file that has lost its name, as long as it still holds the part: its writer may go on.
func (v *visit) strand(p *part) {
	if p.handle != nil && v.plain(p.handle).has(&p.Print, false, v.scratch) {
		v.closeHandle(p, &p.stray)
		p.handle, p.stray = nil, p.handle
	}
	v.closeHandle(p, &p.handle)
}

func (f *Follower) release(p *part) {
	f.closeHandle(p, &p.handle)
	f.closeHandle(p, &p.stray)
}

func (f *Follower) closeHandle(p *part, handle **os.File) {
	if *handle != nil {
		(*handle).Close()
		*handle = nil
		f.stats.Open--
	}
	if p.handle == nil && p.stray == nil {
		delete(f.holders, p)
	}
}

// abandon counts the bytes of a vanished part that were known of and not read.
func (f *Follower) abandon(l *log, p *part) {
	unread := p.Stamp.Size
	if !p.IsCompressed {
		unread -= p.Cursor.Offset
	}
	if p.file == nil && !p.IsRead && !p.IsIgnored && unread > 0 {
		p.IsRead = true
		f.stats.BytesAbandoned += unread
		f.warnOnce("abandon "+l.path, "a file was deleted or overwritten before it was read to its end, so requests may be missing; keep rotated files for longer",
			"path", l.path, "bytes", unread)
	}
}
