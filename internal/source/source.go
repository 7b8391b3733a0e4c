// Package source finds logs and reads them as lines: from files, folders, globs, archives and
// standard input, with any container framing removed.
package source

import (
	"context"
	"errors"
	"os"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Log takes the lines of one log: a file and its rotated siblings, oldest first.
type Log interface {
	// Line lends one whole line, and returns false if the rest is not needed.
	Line(parsers.Line) bool
	// TooLarge tells of a line beyond parsers.MaxRecordBytes.
	TooLarge()
	// Close ends the log. Lines that came before an error still count.
	Close(err error)
	// Discard ends the log and withdraws its lines, because it will be read again in a better order.
	Discard()
}

// Input is what to read.
type Input struct {
	// Paths are files, folders, globs, archives or "-".
	Paths []string
	// Optional paths, such as the default locations, may be missing.
	Optional bool
	// Shard selects the origins of one shard, from 0, of Shards. Zero Shards selects all.
	Shard, Shards int
	// Progress, if set, is told how many bytes of how many have been read. total is 0 if unknown.
	Progress func(done, total int64)
}

// Read reads every log of the input, several at a time. open is called concurrently, once for each log;
// named says that the user gave that very file. The error joins the paths that could not be read at all.
func Read(ctx context.Context, in Input, open func(origin fact.Origin, named bool) Log) error {
	found := find(ctx, in)
	for _, family := range families(found.files, func(f file) Rotation { return f.rotation }) {
		log := open(OriginOf(family[0].path), family[0].named)
		var framer framing.Framer
		var errs []error
		for _, f := range family {
			errs = append(errs, readFile(f.path, &framer, log))
		}
		for _, stream := range []parsers.Stream{parsers.Stdout, parsers.Stderr} {
			if line, ok := framer.Flush(stream); ok {
				log.Line(line)
			}
		}
		log.Close(errors.Join(errs...))
	}
	return errors.Join(found.errs...)
}

func readFile(path string, framer *framing.Framer, log Log) (err error) {
	f := os.Stdin
	if path != stdinPath {
		if f, err = os.Open(path); err != nil {
			return err
		}
		defer f.Close()
	}
	content, err := Decompress(f)
	if err != nil {
		return err
	}
	defer content.Close()
	lines := framing.NewScanner(content, framing.Cursor{})
	defer lines.Close()
	add := func(raw []byte) {
		if line, outcome := framer.Add(raw, framing.Position{}); outcome == framing.TooLarge || lines.TooLarge() {
			log.TooLarge()
		} else if outcome == framing.Whole {
			log.Line(line)
		}
	}
	for lines.Scan() {
		add(lines.Bytes())
	}
	if len(lines.Tail()) > 0 {
		add(lines.Tail())
	}
	return lines.Err()
}
