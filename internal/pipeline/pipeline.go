// Package pipeline takes input that is read once and gives its settled sessions, oldest first.
//
// Load reads all of it through source and parsers, and keeps only the facts, packed in blocks and sorted
// into sessions. Sessions then has correlate settle a short session whole, and replays a long one in windows.
package pipeline

import (
	"context"
	"errors"
	"strings"
	"sync"

	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// File is what became of one log.
type File struct {
	Origin fact.Origin
	// Named says that the user gave this very file.
	Named bool
	// Formats is empty if the file was not recognised.
	Formats []parsers.Recognised
	// Opening is the start of a named file's first line, which may tell why it was not recognised.
	Opening string
	// Lines counts its lines, and Skipped its records by reason.
	Lines   int64
	Skipped [parsers.ReadingCount]int64
	// Err says why the file could not be read to its end.
	Err error
}

const openingBytes = 512

// Logs holds the facts of some input, packed.
type Logs struct {
	// Err joins everything that was unreadable. The rest of the input was still read.
	Err error
	// Crowded says, once the sessions have been gone through, that one of them went past MaxOpenFacts.
	Crowded bool

	// sessions are in the order of their starts.
	sessions []*session
}

// Load reads the input. each, if not nil, is told of every file, one at a time.
func Load(ctx context.Context, agents []*parsers.Agent, in source.Input, each func(*File)) *Logs {
	l := &loader{each: each}
	err := source.Read(ctx, in, func(origin fact.Origin, named bool) source.Log {
		r := &fileReader{loader: l, file: File{Origin: origin, Named: named}, packer: newPacker(&origin)}
		r.decoder = parsers.NewDecoder(agents, origin.Path, r)
		return r
	})
	return &Logs{Err: errors.Join(append(l.errs, err)...), sessions: assemble(l.blocks, l.parents)}
}

type loader struct {
	each func(*File)

	mutex   sync.Mutex
	blocks  []*block
	parents map[sessionKey]string
	errs    []error
}

// fileReader takes one log's lines from the source, and its facts from the decoder.
type fileReader struct {
	loader  *loader
	file    File
	decoder *parsers.Decoder
	packer  *packer
}

func (r *fileReader) Line(line parsers.Line) bool {
	if r.file.Lines++; r.file.Lines == 1 && r.file.Named {
		r.file.Opening = strings.Clone(line.Text[:min(len(line.Text), openingBytes)])
	}
	r.decoder.Line(line)
	return !r.decoder.Irrelevant()
}

func (r *fileReader) TooLarge() { r.Skipped(parsers.TooLarge) }

func (r *fileReader) Discard() {}

func (r *fileReader) Fact(agent *parsers.Agent, f *fact.Fact) { r.packer.add(agent, f) }

func (r *fileReader) Skipped(reason parsers.Reading) { r.file.Skipped[reason]++ }

// Finish lets go of all but the packed facts, since a log in an archive stays open until the archive ends.
func (r *fileReader) Finish() {
	if r.decoder != nil {
		r.decoder.Finish()
		r.file.Formats, r.decoder = r.decoder.Formats(), nil
		r.packer.finish()
	}
}

func (r *fileReader) Close(err error) {
	r.Finish()
	r.file.Err = err
	blocks, parents := r.packer.finish()

	l := r.loader
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.blocks = append(l.blocks, blocks...)
	for child, parent := range parents {
		if l.parents == nil {
			l.parents = map[sessionKey]string{}
		}
		l.parents[child] = parent
	}
	if err != nil {
		l.errs = append(l.errs, err)
	}
	if l.each != nil {
		l.each(&r.file)
	}
}
