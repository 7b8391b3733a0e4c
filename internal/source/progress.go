package source

import (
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

// share is one file's part of the progress. It comes to the file's size, even if the file grows,
// is read twice or is left early.
type share struct {
	progress *progress
	size     int64
	read     atomic.Int64
}

func (s *share) add(bytes int64) {
	read := s.read.Add(bytes)
	s.progress.add(min(read, s.size) - min(read-bytes, s.size))
}
