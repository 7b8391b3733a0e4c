package source

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"runtime"
	"slices"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
)

const (
	// twinBytes is how much of two files of the same age must agree for them to be twins.
	twinBytes = 1 << 10
	// linesPerCharge is how many lines are paid for at once.
	linesPerCharge = 4096
)

// logReader feeds the members of one family, oldest first, to one Log, which it opens for the first.
type logReader struct {
	worker
	log    Log
	framer framing.Framer
	err    error
	// isNamed says that the user gave one of the members by name.
	isNamed bool
	// isDeclined says that the Log wants no more.
	isDeclined bool
	// indentedBytes is the length of the latest run of indented lines.
	indentedBytes int
	hadLongIndent bool

	// last is nil before the first member.
	last *memberEnd
}

// memberEnd is where a member's lines ended. A twin may go on from there.
type memberEnd struct {
	rotation   Rotation
	head, tail []byte
	at         framing.Cursor
	isCut      bool
}

func (w worker) newLogReader() *logReader {
	l := &logReader{worker: w}
	l.framer.OnLarge = w.lease.take
	return l
}

func (l *logReader) read(m member, c content) {
	if l.log == nil {
		l.log = l.open(OriginVia(m.path, m.link), l.isNamed)
	}
	head, _ := c.text.Peek(framing.HeadBytes)
	if l.isDeclined || !m.named && !HasLogName(m.rotation.Live) && framing.IsBinary(head) {
		return
	}
	head = slices.Clone(head[:min(len(head), twinBytes)])
	lines := l.resume(m, head, c.text)
	if lines == nil {
		return
	}
	defer lines.Close()
	lines.OnLarge = l.lease.take
	if err := l.scan(lines, c.allowed); err != nil {
		l.fail(m, err)
	}
	l.last = &memberEnd{rotation: m.rotation, head: head, at: lines.Cursor(), isCut: lines.Err() != nil}
	if !l.isDeclined {
		l.last.tail = lines.KeepTail()
	}
}

// resume returns a scanner for what is new in a member, or nil if nothing is. A twin of the last
// member gives only what it has beyond it. Names alone make no twins: `gzip x.log` frees the name for a new log.
func (l *logReader) resume(m member, head []byte, text *bufio.Reader) *framing.Scanner {
	isTwin := l.last != nil && m.rotation.SameAge(l.last.rotation) && (bytes.HasPrefix(head, l.last.head) || bytes.HasPrefix(l.last.head, head))
	if !isTwin {
		l.endMember()
		return framing.NewScanner(text, framing.Cursor{})
	}
	at, tail := l.last.at, l.last.tail
	if _, err := io.CopyN(io.Discard, text, at.Offset+int64(len(tail))); err != nil {
		if !errors.Is(err, io.EOF) {
			l.fail(m, err)
		}
		return nil
	}
	return framing.NewScanner(io.MultiReader(bytes.NewReader(tail), text), at)
}

// fail keeps an error for the Log.
func (l *logReader) fail(m member, err error) { l.err = errors.Join(l.err, failure(m.path, err)) }

func (l *logReader) scan(lines *framing.Scanner, allowed *allowance) error {
	for count := 1; !l.isDeclined && lines.Scan(); count++ {
		if lines.TooLarge() {
			l.log.TooLarge()
		} else {
			l.add(lines.Bytes())
		}
		if count%linesPerCharge == 0 {
			if err := allowed.spend(linesPerCharge * lineCost); err != nil {
				l.isDeclined = true
				return err
			}
		}
	}
	return lines.Err()
}

func (l *logReader) add(raw []byte) {
	switch line, outcome := l.framer.Add(raw, framing.Position{}); outcome {
	case framing.Whole:
		// The scanner has ended the line at any NUL, but a container's frames may hide more.
		line.IsPlain = line.Stamp == 0
		l.noteIndented(line.Text)
		l.isDeclined = !l.log.Line(line)
	case framing.TooLarge:
		l.log.TooLarge()
	case framing.Nothing:
	}
}

// noteIndented takes the lease for a long run of indented lines, which the Log gathers into one record.
func (l *logReader) noteIndented(line string) {
	if len(line) > 0 && line[0] != ' ' && line[0] != '\t' {
		l.indentedBytes = 0
	} else if l.indentedBytes += len(line); l.indentedBytes > framing.LargeBytes {
		l.lease.take()
		l.hadLongIndent = true
	}
}

// endMember takes the last member's tail as a line. Where damage cut it, only JSON can show that it is whole.
func (l *logReader) endMember() {
	if l.last == nil {
		return
	}
	tail := bytes.TrimSuffix(l.last.tail, []byte("\r"))
	if l.last.at.Offset == 0 {
		// Only a file without any LF can have lines that end in CR. Elsewhere a CR is part of its line.
		for line, rest, found := bytes.Cut(tail, []byte("\r")); found && !l.isDeclined; line, rest, found = bytes.Cut(rest, []byte("\r")) {
			l.add(line)
			tail = rest
		}
	}
	if !l.isDeclined && len(tail) > 0 && (!l.last.isCut || bytes.HasSuffix(tail, []byte("}"))) {
		l.add(tail)
	}
	l.last = nil
}

// finish ends the lines, and returns the Log to be closed or discarded, if one was opened.
func (l *logReader) finish() (Log, error) {
	l.endMember()
	for _, stream := range parsers.Streams {
		if line, ok := l.framer.Flush(stream); ok && !l.isDeclined {
			l.isDeclined = !l.log.Line(line)
		}
	}
	l.framer.Rest()
	if finisher, ok := l.log.(Finisher); ok {
		finisher.Finish()
	}
	if l.hadLongIndent {
		runtime.GC() // The Log's copy of the record must be gone before another worker gets the lease.
	}
	return l.log, l.err
}

func (l *logReader) close() {
	if log, err := l.finish(); log != nil {
		log.Close(err)
	}
}

// HasLogName reports whether a file is worth reading however much garbage it opens with.
func HasLogName(live string) bool {
	return slices.Contains([]string{".jsonl", ".log", ".txt"}, path.Ext(live))
}
