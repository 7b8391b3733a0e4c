package follow

import (
	"errors"
	"io"
	"math"
)

// unpacking is a compressed part between two turns.
type unpacking struct {
	part    *part
	stamp   stamp
	content *content
	// rest is what was unpacked beyond the part's cursor.
	rest []byte
}

func (v *visit) readCompressed(p *part) error {
	u := v.unpacking[v.log]
	if u == nil || u.part != p || u.stamp != p.Stamp {
		if u == nil && len(v.unpacking) >= maxUnpacking {
			return errPaused
		}
		c, err := v.open(p.file)
		if err != nil {
			return err
		}
		v.stopUnpacking(v.log)
		u = &unpacking{part: p, stamp: p.Stamp, content: c}
		v.unpacking[v.log] = u
		if !c.hasStretch(sum{}, p.Seen.Head, v.scratch) {
			p.IsRecent = true
			return errChanged
		}
	}
	err := v.skipAhead(u)
	if err == nil {
		u.rest, err = v.readLines(&feed{visit: v, part: p, content: u.content, at: p.Cursor.Offset + int64(len(u.rest)), end: math.MaxInt64}, u.rest)
	}
	if !errors.Is(err, errPaused) {
		v.stopUnpacking(v.log)
	}
	return err
}

// skipAhead passes over what was read before, in as many turns as that takes.
func (v *visit) skipAhead(u *unpacking) error {
	for c := u.content; c.streamAt < u.part.Cursor.Offset; {
		n, err := c.ReadAt(v.scratch[:min(int64(len(v.scratch)), u.part.Cursor.Offset-c.streamAt)], c.streamAt)
		v.budget -= int64(n)
		switch {
		case c.streamAt == u.part.Cursor.Offset:
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case v.budget <= 0:
			return errPaused
		}
	}
	return nil
}

func (f *Follower) stopUnpacking(l *log) {
	if u := f.unpacking[l]; u != nil {
		u.content.close()
		delete(f.unpacking, l)
	}
}
