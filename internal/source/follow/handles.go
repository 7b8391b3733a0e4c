package follow

import (
	"os"
	"slices"
)

// maxHandles bounds the descriptors of all busy logs.
const maxHandles = 64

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

// strand makes a stray of the descriptor of a file that has lost its name, as long as it still holds the part: its writer may go on.
func (v *visit) strand(p *part) {
	if p.handle != nil && v.plain(p.handle).beginsWith(&p.Seen, false, v.scratch) {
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

func hasStray(l *log) bool {
	return slices.ContainsFunc(l.Parts, func(p *part) bool { return p.stray != nil })
}

func hasStrayBytes(l *log) bool {
	return slices.ContainsFunc(l.Parts, func(p *part) bool {
		if p.stray == nil || p.IsIgnored {
			return false
		}
		info, err := p.stray.Stat()
		return err == nil && info.Size() > max(p.Seen.All.Length, p.searched)
	})
}
