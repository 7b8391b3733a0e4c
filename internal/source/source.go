// Package source finds logs and reads them as lines: from files, folders, globs, archives and
// standard input, with any container framing removed.
package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Log takes the lines of one log: a file and its rotated siblings, oldest first.
type Log interface {
	// Line lends one whole line, and returns false if the rest is not needed.
	Line(parsers.Line) bool
	// TooLarge tells of a line beyond parsers.MaxRecordBytes.
	TooLarge()
	// Close ends the log. Lines that came before an error still count. The error names the file.
	Close(err error)
	// Discard ends the log and withdraws its lines, because it will be read again in a better order.
	Discard()
}

// Finisher is a Log that can free its working memory before it learns whether its lines count.
// The logs of a tar wait for Close or Discard until the whole archive has been seen.
type Finisher interface {
	// Finish says that no more lines will come.
	Finish()
}

// Input is what to read.
type Input struct {
	// Paths are files, folders, globs, archives or "-".
	Paths []string
	// Optional paths, such as the default locations, may be missing.
	Optional bool
	// Check, if set, is asked about each file and folder. One that it refuses counts as unreadable.
	Check func(path string) error
	// Shard selects the origins of one shard, from 0, of Shards. Zero Shards selects all.
	Shard, Shards int
	// Progress, if set, is told how many bytes of how many have been read. total is 0 if unknown.
	Progress func(done, total int64)
}

// Read reads every log of the input, several at a time. open is called concurrently, once for each log;
// named says that the user gave that very file. The error joins the paths that could not be read at all,
// and the damage to archives.
func Read(ctx context.Context, in Input, open func(origin fact.Origin, named bool) Log) error {
	if in.Shards < 0 || in.Shard < 0 || in.Shard >= max(in.Shards, 1) {
		return fmt.Errorf("there is no shard %d of %d: shards count from 0", in.Shard, in.Shards)
	}
	files, errs := find(ctx, in)
	r := newReading(ctx, open, newProgress(in.Progress, files))
	r.readFamilies(families(files), nil)
	r.progress.finish()
	slices.SortFunc(r.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(slices.Concat(errs, r.errs, []error{ctx.Err()})...)
}
