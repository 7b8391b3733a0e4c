package source

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"
)

const (
	// maxLayers limits nesting. Each archive and each compression is a layer, so a .tar.gz has two.
	maxLayers = 8

	// A file may expand to freeBytes plus maxRatio times its size. gzip packs a log that repeats one
	// line by about 300, and a run of one byte by 1,000.
	maxRatio = 500
	// These take time however short they are, so each counts as some more bytes.
	memberCost = 4 << 10
	lineCost   = 64
	objectCost = 32
	valueCost  = 4
	// largeWindowCost weighs the bytes of a zstd decoder that saves memory and is that much slower.
	largeWindowCost = 4

	// A file counts once more towards maxFiles for each pathBytesPerFile of its path.
	pathBytesPerFile = 512
	// manyFiles is how many an archive may have without the lease.
	manyFiles = 10_000
)

// Tests lower these.
var (
	// freeBytes is how far even the smallest file may expand.
	freeBytes int64 = 1 << 30
	// maxFiles bounds memory, as each file of an archive is remembered in case a rotated sibling follows.
	maxFiles int64 = 150_000
)

var (
	errNesting = fmt.Errorf("%w: more than %d layers of archives and compression; unpack the outer ones first", ErrLimit, maxLayers)
	errFiles   = fmt.Errorf("%w: it holds more than %d files (a very long name counts as several), so the rest was not read; unpack it first",
		ErrLimit, maxFiles)
	errExpansion = fmt.Errorf("%w: it expands to more than %d GB plus %d times its size, so the rest was not read; unpack it first if you trust it",
		ErrLimit, freeBytes>>30, maxRatio)
)

// allowance is how much more one file on disk may expand, over all its layers and members.
type allowance struct {
	ctx     context.Context
	balance atomic.Int64
	isSpent atomic.Bool
	files   atomic.Int64
}

func (a *allowance) earn(fileBytes int64) { a.balance.Add(fileBytes * maxRatio) }

// spend returns an error once reading has to stop.
func (a *allowance) spend(cost int64) error {
	if a.balance.Add(-cost) < -freeBytes {
		a.isSpent.Store(true)
	}
	return a.err()
}

// addFile counts a file of an archive, and returns the count so far.
func (a *allowance) addFile(path string) int64 {
	return a.files.Add(int64(1 + len(path)/pathBytesPerFile))
}

func (a *allowance) err() error {
	switch {
	case a.isSpent.Load():
		return errExpansion
	case a.files.Load() > maxFiles:
		return errFiles
	}
	return a.ctx.Err()
}

// meter charges for the bytes read from src.
func (a *allowance) meter(src io.Reader, weight int64) io.Reader {
	return &watched{src: src, saw: func(data []byte) error {
		objects, values := bytes.Count(data, []byte("{")), bytes.Count(data, []byte(","))
		return a.spend(int64(len(data))*weight + int64(objects*objectCost+values*valueCost))
	}}
}

// watched tells saw of each read, and stays at its first error.
type watched struct {
	src io.Reader
	saw func(data []byte) error
	err error
}

func (w *watched) Read(p []byte) (n int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	n, w.err = w.src.Read(p)
	if err := w.saw(p[:n]); err != nil {
		w.err = err
	}
	return n, w.err
}

// lease is one worker's claim on the only turn to use much memory, which keeps the total independent
// of the number of workers.
type lease struct {
	turn   chan struct{}
	isHeld bool
}

func (l *lease) take() {
	if !l.isHeld {
		l.turn <- struct{}{}
		l.isHeld = true
	}
}

func (l *lease) release() {
	if l.isHeld {
		<-l.turn
		l.isHeld = false
	}
}
