package follow

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
)

// longLineBytes is the length from which an unfinished line is not read again with every write.
const longLineBytes = 64 << 10

// feed gives a scanner a part's bytes for one turn, and adds them to the part's fingerprint.
type feed struct {
	*visit
	part    *part
	content *content
	at, end int64
	// hasAdvanced says that the turn has got somewhere, as each must.
	hasAdvanced bool
}

func (r *feed) Read(data []byte) (int, error) {
	if r.at >= r.end {
		return 0, io.EOF
	}
	// A large unfinished record is read to its end, since a pause could mean reading it again.
	mustFinishRecord := r.active.heldBytes() >= turnBytes && r.budget >= -parsers.MaxRecordBytes
	if r.budget <= 0 && r.hasAdvanced && !mustFinishRecord {
		return 0, errPaused
	}
	data = data[:min(int64(len(data)), r.end-r.at)]
	if r.budget > 0 {
		data = data[:min(int64(len(data)), r.budget)]
	}
	n, err := r.content.ReadAt(data, r.at)
	// Checking after the read proves that no truncation came between what was known and these bytes.
	if known := &r.part.Seen; !r.content.isCompressed && !r.content.hasStretch(known.Tail, known.All, r.scratch) {
		r.part.IsRecent = true
		return 0, errChanged
	}
	r.part.Seen.absorb(data[:n], r.at)
	r.at, r.budget = r.at+int64(n), r.budget-int64(n)
	r.stats.BytesRead += int64(n)
	return n, err
}

func (v *visit) readPlain(p *part, c *content, size int64) error {
	if size <= p.Cursor.Offset || v.staysUnfinished(p, c, size) {
		p.IsRead = true
		return nil
	}
	if p.IsBegun && p.ID != v.Reached.Part {
		v.makeRoomForLateLines(p)
	}
	p.skipHole(c, size)
	_, err := v.readLines(&feed{visit: v, part: p, content: c, at: p.Cursor.Offset, end: size}, nil)
	return err
}

// skipHole jumps over a large hole, as copytruncate leaves when the writer does not append.
func (p *part) skipHole(c *content, size int64) {
	at := p.Cursor.Offset
	if at != p.Seen.All.Length || at < headBytes || size-at <= wholeBytes {
		return
	}
	// A little of the hole is left to be read, for the fingerprint.
	if end := holeEnd(c.handle, at, size) - tailBytes; end > max(at, wholeBytes) {
		p.Cursor.Offset = end
		p.Seen.skipTo(end)
	}
}

// staysUnfinished looks only at what was added to a long line, and reports that it cannot have ended.
func (v *visit) staysUnfinished(p *part, c *content, size int64) bool {
	if p.searched-p.Cursor.Offset < longLineBytes || size-p.Cursor.Offset > parsers.MaxRecordBytes {
		return false
	}
	for p.searched < size {
		n, _ := c.ReadAt(v.scratch, p.searched)
		added := v.scratch[:n]
		if n == 0 || added[n-1] == '}' || bytes.IndexByte(added, '\n') >= 0 || bytes.IndexByte(added, 0) >= 0 {
			return false
		}
		p.searched += int64(n)
	}
	return true
}

// readLines decodes the lines of rest and then of a feed. If the turn ends in compressed data, it returns the unfinished line.
func (v *visit) readLines(r *feed, rest []byte) ([]byte, error) {
	p := r.part
	if !p.IsBegun {
		v.begin(p)
	}
	a := v.activate()
	r.hasAdvanced = p.Cursor.InLargeLine
	scanner := framing.NewScanner(io.MultiReader(bytes.NewReader(rest), r), p.Cursor)
	defer scanner.Close()
	for !p.IsIgnored && scanner.Scan() {
		raw := scanner.Bytes()
		if scanner.Start() == 0 {
			raw = v.mend(raw)
		}
		if r.hasAdvanced = true; scanner.TooLarge() {
			a.Skipped(parsers.TooLarge)
		} else {
			a.add(raw, framing.Position{File: p.ID, Offset: scanner.Start()})
		}
		p.IsIgnored = a.decoder.Irrelevant()
	}
	p.Cursor = scanner.Cursor()
	defer v.endLines()
	switch err := scanner.Err(); {
	case p.IsIgnored:
	case errors.Is(err, errPaused) && p.IsCompressed:
		return bytes.Clone(scanner.Tail()), err
	case err != nil:
		return nil, err
	default:
		v.offerTail(p, scanner.Tail(), r.content.isCompressed)
	}
	p.IsRead = true
	return nil, nil
}

// offerTail reads a last line that has no line end, if nothing can be added to it.
func (v *visit) offerTail(p *part, tail []byte, isFinal bool) {
	a := v.active
	p.searched = p.Cursor.Offset + int64(len(tail))
	if len(tail) > 0 {
		line, isPlain := a.framer.Peek(tail)
		switch {
		case isPlain && a.decoder.Tail(line):
			p.Cursor.Offset = p.searched
			a.noteObject(line, framing.Position{})
		case isFinal && (!isPlain || tail[0] != '{'):
			a.add(tail, framing.Position{File: p.ID, Offset: p.Cursor.Offset})
			p.Cursor.Offset = p.searched
		case isFinal:
			a.Skipped(parsers.Damaged)
		}
	}
	a.offerFragments()
}

// mend joins a file's first line to the unfinished last line of the file before, if a rotation cut a record in two.
func (v *visit) mend(first []byte) []byte {
	if v.BeforePart == nil {
		return first
	}
	before := v.part(v.BeforePart.Part)
	if before == nil || before.Cursor.Offset == before.Seen.All.Length || json.Valid(first) {
		return first
	}
	whole := first
	v.reread(before, before.Cursor.Offset, before.Seen.All.Length, func(s *framing.Scanner) {
		if !s.Scan() {
			if joined := append(bytes.Clone(s.Tail()), first...); json.Valid(joined) {
				whole = joined
			}
		}
	})
	return whole
}
