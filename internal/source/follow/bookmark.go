package follow

import (
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
)

// bookmark is the state of a log's framer and decoder. Unfinished lines and objects are content, so it
// only says where they begin.
type bookmark struct {
	// Part is the newest part that has begun.
	Part      uint64              `json:"part,omitzero"`
	Parsers   json.RawMessage     `json:"parsers,omitzero"`
	Fragments [2]framing.Position `json:"fragments,omitzero"`
	// Object is the line that opened an indented object on ObjectStream.
	Object       framing.Position `json:"object,omitzero"`
	ObjectStream parsers.Stream   `json:"object_stream,omitzero"`
}

// activate gives the log a decoder that stands at its bookmark.
func (v *visit) activate() *active {
	if v.active == nil {
		v.active = &active{follower: v.Follower, log: v.log, origin: new(v.originOf(v.folder, v.path))}
		v.busy[v.log] = struct{}{}
	}
	a := v.active
	a.readAt = v.now
	if a.decoder == nil {
		a.decoder = parsers.NewDecoder(v.options.Agents, filepath.ToSlash(v.path), a)
		if err := a.decoder.Restore(v.Reached.Parsers); err != nil {
			v.options.Logger.Warn("cannot restore a log's parser, so a request under way in it may lack its start", "path", v.path, "error", err)
			a.decoder = parsers.NewDecoder(v.options.Agents, filepath.ToSlash(v.path), a)
		}
		v.replay()
	}
	return a
}

// replay reads the unfinished lines and object again. Whatever else lies among them was decoded before, and is passed over.
func (v *visit) replay() {
	a, saved := v.active, v.Reached
	isInObject := false
	replayLine := func(raw []byte, at framing.Position) {
		for _, stream := range parsers.Streams {
			if at == saved.Fragments[stream] {
				a.framer.Flush(stream)
			}
		}
		a.fragmentAge += len(raw)
		switch line, outcome := a.framer.Add(raw, at); {
		case at == saved.Object:
			isInObject = true
			a.decoder.Line(parsers.Line{Text: "{", Stream: saved.ObjectStream})
		case outcome != framing.Whole:
			a.fragmentBytes, a.fragmentAge = a.fragmentBytes+len(raw), 0
			a.weight = fragmentWeight
		case isInObject && line.Stream == saved.ObjectStream:
			a.decoder.Line(line)
			a.objectBytes += len(line.Text)
		}
	}
	isUnderWay := false
	for _, p := range v.Parts {
		from := p.Cursor.Offset
		for _, start := range [...]framing.Position{saved.Fragments[0], saved.Fragments[1], saved.Object} {
			if start.File == p.ID {
				from = min(from, start.Offset)
			}
		}
		if isUnderWay {
			from = 0
		}
		if from < p.Cursor.Offset {
			isUnderWay = true
			v.reread(p, from, p.Cursor.Offset, func(s *framing.Scanner) {
				for s.Scan() {
					replayLine(s.Bytes(), framing.Position{File: p.ID, Offset: s.Start()})
				}
			})
		}
	}
	for _, stream := range parsers.Streams {
		if at, _ := a.framer.Pending(stream); at != saved.Fragments[stream] {
			a.framer.Flush(stream)
		}
	}
	a.weight = max(a.weight, int(a.heldBytes()))
}

// reread lends a scanner over bytes of a part that were read before, if they can still be had.
func (v *visit) reread(p *part, from, to int64, use func(*framing.Scanner)) {
	c := v.plain(p.stray)
	if p.stray == nil {
		if p.file == nil {
			return
		}
		var err error
		if c, err = v.open(p.file); err != nil {
			return
		}
		defer c.close()
	}
	if to > from && c.afford(to-from) {
		scanner := framing.NewScanner(io.NewSectionReader(c, from, to-from), framing.Cursor{Offset: from})
		defer scanner.Close()
		use(scanner)
	}
}

// begin prepares the decoder for a part's first line. It goes on from the part before only if the
// new one continues it: the state of another file, or of the same lines read before, would give wrong facts.
func (v *visit) begin(p *part) {
	switch last := v.part(v.Reached.Part); {
	case last == nil, last.file != nil:
		// It is the first part, or the one before is still there and was rotated.
	case last.Seen.FirstLine == p.Seen.FirstLine:
		// The file was rewritten, so p replaces the last part.
		v.goBackTo(v.BeforePart)
		v.release(last)
		v.Parts = slices.DeleteFunc(v.Parts, func(q *part) bool { return q == last })
	case !last.IsRotated && !v.IsFramed:
		// Another log has taken the name.
		v.goBackTo(nil)
	}
	if v.BeforePart = nil; v.Reached.Part != 0 {
		v.saveParsers(v.log)
		v.BeforePart = new(v.Reached)
	}
	p.IsBegun, v.Reached.Part = true, p.ID
}

// makeRoomForLateLines handles a container runtime that flushes the old file after it has begun the new
// one, which puts a line's end on disk before its beginning. The new file is read again, after the old.
func (v *visit) makeRoomForLateLines(p *part) {
	newest := v.part(v.Reached.Part)
	isJustBefore := v.BeforePart != nil && v.BeforePart.Part == p.ID
	canReadAgain := newest != nil && newest.file != nil && newest.Cursor.Offset <= wholeBytes
	if v.IsFramed && isJustBefore && canReadAgain {
		v.stopUnpacking(v.log)
		v.goBackTo(v.BeforePart)
		newest.rewind()
	}
}

// goBackTo returns the framer and decoder to an earlier bookmark, or to the very start.
func (v *visit) goBackTo(earlier *bookmark) {
	if v.active != nil {
		v.active.forget()
	}
	v.Reached, v.BeforePart = bookmark{}, nil
	if earlier != nil {
		v.Reached = *earlier
	}
}

// saveParsers completes a log's bookmark.
func (f *Follower) saveParsers(l *log) {
	if l.active == nil || l.active.decoder == nil {
		return
	}
	var err error
	if l.Reached.Parsers, err = l.active.decoder.State(); err != nil {
		f.warnOnce("save "+l.path, "cannot save a log's parser, so a request under way in it may lack its start", "path", l.path, "error", err)
	}
}
