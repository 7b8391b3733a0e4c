package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"llmtail/parsers/fact"
)

// maxWorkers bounds memory. More would only wait for the disk.
const maxWorkers = 8

// reading is one call of Read.
type reading struct {
	ctx      context.Context
	open     func(fact.Origin, bool) Log
	progress *progress
	// helpers has a slot for each worker beside the caller.
	helpers chan struct{}
	// largeTurn is what the workers' leases claim.
	largeTurn chan struct{}

	mu   sync.Mutex
	errs []error
}

func newReading(ctx context.Context, open func(fact.Origin, bool) Log, progress *progress) *reading {
	helpers := min(runtime.GOMAXPROCS(0), maxWorkers) - 1
	return &reading{ctx: ctx, open: open, progress: progress, helpers: make(chan struct{}, helpers), largeTurn: make(chan struct{}, 1)}
}

func (r *reading) fail(path string, err error) {
	if err == nil || r.ctx.Err() != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.errs = append(r.errs, failure(path, err))
}

// readFamilies reads each family as one log, helped by whichever workers are or become free.
// The members of a zip share its allowance, which is nil for files on disk.
func (r *reading) readFamilies(families [][]file, shared *allowance) {
	var (
		next    atomic.Int64
		helping sync.WaitGroup
		work    func()
	)
	work = func() {
		w := worker{r, &lease{turn: r.largeTurn}}
		for r.ctx.Err() == nil && (shared == nil || shared.err() == nil) {
			i := int(next.Add(1)) - 1
			if i >= len(families) {
				return
			}
			if i+1 < len(families) {
				r.askForHelp(&helping, work)
			}
			w.readFamily(families[i], shared)
		}
	}
	work()
	helping.Wait()
}

func (r *reading) askForHelp(helping *sync.WaitGroup, work func()) {
	select {
	case r.helpers <- struct{}{}:
		helping.Go(func() {
			work()
			<-r.helpers
		})
	default:
	}
}

// worker reads one family at a time.
type worker struct {
	*reading
	lease *lease
}

// input is an opened file.
type input struct {
	file
	// stream opens the bytes from their start, with the allowance to expand them. A pipe allows one call.
	stream func() (io.ReadCloser, *allowance, error)
	// at is nil unless the file is on disk.
	at io.ReaderAt
}

func (w worker) readFamily(family []file, shared *allowance) {
	defer w.lease.release()
	log := w.newLogReader()
	log.isNamed = slices.ContainsFunc(family, func(f file) bool { return f.named })
	for _, f := range family {
		if f.zipped != nil {
			w.fail(f.path, w.readInput(zippedInput(f, shared), log))
		} else {
			w.fail(f.path, w.readFile(f, log))
		}
	}
	log.close()
}

func (w worker) readFile(f file, log *logReader) error {
	if f.isPipe {
		return w.readPipe(f, log)
	}
	at := &countedFile{size: f.size, count: w.progress.add}
	defer at.add(f.size)
	opened, start := os.Stdin, int64(0)
	var err error
	if f.path == stdinPath {
		start, err = opened.Seek(0, io.SeekCurrent)
	} else if opened, err = os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil { // A FIFO may have taken its place.
		defer opened.Close()
	}
	if err != nil {
		return err
	}
	at.src = io.NewSectionReader(opened, start, math.MaxInt64-start)
	stream := func() (io.ReadCloser, *allowance, error) { return w.earning(io.NewSectionReader(at, 0, math.MaxInt64)) }
	return w.readInput(input{f, stream, at}, log)
}

func (w worker) readPipe(f file, log *logReader) error {
	var pipe io.Reader = &lazyPipe{path: f.path}
	if f.path == stdinPath {
		pipe = os.Stdin
	}
	ahead := readAhead(w.ctx, pipe)
	defer ahead.stop()
	counted := &watched{src: ahead, saw: func(data []byte) error { w.progress.add(int64(len(data))); return nil }}
	return w.readInput(input{file: f, stream: func() (io.ReadCloser, *allowance, error) { return w.earning(counted) }}, log)
}

// earning gives src a fresh allowance, which grows as it is read.
func (w worker) earning(src io.Reader) (io.ReadCloser, *allowance, error) {
	allowed := &allowance{ctx: w.ctx}
	return io.NopCloser(&watched{src: src, saw: func(data []byte) error { allowed.earn(int64(len(data))); return allowed.err() }}), allowed, nil
}

// readInput reads a file into the log of its family, or, if it is an archive, into logs of its own.
func (w worker) readInput(in input, log *logReader) error {
	var archive sorter
	err := w.unpack(in, true, func(m member, c content) bool {
		if m.path == in.path {
			log.read(m, c)
			return true
		}
		if archive == nil {
			archive = w.newSorter(in)
		}
		archive.add(m, c)
		return true
	})
	if archive != nil {
		archive.finish()
	}
	return err
}

// lazyPipe opens a pipe at the first read, since opening waits for a writer.
type lazyPipe struct {
	path string
	file *os.File
}

func (p *lazyPipe) Read(data []byte) (n int, err error) {
	if p.file == nil {
		if p.file, err = os.Open(p.path); err != nil {
			return 0, err
		}
	}
	if n, err = p.file.Read(data); errors.Is(err, io.EOF) {
		err = cmp.Or(p.file.Close(), err)
	}
	return n, err
}
