package follow

import (
	"io"
	"path/filepath"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
)

// activate gives the log a decoder that stands at its place.
func (v *visit) activate() *active {
	if v.active == nil {
		v.active = &active{follower: v.Follower, log: v.log, origin: new(v.originOf(v.folder, v.path))}
		v.busy[v.log] = struct{}{}
	}
	a := v.active
	a.readAt = v.now
	if a.decoder == nil {
		a.decoder = parsers.NewDecoder(v.options.Agents, filepath.ToSlash(v.path), a)
		if err := a.decoder.Restore(v.Now.Parsers); err != nil {
			v.options.Logger.Warn("cannot restore a log's parser, so a request under way in it may lack its start", "path", v.path, "error", err)
			a.decoder = parsers.NewDecoder(v.options.Agents, filepath.ToSlash(v.path), a)
		}
		v.replay()
	}
	return a
}

// replay reads the unfinished lines and object again. Whatever else lies among them was decoded before, and is passed over.
func (v *visit) replay() {
	a, saved := v.active, v.Now
	isInObject := false
	replayLine := func(raw []byte, at framing.Position) {
		for _, stream := range streams {
			if at == saved.Fragments[stream] {
				a.framer.Flush(stream)
			}
		}
		a.fragmentAge += len(raw)
		switch line, outcome := a.framer.Add(raw, at); {
		case at == saved.Object:
			isInObject = true
			a.decoder.Line(parsers.Line{Bytes: []byte("{"), Stream: saved.ObjectStream})
		case outcome != framing.Whole:
			a.fragmentBytes, a.fragmentAge = a.fragmentBytes+len(raw), 0
			a.weight = fragmentWeight
		case isInObject && line.Stream == saved.ObjectStream:
			a.decoder.Line(line)
			a.objectBytes += len(line.Bytes)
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
	for _, stream := range streams {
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
