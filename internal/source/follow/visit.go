package follow

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"llmtail/internal/source"
)

const (
	// maxUnpacking bounds the decompressors that are kept between turns.
	maxUnpacking = 2
	// maxRetries bounds the turns spent on files that keep changing under the reader. The next hint or scan tries again.
	maxRetries = 4
)

// errPaused ends a turn before the end of the log.
var errPaused = errors.New("the turn is over")

// visit is one turn of a log.
type visit struct {
	*Follower
	*log
	// dir is nil if the log has no files.
	dir *os.Root
	// budget is the bytes left to read in this turn.
	budget int64
}

func (l *log) turn(f *Follower, budget int64) (cost int64, next sequel) {
	v := visit{Follower: f, log: l, budget: budget}
	f.allowance = allowanceBytes
	err := v.run()
	cost = turnCost + budget - v.budget + allowanceBytes - f.allowance
	switch {
	case errors.Is(err, errPaused):
		l.retries, next = 0, afterOthers
	case (errors.Is(err, errChanged) || source.IsMissing(err)) && l.retries < maxRetries:
		l.retries, l.isShuffled, next = l.retries+1, true, afterOthers
	default:
		l.retries, l.isQueued = 0, false
	}
	if next == finished {
		f.stopUnpacking(l)
	} else if f.unpacking[l] != nil {
		next = beforeOthers
	}
	f.endTurn(l)
	return cost, next
}

func (v *visit) run() (err error) {
	if len(v.files) > 0 {
		if v.dir, err = v.folder.open(); err == nil {
			defer v.dir.Close()
		} else if source.IsMissing(err) {
			v.forgetEntries(v.folder, func(string) bool { return true })
		} else {
			v.cannotRead(v.folder.path, err)
			return err
		}
	}
	if err = v.restat(); err == nil && !v.isBelowFloor(v.log) {
		err = v.identify()
	}
	if err != nil {
		if !errors.Is(err, errChanged) {
			v.cannotRead(v.folder.path, err)
		}
		return err
	}
	for _, p := range slices.Clone(v.Parts) {
		if err = v.readPart(p); err != nil {
			return err
		}
	}
	return nil
}

// report counts a file as unreadable, unless it has only changed or gone.
func (v *visit) report(x *file, err error) {
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errChanged) && !source.IsMissing(err) {
		v.cannotRead(filepath.Join(v.folder.path, x.name), err)
	}
}

// open gives a content of the caller's own.
func (v *visit) open(x *file) (*content, error) {
	handle, err := openFile(v.dir, v.folder.scope, x.name)
	if err != nil {
		return nil, err
	}
	if len(v.unreadable) > 0 {
		delete(v.unreadable, filepath.Join(v.folder.path, x.name))
	}
	var magic [source.MagicBytes]byte
	n, _ := handle.ReadAt(magic[:], 0) // A failure shows again with the first real read.
	return &content{handle: handle, size: x.stamp.Size, isCompressed: source.IsCompressed(magic[:n]),
		isFrugal: v.folder.scope.home != "" || v.folder.isInVolume, allowance: &v.allowance}, nil
}

// contentOf lends the content of a part's file until putBack.
func (v *visit) contentOf(p *part) (*content, error) {
	if p.handle != nil {
		return v.plain(p.handle), nil
	}
	return v.open(p.file)
}

func (v *visit) plain(handle *os.File) *content {
	return &content{handle: handle, allowance: &v.allowance}
}

// putBack keeps a busy file open if there is room, so that it can be read to its end even if it is deleted.
// Containers that show no agent leave that room to those that do.
func (v *visit) putBack(p *part, c *content) {
	if c.handle != p.handle && (c.isCompressed || v.IsFramed && !v.IsRecognised || v.active == nil || !v.hold(p, c.handle)) {
		c.close()
	}
}

// readPart reads what is new in a part's file, and then in the file that it has strayed from.
func (v *visit) readPart(p *part) error {
	if p.IsIgnored {
		p.IsRead = true
		return nil
	}
	if p.file != nil && !p.IsRead {
		switch err := v.readFile(p); {
		case errors.Is(err, errPaused), errors.Is(err, errChanged), source.IsMissing(err):
			return err
		case err != nil:
			v.report(p.file, err)
			p.IsRead = isLasting(err)
		}
	}
	if p.stray == nil {
		return nil
	}
	info, err := p.stray.Stat()
	if err == nil && (info.Size() > p.Print.All.Length || p.file == nil && !p.IsRead) {
		if err = v.readPlain(p, v.plain(p.stray), info.Size()); errors.Is(err, errPaused) {
			return err
		}
	}
	if err != nil {
		v.abandon(v.log, p)
		v.closeHandle(p, &p.stray)
	}
	return nil
}

func (v *visit) readFile(p *part) error {
	if p.IsCompressed {
		return v.readCompressed(p)
	}
	c, err := v.contentOf(p)
	if err != nil {
		return err
	}
	defer v.putBack(p, c)
	if c.isCompressed {
		p.IsRecent = true // It was overwritten, so have it checked.
		return errChanged
	}
	return v.readPlain(p, c, p.Stamp.Size)
}

// begin prepares the decoder for a part's first line. It goes on from the part before only if the
// new one continues it: the state of another file, or of the same lines read before, would give wrong facts.
func (v *visit) begin(p *part) {
	switch last := v.part(v.Now.Part); {
	case last == nil, last.file != nil:
	case last.Print.FirstLine == p.Print.FirstLine:
		v.goBackTo(v.Opening)
		v.release(last)
		v.Parts = slices.DeleteFunc(v.Parts, func(q *part) bool { return q == last })
	case !last.IsRotated && !v.IsFramed:
		v.goBackTo(nil)
	}
	if v.Opening = nil; v.Now.Part != 0 {
		v.saveParsers(v.log)
		v.Opening = new(v.Now)
	}
	p.IsBegun, v.Now.Part = true, p.ID
}

// makeRoomForLateLines handles a container runtime that flushes the old file after it has begun the new
// one, which puts a line's end on disk before its beginning. The new file is read again, after the old.
func (v *visit) makeRoomForLateLines(p *part) {
	newest := v.part(v.Now.Part)
	if v.IsFramed && v.Opening != nil && v.Opening.Part == p.ID && newest != nil && newest.file != nil && newest.Cursor.Offset <= wholeBytes {
		v.stopUnpacking(v.log)
		v.goBackTo(v.Opening)
		newest.rewind()
	}
}

// goBackTo returns the framer and decoder to an earlier place, or to the very start.
func (v *visit) goBackTo(earlier *place) {
	if v.active != nil {
		v.active.forget()
	}
	v.Now, v.Opening = place{}, nil
	if earlier != nil {
		v.Now = *earlier
	}
}
