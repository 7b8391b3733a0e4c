package follow

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"llmtail/parsers"
)

const (
	// lazyGap is how long the checkpoints that no fact depends on are held back.
	lazyGap = 30 * time.Second
	// keepMissed is how long a vanished log is remembered, in case it was only moved.
	keepMissed    = 10 * time.Minute
	maxMissedLogs = 20_000
)

// checkpoint is what is saved of a log.
type checkpoint struct {
	// Parts are in reading order.
	Parts  []*part `json:"parts"`
	LastID uint64  `json:"last_id"`
	// Reached is how far the log has been understood, and BeforePart how far it was when Reached's part began.
	Reached    bookmark  `json:"now"`
	BeforePart *bookmark `json:"opening,omitzero"`

	// IsFramed says that a container runtime wrote it, IsRecognised that it holds a known format, and
	// IsDrifted that it shows answers but yields no requests.
	IsFramed     bool `json:"framed,omitzero"`
	IsRecognised bool `json:"recognised,omitzero"`
	IsDrifted    bool `json:"drifted,omitzero"`
}

// Change is a checkpoint to put or, if Value is nil, to delete. It holds none of a log's bytes.
type Change struct {
	Key   string
	Value []byte
}

// Changes hands over the checkpoints that changed since the last call. Commit them, in order, in the
// same transaction as the facts given so far. If that fails, try the same commit again, or make a new Follower.
// Checkpoints that no fact depends on are held back for a while, so most idle polls give none.
func (f *Follower) Changes() []Change {
	changes := f.deletions
	f.deletions = nil
	if f.isFlushing || f.isDue(f.savedAllAt, f.savedAllAt.Add(lazyGap)) {
		f.savedAllAt, f.isFlushing = f.now, f.isFlushing && f.IsBehind(nil)
		changes = f.appendChanges(changes, f.lazyChanges)
	}
	return f.appendChanges(changes, f.urgentChanges)
}

func (f *Follower) appendChanges(changes []Change, logs map[*log]struct{}) []Change {
	for l := range logs {
		l.isSaved = true
		changes = append(changes, Change{l.path, f.encodeCheckpoint(l)})
	}
	clear(logs)
	return changes
}

// noteChange marks a checkpoint to be saved: with this poll's facts if the log gives any, and else some time later.
func (f *Follower) noteChange(l *log) {
	if l.IsRecognised {
		delete(f.lazyChanges, l)
		f.urgentChanges[l] = struct{}{}
	} else {
		f.lazyChanges[l] = struct{}{}
	}
}

func (f *Follower) encodeCheckpoint(l *log) []byte {
	f.saveParsers(l)
	value, _ := json.Marshal(&l.checkpoint) // It holds only numbers, and JSON from the same encoder.
	return value
}

func decodeCheckpoint(value []byte) (checkpoint, error) {
	var c checkpoint
	if err := json.Unmarshal(value, &c); err != nil {
		return checkpoint{}, err
	}
	for _, p := range c.Parts {
		if p == nil || p.ID == 0 || p.ID > c.LastID || !p.isConsistent() {
			return checkpoint{}, errors.New("its positions contradict each other")
		}
	}
	if int(c.Reached.ObjectStream) >= len(parsers.Streams) || c.BeforePart != nil && int(c.BeforePart.ObjectStream) >= len(parsers.Streams) {
		return checkpoint{}, errors.New("it names an unknown stream")
	}
	return c, nil
}

func (f *Follower) restore(path string, value []byte) {
	saved, err := decodeCheckpoint(value)
	if err != nil {
		f.options.Logger.Warn("a log's checkpoint is damaged, so the log is read again from its start", "path", path, "error", err)
		f.deletions = append(f.deletions, Change{Key: path})
		return
	}
	l := &log{path: path, checkpoint: saved, isSaved: true}
	f.logs[path], f.byName[l.name()] = l, l
	for _, p := range l.Parts {
		f.byInode[p.Stamp.Inode] = l
	}
}

// prune forgets the logs that have had no file for a while, and the inodes that no part is in.
func (f *Follower) prune() {
	for _, l := range f.logs {
		switch {
		case !l.isMissing():
			l.missedAt = 0
		case l.missedAt == 0:
			l.missedAt = f.now.Unix()
		case f.now.Sub(time.Unix(l.missedAt, 0)).Abs() >= keepMissed:
			f.dropLog(l)
		}
	}
	for inode, l := range f.byInode {
		if !slices.ContainsFunc(l.Parts, func(p *part) bool { return p.Stamp.Inode == inode }) {
			delete(f.byInode, inode)
		}
	}
}

func (f *Follower) dropLog(l *log) {
	if l.isSaved {
		f.deletions = append(f.deletions, Change{Key: l.path})
	}
	if l.folder != nil {
		delete(l.folder.logs, l.name())
	}
	if f.byName[l.name()] == l {
		delete(f.byName, l.name())
	}
	delete(f.logs, l.path)
	delete(f.lazyChanges, l)
	delete(f.urgentChanges, l)
	l.checkpoint = checkpoint{}
}
