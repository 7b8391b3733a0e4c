package follow

import (
	"bytes"
	"slices"

	"llmtail/internal/source"
)

// likenessBytes of two files must agree before they are compared whole.
const likenessBytes = 256

// pairTwins makes a twin of the shorter of any two siblings of which one is a copy of the other, as
// copytruncate and compression leave for a while. It reports whether that is x.
func (v *visit) pairTwins(x *file, c *content, likeness map[*file][]byte) bool {
	for _, y := range v.files {
		if y == x || y.twin != nil || !v.mayBeTwins(x, y) || !c.afford(likenessBytes) {
			continue
		}
		a, b := v.likenessOf(x, likeness), v.likenessOf(y, likeness)
		if shared := min(len(a), len(b)); shared == 0 || !bytes.Equal(a[:shared], b[:shared]) {
			continue
		}
		other, err := v.open(y)
		if err != nil {
			continue
		}
		length, isLonger, ok := overlap(c, other, v.scratch)
		other.close()
		switch {
		case ok && isLonger && y.part != nil && !source.RotationOf(x.name).SameAge(source.RotationOf(y.name)):
			// A file with a part of its own is no copy. The other merely begins as it does.
		case ok && isLonger:
			if y.part != nil {
				y.part.file, y.part = nil, nil
			}
			y.twin = &twin{of: x, stamp: y.stamp, ofStamp: x.stamp}
		case ok:
			isRead := y.part != nil && y.part.Cursor.Offset >= length
			x.twin = &twin{of: y, stamp: x.stamp, ofStamp: y.stamp, isRead: isRead}
			return true
		}
	}
	return false
}

// mayBeTwins holds for a file and its compressed form, and for the live file and the one that copytruncate would fill.
func (l *log) mayBeTwins(x, y *file) bool {
	a, b := source.RotationOf(x.name), source.RotationOf(y.name)
	if a.IsRotated() == b.IsRotated() {
		return a.SameAge(b)
	}
	for _, z := range slices.Backward(l.files) {
		if newest := source.RotationOf(z.name); newest.IsRotated() {
			return newest.SameAge(a) || newest.SameAge(b)
		}
	}
	return false
}

func (v *visit) likenessOf(x *file, known map[*file][]byte) []byte {
	head, ok := known[x]
	if !ok {
		if c, err := v.open(x); err == nil {
			head = make([]byte, likenessBytes)
			n, _ := c.ReadAt(head, 0)
			head = head[:n]
			c.close()
		}
		known[x] = head
	}
	return head
}

func (l *log) forgetTwins() {
	for _, x := range l.files {
		x.twin = nil
	}
}

// twin says that all of a file's content is the beginning of a sibling's.
type twin struct {
	// of is nil for compressed data that gives nothing, which is the beginning of any file.
	of *file
	// stamp and ofStamp are those of the two files when they were compared.
	stamp, ofStamp stamp
	// isRead says that the shared bytes had been read by then, so the sibling may change freely.
	isRead bool
}

func (x *file) isTwin() bool {
	return x.twin != nil && x.twin.stamp == x.stamp && (x.twin.isRead || x.twin.of.stamp == x.twin.ofStamp)
}

// overlap reports whether one content is the beginning of the other, and how long the shorter is.
// Damaged data ends where the damage begins.
func overlap(a, b *content, scratch []byte) (length int64, isALonger, ok bool) {
	pieceA, pieceB := scratch[:len(scratch)/2], scratch[len(scratch)/2:]
	for a.afford(int64(len(scratch))) {
		inA, _ := a.ReadAt(pieceA, length)
		inB, _ := b.ReadAt(pieceB, length)
		shared := min(inA, inB)
		if !bytes.Equal(pieceA[:shared], pieceB[:shared]) {
			break
		}
		if length += int64(shared); shared < len(pieceA) {
			return length, inA > inB, length > 0
		}
	}
	return 0, false, false
}
