package follow

import (
	"errors"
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

// visit is one turn of a log. Its methods reach the fields of both the follower and the log.
type visit struct {
	*Follower
	*log
	// dir is nil if the log has no files.
	dir *os.Root
	// budget is the bytes left to read in this turn.
	budget int64
}

func (l *log) turn(f *Follower, budget int64) (cost int64, next requeue) {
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

// run brings the stamps of the files up to date, matches the files to parts, and reads what is new in each part.
func (v *visit) run() (err error) {
	if len(v.files) > 0 {
		if v.dir, err = v.folder.open(); err == nil {
			defer v.dir.Close()
		} else if source.IsMissing(err) {
			v.forgetEntries(v.folder, anyName)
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
		isFrugal: v.folder.scope.isHome() || v.folder.isInVolume, allowance: &v.allowance}, nil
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
	if c.handle == p.handle {
		return
	}
	isOtherContainer := v.IsFramed && !v.IsRecognised
	isWorthHolding := v.active != nil && !c.isCompressed && !isOtherContainer
	if !isWorthHolding || !v.hold(p, c.handle) {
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
			v.reportUnreadable(p.file, err)
			p.IsRead = isLasting(err)
		}
	}
	if p.stray == nil {
		return nil
	}
	info, err := p.stray.Stat()
	if err == nil && (info.Size() > p.Seen.All.Length || p.file == nil && !p.IsRead) {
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
