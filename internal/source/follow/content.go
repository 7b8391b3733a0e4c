package follow

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"

	"llmtail/internal/source"
)

const (
	// A file is checked whole up to smallBytes always, and up to wholeBytes when there is cause for doubt.
	smallBytes = 64 << 10
	wholeBytes = 16 << 20
	// allowanceBytes bounds what one turn reads to tell files apart. Past it, a file counts as new.
	allowanceBytes = 256 << 20
	// maxExpansion is beyond what gzip can reach, and what zstd reaches on a log.
	maxExpansion = 2000
	// clockGrain is the coarsest clock of a common file system.
	clockGrain = 2 * time.Second
)

var (
	errChanged   = errors.New("the file changed while it was read")
	errLink      = errors.New("it is a link, and only a relative one to a folder in the same home is followed")
	errNotOwned  = errors.New("it does not belong to the owner of the home that holds it")
	errUTF16     = errors.New("UTF-16 cannot be followed; have it written as UTF-8, or use `llmtail backfill`")
	errWindow    = fmt.Errorf("%w: its zstd window takes more memory than one user may; use `llmtail backfill`", source.ErrLimit)
	errAllowance = errors.New("too much to read in one turn")
)

// isLasting holds for the errors that stay until the file changes.
func isLasting(err error) bool {
	return errors.Is(err, source.ErrDamaged) || errors.Is(err, source.ErrLimit)
}

// stamp is what a listing tells of a file. It only says whether the content needs another look.
type stamp struct {
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"mtime"`
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{inodeOf(info), info.Size(), info.ModTime().UnixNano()}
}

// age goes by the real clock, as file systems do.
func (s stamp) age() time.Duration { return time.Since(time.Unix(0, s.Modified)).Abs() }

// content gives the bytes of an open file by offset, unpacked if need be. Going back in
// compressed data starts it over.
type content struct {
	handle       *os.File
	size         int64
	isCompressed bool
	// isFrugal refuses the large decompressor that another user's file may ask for.
	isFrugal bool
	stream   io.ReadCloser
	streamAt int64
	// allowance is charged for the bytes that are unpacked only to be passed over.
	allowance *int64
}

func (c *content) ReadAt(data []byte, offset int64) (n int, err error) {
	if !c.isCompressed {
		return c.handle.ReadAt(data, offset)
	}
	if offset > wholeBytes && offset/maxExpansion > c.size {
		return 0, fmt.Errorf("%w: it unpacks to over %d times its size", source.ErrLimit, maxExpansion)
	}
	if err = c.seek(offset); err != nil {
		return 0, err
	}
	for n < len(data) && err == nil {
		var more int
		more, err = c.stream.Read(data[n:])
		n += more
	}
	c.streamAt += int64(n)
	return n, err
}

func (c *content) seek(offset int64) (err error) {
	if c.stream == nil || offset < c.streamAt {
		c.rest()
		packed := bufio.NewReader(io.NewSectionReader(c.handle, 0, math.MaxInt64))
		if head, _ := packed.Peek(zstd.HeaderMaxSize); c.isFrugal && source.HasLargeWindow(head) {
			return errWindow
		}
		if c.stream, err = source.Decompress(packed); err != nil {
			return err
		}
	}
	if offset == c.streamAt {
		return nil
	}
	if !c.afford(offset - c.streamAt) {
		return errAllowance
	}
	skipped, err := io.CopyN(io.Discard, c.stream, offset-c.streamAt)
	c.streamAt += skipped
	return err
}

func (c *content) afford(size int64) bool {
	if size > *c.allowance {
		return false
	}
	*c.allowance -= size
	return true
}

// rest frees the decompressor.
func (c *content) rest() {
	if c.stream != nil {
		c.stream.Close()
	}
	c.stream, c.streamAt = nil, 0
}

func (c *content) close() {
	c.rest()
	c.handle.Close()
}

// beginsWith reports whether the content opens with the bytes of a fingerprint. Of a long one it checks only the two ends.
func (c *content) beginsWith(p *fingerprint, isInDoubt bool, scratch []byte) bool {
	switch length := p.All.Length; {
	case c.isCompressed && c.endsWith(p.All):
		return c.hasStretch(sum{}, p.Head, scratch)
	case length <= smallBytes, isInDoubt && length <= wholeBytes:
		return c.afford(length) && c.hasStretch(sum{}, p.All, scratch)
	}
	return c.hasStretch(sum{}, p.Head, scratch) && c.hasStretch(p.Tail, p.All, scratch)
}

// hasStretch reports whether the bytes between two sums are still those that were summed.
func (c *content) hasStretch(from, to sum, scratch []byte) bool {
	for from.Length < to.Length {
		piece := scratch[:min(int64(len(scratch)), to.Length-from.Length)]
		if n, _ := c.ReadAt(piece, from.Length); n < len(piece) {
			return false
		}
		from = from.with(piece)
	}
	return from == to
}

// endsWith reports whether a gzip trailer says that the content is exactly what was summed.
func (c *content) endsWith(all sum) bool {
	var trailer [8]byte
	_, err := c.handle.ReadAt(trailer[:], c.size-int64(len(trailer)))
	return err == nil && binary.LittleEndian.Uint32(trailer[:]) == all.CRC && int64(binary.LittleEndian.Uint32(trailer[4:])) == all.Length
}
