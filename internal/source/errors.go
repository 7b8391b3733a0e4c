package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"llmtail/internal/patherr"

	"github.com/klauspost/compress/zstd"
)

var (
	// ErrDamaged is in the error for compressed data or an archive that is cut short or corrupt.
	ErrDamaged = errors.New("damaged")
	// ErrLimit is in the error for input that is past a stated limit.
	ErrLimit = errors.New("past a limit")
)

// damaged explains a decoder's error, unless it only passes on that of an outer layer.
func damaged(format string, err error) error {
	if err == nil {
		return nil
	}
	_, isSystems := errors.AsType[*fs.PathError](err)
	switch {
	case isSystems, errors.Is(err, io.EOF), errors.Is(err, ErrDamaged), errors.Is(err, ErrLimit),
		errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("%w: its zstd window is too large (%d MB at most); pipe it through `zstd -dc --long=31`", ErrLimit, maxWindow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: the %s data is cut short, so its end is missing", ErrDamaged, format)
	}
	return fmt.Errorf("%w: the %s data is corrupt, so some of it is missing (%w)", ErrDamaged, format, err)
}

// failure names the path once, whatever call failed on it.
func failure(path string, err error) error {
	if path == stdinPath {
		path = "standard input"
	}
	return fmt.Errorf("%s: %w", path, patherr.Cause(err))
}
