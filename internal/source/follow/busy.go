package follow

import (
	"slices"
	"time"
)

const (
	// quietAfter is how long after its last write a log gives up its decoder and descriptors.
	quietAfter = 10 * time.Second
	maxBusy    = 512
	// maxWeight bounds the buffers of all busy logs, but for those lighter than freeWeight.
	maxWeight, freeWeight = 32 << 20, 16 << 10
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
		// A stray's descriptor is the only way to its file, so it is not given up for room.
		isCrowdedOut := len(f.busy) > maxBusy && !hasStray(l)
		if isStale || isCrowdedOut {
			f.rest(l)
		} else if f.weight > maxWeight && a.weight > freeWeight {
			f.dropDecoder(l)
		}
	}
	isWorthRemembering := len(l.Parts) > 0 && len(f.logs) <= f.fileCount+maxMissedLogs
	if l.isMissing() && !isWorthRemembering {
		f.dropLog(l)
	}
}

// tick looks after the busy logs: it queues those that no watch will, and lets the quiet ones rest.
func (f *Follower) tick() {
	f.tickedAt = f.now
	for l := range f.busy {
		switch a := l.active; {
		case l.isQueued:
		case f.isDue(a.readAt, a.readAt.Add(quietAfter)) && !hasStrayBytes(l):
			f.checkDrift(l)
			f.rest(l)
		case !l.folder.isWatched && !f.isMuted(l.folder) || hasStray(l):
			f.queueLog(l)
		}
	}
	f.listMuted()
}

// rest makes a busy log quiet: only its checkpoint stays in memory.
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
