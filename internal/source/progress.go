package source

import (
	"io"
	"sync"
	"sync/atomic"
)

// progressStep is how many bytes lie between two reports.
const progressStep = 256 << 10

// progress reports the bytes read from disk, one call at a time and never going back.
type progress struct {
	report func(done, total int64)
	total  int64

	mu             sync.Mutex
	done, reported int64
}

func newProgress(report func(done, total int64), files []file) *progress {
	p := &progress{report: report}
	for i := range files {
		if files[i].isPipe {
			p.total = 0
			break
		}
		p.total += files[i].size
	}
	return p
}

func (p *progress) add(bytes int64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done += bytes; p.done-p.reported >= progressStep {
		p.reported = p.done
		p.report(p.done, p.total)
	}
}

func (p *progress) finish() {
	if p.report != nil {
		p.report(p.done, p.total)
	}
}

// countedFile tells count of the bytes that are read, up to the file's size, even if the file grows or is read twice.
type countedFile struct {
	src   io.ReaderAt
	size  int64
	count func(bytes int64)
	read  atomic.Int64
}

func (c *countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.src.ReadAt(p, offset)
	c.add(int64(n))
	return n, err
}

func (c *countedFile) add(bytes int64) {
	read := c.read.Add(bytes)
	c.count(min(read, c.size) - min(read-bytes, c.size))
}
