package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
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
	return decompress(bufio.NewReader(r), maxWindow)
}

func decompress(r *bufio.Reader, window uint64) (io.ReadCloser, error) {
	switch head, _ := r.Peek(MagicBytes); {
	case isGzip(head):
		return openGzip(r)
	case isZstd(head):
		return openZstd(r, window)
	}
	return io.NopCloser(r), nil
}

// Decoders are reused, as setting one up costs more than reading a small file.
var gzipDecoders, zstdDecoders sync.Pool

func openGzip(r *bufio.Reader) (io.ReadCloser, error) {
	decoder, _ := gzipDecoders.Get().(*gzip.Reader)
	if decoder == nil {
		decoder = new(gzip.Reader)
	}
	if err := decoder.Reset(r); err != nil {
		return nil, damaged("gzip", err)
	}
	return &decoded{decoder, "gzip", func() { gzipDecoders.Put(decoder) }}, nil
}

func openZstd(r io.Reader, window uint64) (io.ReadCloser, error) {
	decoder, _ := zstdDecoders.Get().(*zstd.Decoder)
	if decoder == nil {
		var err error
		// With a concurrency of 1 the decoder starts no goroutine, so the pool may drop it.
		if decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return nil, err
		}
	}
	if err := decoder.ResetWithOptions(r, zstd.WithDecoderMaxWindow(window), zstd.WithDecoderMaxMemory(window)); err != nil {
		return nil, damaged("zstd", err)
	}
	return &decoded{decoder, "zstd", func() {
		if decoder.Reset(nil) == nil {
			zstdDecoders.Put(decoder)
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
	d.release()
	return nil
}

// ErrDamaged is in the error for compressed data or an archive that is cut short or corrupt.
var ErrDamaged = errors.New("damaged")

// ErrLimit is in the error for input that is past a stated limit.
var ErrLimit = errors.New("past a limit")

// damaged explains a decoder's error, unless it only passes on that of an outer layer.
func damaged(format string, err error) error {
	switch {
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, ErrDamaged), errors.Is(err, ErrLimit):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: its zstd window is over %d MB, or %d MB inside an archive; decompress it first", ErrLimit, maxWindow>>20, usualWindow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: the %s data is cut short, so its end is missing", ErrDamaged, format)
	}
	return fmt.Errorf("%w: the %s data is corrupt: %w", ErrDamaged, format, err)
}
