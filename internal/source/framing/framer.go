package framing

import (
	"bytes"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Position is where a raw line starts. The Framer only hands it back.
type Position struct {
	// File is the caller's name for one file of the log.
	File   uint64
	Offset int64
}

// Outcome is what a raw line gave.
type Outcome uint8

const (
	// Nothing is whole yet.
	Nothing Outcome = iota
	// Whole comes with a line.
	Whole
	// TooLarge is a line beyond parsers.MaxRecordBytes. It is reported once.
	TooLarge
)

// Framer removes container framing: CRI, Docker's json-file, and the stamps of
// `kubectl logs --timestamps`. The zero Framer is ready.
//
// Each raw line is recognised by itself, so the only state is the unfinished lines. To restore it,
// Add the raw lines again from the earliest Pending position, and ignore what they give.
type Framer struct {
	// OnLarge, if set, is called before the Framer takes more than a few megabytes. It may block.
	OnLarge func()

	clock      fact.Clock
	unfinished [2]fragments
	// lent holds the last line that had to be joined or unescaped.
	lent buffer
}

// fragments is the beginning of one stream's line.
type fragments struct {
	buf              buffer
	at               Position
	stamp            fact.Time
	isOpen, tooLarge bool
}

// frame is a raw line taken apart.
type frame struct {
	Bytes     []byte
	Stream    parsers.Stream
	Stamp     fact.Time
	kind      frameKind
	isPartial bool
}

func (fr *frame) line() parsers.Line {
	return parsers.Line{Text: parsers.Borrow(fr.Bytes), Stream: fr.Stream, Stamp: fr.Stamp}
}

type frameKind uint8

const (
	unframed frameKind = iota
	stamped
	cri
	// docker content is still escaped as in a JSON string.
	docker
)

// Add takes the next raw line. The line that it returns is lent until the next call.
func (f *Framer) Add(raw []byte, at Position) (parsers.Line, Outcome) {
	var fr frame
	f.parse(raw, &fr)
	if fr.kind == docker || fr.kind == cri && (fr.isPartial || f.unfinished[fr.Stream].isOpen) {
		return f.join(&fr, at)
	}
	if len(fr.Bytes) > parsers.MaxRecordBytes {
		return parsers.Line{}, TooLarge
	}
	return fr.line(), Whole
}

// Peek returns what Add would give for a raw line that may still grow, unless it is in a
// container runtime's frame, where only the line end proves it whole. It changes nothing.
func (f *Framer) Peek(raw []byte) (parsers.Line, bool) {
	var fr frame
	f.parse(raw, &fr)
	return fr.line(), fr.kind <= stamped && len(fr.Bytes) <= parsers.MaxRecordBytes
}

// Pending tells where a stream's unfinished line began, if it has one.
func (f *Framer) Pending(stream parsers.Stream) (Position, bool) {
	return f.unfinished[stream].at, f.unfinished[stream].isOpen
}

// Unfinished lends what Flush would give, and changes nothing.
func (f *Framer) Unfinished(stream parsers.Stream) (parsers.Line, bool) {
	line := &f.unfinished[stream]
	return parsers.Line{Text: parsers.Borrow(line.buf.bytes), Stream: stream, Stamp: line.stamp}, line.isOpen && !line.tooLarge
}

// Flush ends a stream's unfinished line, for when no more can come, and lends it until the next call.
func (f *Framer) Flush(stream parsers.Stream) (parsers.Line, bool) {
	line := f.unfinished[stream]
	f.unfinished[stream] = fragments{}
	f.lent.release()
	f.lent = line.buf
	return parsers.Line{Text: parsers.Borrow(line.buf.bytes), Stream: stream, Stamp: line.stamp}, line.isOpen && !line.tooLarge
}

// Rest gives back the memory of the last line, for a log that goes quiet. Unfinished lines stay.
func (f *Framer) Rest() { f.lent.release() }

func (f *Framer) join(fr *frame, at Position) (parsers.Line, Outcome) {
	line := &f.unfinished[fr.Stream]
	if !line.isOpen {
		line.at, line.stamp, line.isOpen = at, fr.Stamp, true
		line.buf, f.lent = f.lent, buffer{}
		line.buf.bytes = line.buf.bytes[:0]
	}
	outcome := Nothing
	if !line.tooLarge && !line.add(fr, f.OnLarge) {
		line.buf.release()
		line.tooLarge, outcome = true, TooLarge
	}
	if !fr.isPartial {
		if whole, ok := f.Flush(fr.Stream); ok {
			return whole, Whole
		}
	}
	return parsers.Line{}, outcome
}

// add returns false if the line has become too large.
func (l *fragments) add(fr *frame, onLarge func()) bool {
	size := len(l.buf.bytes) + len(fr.Bytes)
	if size > maxRawBytes+readBytes {
		return false
	}
	l.buf.reserve(size, onLarge)
	if fr.kind == docker {
		l.buf.bytes = appendUnescaped(l.buf.bytes, fr.Bytes)
		if !fr.isPartial {
			l.buf.bytes = bytes.TrimSuffix(l.buf.bytes, []byte("\r"))
		}
	} else {
		l.buf.bytes = append(l.buf.bytes, fr.Bytes...)
	}
	return len(l.buf.bytes) <= parsers.MaxRecordBytes
}

func (f *Framer) parse(raw []byte, fr *frame) {
	raw = bytes.TrimPrefix(raw, []byte("\uFEFF"))
	fr.Bytes = raw
	if len(raw) < len("2006-01-02T15:04:05Z") {
		return
	}
	if raw[0] == '{' {
		f.parseDocker(raw, fr)
		return
	}
	stamp, digits, rest := fact.CutTime(&f.clock, raw)
	if stamp == 0 || len(rest) == 0 || rest[0] != ' ' {
		return
	}
	if rest = rest[1:]; parseCRI(rest, fr) {
		fr.Stamp = stamp
	} else if isKubectlStamp(digits, rest) {
		fr.Bytes, fr.Stamp, fr.kind = rest, stamp, stamped
	}
}

// parseCRI reads what follows the time in "<time> <stream> <P|F>[:tag…] <content>".
func parseCRI(rest []byte, fr *frame) bool {
	const tag = len("stdout ")
	if len(rest) <= tag || rest[tag] != 'F' && rest[tag] != 'P' {
		return false
	}
	isStderr := string(rest[:tag]) == "stderr "
	if !isStderr && string(rest[:tag]) != "stdout " {
		return false
	}
	switch content := rest[tag+1:]; {
	case len(content) == 0:
		fr.Bytes = nil
	case content[0] == ' ':
		fr.Bytes = content[1:]
	case content[0] == ':':
		_, fr.Bytes, _ = bytes.Cut(content, []byte(" "))
	default:
		return false
	}
	if isStderr {
		fr.Stream = parsers.Stderr
	}
	fr.kind, fr.isPartial = cri, rest[tag] == 'P'
	return true
}

// isKubectlStamp tells kubectl's stamp from the time that opens a line of an agent's own text log,
// which has milliseconds or microseconds. kubectl writes nanoseconds, but older kubelets trim their
// zeros, and then only what follows can tell: a piece of JSON, or a second time.
func isKubectlStamp(fractionDigits int, rest []byte) bool {
	if fractionDigits > 6 || fact.HasTimeShape(rest) {
		return true
	}
	rest = bytes.TrimLeft(rest, " ")
	return len(rest) > 0 && (rest[0] == '{' || rest[0] == '}' || rest[0] == '"' || rest[0] == ']')
}
