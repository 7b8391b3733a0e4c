package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"llmtail/internal/source/spare"
)

const (
	// maxWindow is the zstd window of `zstd --long` and of the highest level.
	maxWindow = 128 << 20
	// usualWindow covers the levels up to 19.
	usualWindow = 8 << 20
)

// MagicBytes is how much of a file IsCompressed needs to see.
const MagicBytes = 4

// IsCompressed reports whether a file that opens with head is gzip or zstd.
func IsCompressed(head []byte) bool { return isGzip(head) || isZstd(head) }

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

// isZstd also accepts a skippable frame, which pzstd puts first.
func isZstd(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || len(head) >= MagicBytes && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18"
}

// Decompress returns the content of gzip or zstd data, told by its first bytes, and any other data
// as it is. Close frees the decoder and leaves r open.
func Decompress(r io.Reader) (io.ReadCloser, error) {
	return decompress(bufio.NewReader(r))
}

func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	switch head, _ := r.Peek(zstd.HeaderMaxSize); {
	case isGzip(head):
		return openGzip(r)
	case isZstd(head):
		return openZstd(r, HasLargeWindow(head))
	}
	return io.NopCloser(r), nil
}

// HasLargeWindow reports whether zstd data that opens with head needs much memory.
func HasLargeWindow(head []byte) bool {
	var header zstd.Header
	if header.Decode(head) != nil {
		return false
	}
	return header.WindowSize > usualWindow || header.SingleSegment && header.FrameContentSize > usualWindow
}

// Decoders are reused, as setting one up costs more than reading a small file.
var (
	gzipDecoders                    spare.Pool[gzipMembers]
	zstdDecoders, largeZstdDecoders spare.Pool[zstd.Decoder]
)

func openGzip(r *bufio.Reader) (io.ReadCloser, error) {
	decoder := gzipDecoders.Get()
	if decoder == nil {
		decoder = new(gzipMembers)
	}
	decoder.src = r
	if decoder.err = decoder.next(); decoder.err != nil {
		return nil, damaged("gzip", decoder.err)
	}
	return &decoded{decoder, "gzip", func() { gzipDecoders.Put(decoder) }}, nil
}

// gzipMembers reads joined gzip files and, as gzip does, ignores the zeros that tar pads a pipe with.
type gzipMembers struct {
	src    *bufio.Reader
	member gzip.Reader
	err    error
}

func (g *gzipMembers) Read(p []byte) (n int, err error) {
	for n == 0 && g.err == nil && len(p) > 0 {
		if n, g.err = g.member.Read(p); errors.Is(g.err, io.EOF) {
			g.err = g.next()
		}
	}
	return n, g.err
}

func (g *gzipMembers) next() error {
	for {
		head, err := g.src.Peek(1)
		if err != nil {
			return err
		}
		if head[0] != 0 {
			break
		}
		_, _ = g.src.Discard(1)
	}
	err := g.member.Reset(g.src)
	g.member.Multistream(false)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func openZstd(r io.Reader, isLarge bool) (io.ReadCloser, error) {
	pool, window := &zstdDecoders, uint64(usualWindow)
	if isLarge {
		pool, window = &largeZstdDecoders, maxWindow
	}
	decoder := pool.Get()
	if decoder == nil {
		var err error
		// With a concurrency of 1 the decoder starts no goroutine, so the pool may drop it.
		decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(isLarge),
			zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window))
		if err != nil {
			return nil, err
		}
	}
	if err := decoder.Reset(r); err != nil {
		return nil, damaged("zstd", err)
	}
	return &decoded{decoder, "zstd", func() {
		if decoder.Reset(nil) == nil {
			pool.Put(decoder)
		}
	}}, nil
}

// decoded names the format in a decoder's errors.
type decoded struct {
	decoder io.Reader
	format  string
	release func()
}

func (d *decoded) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	return n, damaged(d.format, err)
}

func (d *decoded) Close() error {
	if d.release != nil {
		d.release()
		d.release = nil
	}
	return nil
}
