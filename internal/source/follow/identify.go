package follow

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"llmtail/internal/source"
	"llmtail/internal/source/framing"
)

// crowdedLogs is the number of logs beyond which listing a folder is dear.
const crowdedLogs = 32

// identify matches the log's files to its parts.
func (v *visit) identify() error {
	if v.keepMatches() {
		return nil
	}
	v.isShuffled = false
	isBorrowed := len(v.Parts) == 0 && v.borrowCheckpoint()
	found := v.matchByContent()
	if isBorrowed && !slices.ContainsFunc(v.Parts, func(p *part) bool { return p.file != nil }) {
		v.checkpoint = checkpoint{}
	}
	// Before any part counts as new or gone, make sure that no rotation slipped between the looks.
	// Each new file of a crowded folder cannot have a listing of its own, and startOver mends what that misses.
	isWorthListing := len(v.Parts) > 0 || len(v.files) > 1 || len(v.folder.logs) <= crowdedLogs
	if isWorthListing && (len(found) > 0 || slices.ContainsFunc(v.Parts, hasJustLostFile)) {
		if err := v.relist(); err != nil || v.isShuffled {
			v.isShuffled = true
			return cmp.Or(err, errChanged)
		}
	}
	v.arrange(found)
	return nil
}

// restat goes from the newest file back, so that it never sees a write without those to older files before it.
func (v *visit) restat() error {
	for i, x := range slices.Backward(v.files) {
		info, err := v.dir.Lstat(x.name)
		switch {
		case err == nil && info.Mode().IsRegular():
			v.restamp(x, stampOf(info))
		case err == nil || source.IsMissing(err):
			v.forgetFile(v.log, i)
		default:
			return err
		}
	}
	return nil
}

func (l *log) restamp(x *file, s stamp) {
	l.isShuffled = l.isShuffled || x.stamp.Inode != s.Inode
	x.stamp = s
}

func (v *visit) relist() error {
	if v.dir == nil {
		return nil
	}
	liveName := v.name()
	names, err := v.list(v.folder, v.dir, func(name string) bool {
		return strings.HasPrefix(name, liveName) && liveNameOf(name) == liveName
	})
	patterns := v.patternsOf(v.folder)
	for _, name := range names {
		v.examine(v.folder, v.dir, patterns, name, false)
	}
	return err
}

// keepMatches checks that each part is still in the inode that had it, and reports whether that explains everything.
func (v *visit) keepMatches() bool {
	if v.isShuffled {
		v.matchByInode()
	}
	isExplained := true
	for _, x := range v.files {
		if x.part != nil && !v.stillHolds(x) {
			x.part.file, x.part = nil, nil
		}
	}
	if slices.ContainsFunc(v.Parts, hasJustLostFile) {
		isExplained = false
		v.forgetTwins()
	}
	for _, x := range v.files {
		isExplained = isExplained && (x.part != nil || x.isRead())
	}
	return isExplained
}

func (v *visit) matchByInode() {
	v.isShuffled = false
	v.forgetTwins()
	byInode := make(map[uint64]*part, len(v.Parts))
	for _, p := range v.Parts {
		if p.file = nil; !p.IsGone {
			byInode[p.Stamp.Inode] = p
		}
	}
	for _, x := range v.files {
		if x.part = byInode[x.stamp.Inode]; x.part != nil {
			x.part.file = x
			delete(byInode, x.stamp.Inode)
		}
	}
}

func (v *visit) stillHolds(x *file) bool {
	p := x.part
	if p.Stamp != x.stamp || p.IsRecent {
		c, err := v.contentOf(p)
		if err != nil {
			// A file that cannot be opened just now has not gone.
			v.reportUnreadable(x, err)
			return !source.IsMissing(err)
		}
		defer v.putBack(p, c)
		wasOverwritten := p.Stamp.Size == x.stamp.Size && p.Stamp != x.stamp
		// A file that is one unfinished object, or that kept its size, may have been rewritten anywhere.
		isDocument := v.Reached.Object == framing.Position{File: p.ID}
		if p.IsCompressed || c.isCompressed || !c.beginsWith(&p.Seen, wasOverwritten || isDocument, v.scratch) {
			return false
		}
	}
	v.bind(p, x)
	return true
}

// bind records that a file holds a part.
func (v *visit) bind(p *part, x *file) {
	p.file, x.part, x.twin, p.IsGone = x, p, nil, false
	p.IsRotated = source.RotationOf(x.name).IsRotated()
	if p.Stamp != x.stamp {
		if p.Stamp.Inode != x.stamp.Inode {
			v.strand(p)
			v.byInode[x.stamp.Inode] = v.log
		}
		p.Stamp, p.IsRead = x.stamp, false
		v.noteChange(v.log)
	}
	p.IsRecent = !p.IsCompressed && p.Stamp.age() < clockGrain
}

// matchByContent finds the parts, or the twins, of the files that have neither. It returns the parts that are new.
func (v *visit) matchByContent() map[*file]*part {
	found := map[*file]*part{}
	likeness := map[*file][]byte{}
	for _, x := range v.files {
		if x.part != nil || x.isRead() {
			continue
		}
		x.twin = nil
		c, err := v.open(x)
		if err != nil {
			v.reportUnreadable(x, err)
			continue
		}
		if !v.pairTwins(x, c, likeness) && !v.matchKnown(x, c) {
			if p := v.newPart(x, c); p != nil {
				found[x] = p
			}
		}
		c.close()
	}
	return found
}

// matchKnown gives a file the longest of the parts without a file that it begins with.
func (v *visit) matchKnown(x *file, c *content) bool {
	free := slices.DeleteFunc(slices.Clone(v.Parts), func(p *part) bool { return p.file != nil })
	slices.SortStableFunc(free, func(a, b *part) int { return cmp.Compare(b.Seen.All.Length, a.Seen.All.Length) })
	for _, p := range free {
		if c.afford(headBytes) && c.hasStretch(sum{}, p.Seen.Head, v.scratch) && c.beginsWith(&p.Seen, true, v.scratch) {
			p.IsCompressed = c.isCompressed
			v.bind(p, x)
			if c.isCompressed && p.Cursor.Offset == p.Seen.All.Length && c.endsWith(p.Seen.All) {
				p.IsRead = true
			}
			return true
		}
	}
	return false
}

func (v *visit) newPart(x *file, c *content) *part {
	n, err := c.ReadAt(v.scratch[:framing.HeadBytes], 0)
	if n == 0 {
		v.reportUnreadable(x, err)
		if c.isCompressed && (errors.Is(err, io.EOF) || isLasting(err)) {
			x.twin = &twin{stamp: x.stamp, isRead: true}
		}
		return nil
	}
	head, isLog := v.scratch[:n], source.HasLogName(v.name())
	p := &part{IsCompressed: c.isCompressed, IsIgnored: source.IsArchive(head) || !isLog && framing.IsBinary(head)}
	if isLog && source.IsUTF16(head) {
		p.IsIgnored = true
		v.reportUnreadable(x, errUTF16)
	}
	p.Seen.absorb(head[:min(n, headBytes)], 0)
	return p
}
