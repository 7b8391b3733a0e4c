package source

import (
	"context"
	"io"

	"llmtail/internal/source/spare"
)

const (
	chunkBytes  = 256 << 10
	chunksAhead = 4
)

type chunk struct {
	space [chunkBytes]byte
}

var chunks spare.Pool[chunk]

func newChunk() *chunk {
	if c := chunks.Get(); c != nil {
		return c
	}
	return new(chunk)
}

// fill reads until the chunk is full. Unlike io.ReadFull it leaves the source's error as it is.
func (c *chunk) fill(src io.Reader) (data []byte, err error) {
	size := 0
	for size < chunkBytes && err == nil {
		var n int
		n, err = src.Read(c.space[size:])
		size += n
	}
	return c.space[:size], err
}

// aheadReader reads its source on a goroutine of its own, so that decompressing overlaps parsing,
// and so that a silent pipe cannot outlast a cancelled context.
type aheadReader struct {
	ctx     context.Context
	stop    context.CancelFunc
	filled  chan filledChunk
	current filledChunk
}

type filledChunk struct {
	chunk *chunk
	data  []byte
	err   error
}

func readAhead(ctx context.Context, src io.Reader) *aheadReader {
	a := &aheadReader{filled: make(chan filledChunk, chunksAhead)}
	a.ctx, a.stop = context.WithCancel(ctx)
	go func() {
		defer close(a.filled)
		for next := (filledChunk{}); next.err == nil && a.ctx.Err() == nil; {
			next.chunk = newChunk()
			next.data, next.err = next.chunk.fill(src)
			select {
			case a.filled <- next:
			case <-a.ctx.Done():
			}
		}
	}()
	return a
}

func (a *aheadReader) Read(p []byte) (int, error) {
	for len(a.current.data) == 0 {
		if a.current.chunk != nil {
			chunks.Put(a.current.chunk)
			a.current.chunk = nil
		}
		if a.current.err != nil {
			return 0, a.current.err
		}
		select {
		case a.current = <-a.filled:
		case <-a.ctx.Done():
		}
		if err := a.ctx.Err(); err != nil {
			a.current = filledChunk{err: err}
		}
	}
	n := copy(p, a.current.data)
	a.current.data = a.current.data[n:]
	return n, nil
}

// stopAndWait returns once the source is no longer in use.
func (a *aheadReader) stopAndWait() {
	a.stop()
	for unread := range a.filled {
		chunks.Put(unread.chunk)
	}
}
