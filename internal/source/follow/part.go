package follow

import (
	"os"

	"llmtail/internal/source"
	"llmtail/internal/source/framing"
)

// part is one file's worth of a log. It is known by its content, under whatever name, inode or compression.
type part struct {
	// ID is unique within the log, and never 0.
	ID uint64 `json:"id"`
	// Seen covers every byte that was read. Cursor may stand before its end, at an unfinished line.
	Seen   fingerprint    `json:"print"`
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

func (p *part) rewind() {
	p.Cursor, p.searched, p.IsBegun, p.IsRead = framing.Cursor{}, 0, false, false
}

func hasJustLostFile(p *part) bool { return p.file == nil && !p.IsGone }

func (p *part) isConsistent() bool {
	isSeen := func(offset int64) bool { return 0 <= offset && offset <= p.Seen.All.Length }
	return p.Seen.Head.Length > 0 && isSeen(p.Seen.Tail.Length) && isSeen(p.Cursor.Offset)
}
