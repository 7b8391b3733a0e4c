package follow

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"llmtail/internal/source"
	"llmtail/internal/source/framing"
	"llmtail/parsers"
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

// checkpoint is what is saved of a log.
type checkpoint struct {
	// Parts are in reading order.
	Parts  []*part `json:"parts"`
	LastID uint64  `json:"last_id"`
	// Now is how far the log has been understood, and Opening how far it was when Now's part began.
	Now     place  `json:"now"`
	Opening *place `json:"opening,omitzero"`

	IsFramed     bool `json:"framed,omitzero"`
	IsRecognised bool `json:"recognised,omitzero"`
	IsDrifted    bool `json:"drifted,omitzero"`
}

// place is the state of a log's framer and decoder. Unfinished lines and objects are content, so it
// only says where they begin.
type place struct {
	// Part is the newest part that has begun.
	Part      uint64              `json:"part,omitzero"`
	Parsers   json.RawMessage     `json:"parsers,omitzero"`
	Fragments [2]framing.Position `json:"fragments,omitzero"`
	// Object is the line that opened an indented object on ObjectStream.
	Object       framing.Position `json:"object,omitzero"`
	ObjectStream parsers.Stream   `json:"object_stream,omitzero"`
}

// part is one file's worth of a log. It is known by its content, under whatever name, inode or compression.
type part struct {
	// ID is unique within the log, and never 0.
	ID     uint64         `json:"id"`
	Print  fingerprint    `json:"print"`
	Cursor framing.Cursor `json:"cursor"`
	// Stamp is that of the file that held the part at the last look.
	Stamp stamp `json:"stamp"`

	IsBegun bool `json:"begun,omitzero"`
	// IsRead says that Stamp's bytes have all been seen.
	IsRead bool `json:"read,omitzero"`
	// IsRecent says that Stamp was so fresh that another write might have left it the same.
	IsRecent     bool `json:"recent,omitzero"`
	IsCompressed bool `json:"compressed,omitzero"`
	// IsRotated says that the part was set aside, not overwritten, so the next part continues it.
	IsRotated bool `json:"rotated,omitzero"`
	// IsIgnored marks binary data, and known files that add nothing.
	IsIgnored bool `json:"ignored,omitzero"`
	// IsGone says that no file held the part at the last look.
	IsGone bool `json:"gone,omitzero"`

	file *file
	// handle is the file, and stray one that held the part until it was deleted or moved out of sight.
	handle, stray *os.File
	// searched is how far a long unfinished line is known to have no end.
	searched int64
}

// file is a folder's entry. It holds a part, is a twin, or has not been identified.
type file struct {
	name  string
	stamp stamp
	part  *part
	twin  *twin
}

func (x *file) isRead() bool {
	if p := x.part; p != nil {
		return p.IsRead && !p.IsRecent && p.Stamp == x.stamp
	}
	return x.isBlank() || x.isTwin()
}

// isBlank also holds for compressed data that is still too short to show that it is.
func (x *file) isBlank() bool {
	return x.stamp.Size == 0 || x.stamp.Size < source.MagicBytes && source.RotationOf(x.name).Compressed
}

func (x *file) bytesBehind() int64 {
	switch p := x.part; {
	case x.isRead(), p != nil && (p.IsIgnored || p.IsRead && p.Stamp == x.stamp):
		return 0
	case p == nil || p.IsCompressed:
		return x.stamp.Size
	default:
		return max(x.stamp.Size-p.Cursor.Offset, 0)
	}
}

func liveNameOf(name string) string { return source.RotationOf(name).Live }

func (l *log) name() string { return filepath.Base(l.path) }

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
	if d.scope.home != "" {
		// A user can name folders as they like, and so must not pass for a pod or for someone else.
		origin = fact.Origin{Path: origin.Path, User: d.scope.origin.User, PodUID: d.scope.origin.PodUID}
	}
	if !d.scope.isVolume() {
		origin.User = cmp.Or(d.scope.user, origin.User)
	}
	return origin
}
