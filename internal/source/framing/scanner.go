// Package framing turns the bytes of a log into its lines. A Scanner cuts one file into raw lines
// and knows their offsets. A Framer takes the raw lines of one log, across its rotations, removes
// any container framing and joins the fragments.
package framing

import (
	"bytes"
	"errors"
	"io"
)

// Cursor is where a Scanner goes on in a file. The zero Cursor is the file's start.
type Cursor struct {
	Offset int64
	// InLargeLine says that Offset is inside a line that has been reported as too large.
	InLargeLine bool `json:",omitzero"`
}

// Scanner reads raw lines without copying them.
//
// A run of NULs ends a line too, so that a whole record survives after a hole of any size.
// That line keeps one NUL, which lets the decoder count the hole.
type Scanner struct {
	// OnLarge, if set, is called before the Scanner takes more than a few megabytes. It may block.
	OnLarge func()

	src io.Reader
	err error
	buf buffer
	// base is the file offset of the buffer's first byte.
	base int64
	// The bytes from next are unread. They hold no line end before searched, and no NUL before nul.
	next, searched, nul int

	line                []byte
	start               int64
	tooLarge            bool
	inLargeLine, inHole bool
}

// NewScanner reads src, which must be positioned at the cursor. Close gives its buffer back.
func NewScanner(src io.Reader, at Cursor) *Scanner {
	return &Scanner{src: src, base: at.Offset, inLargeLine: at.InLargeLine}
}

// Scan moves to the next line that has a line end, or that is too large. It returns false at the
// end of the source or on an error.
func (s *Scanner) Scan() bool {
	s.tooLarge = false
	for {
		data := s.buf.bytes
		switch i := bytes.IndexByte(data[s.searched:s.nul], '\n'); {
		case i >= 0:
			s.inHole = false
			if end := s.searched + i; s.take(end, end+1) {
				return true
			}
		case s.nul < len(data):
			if s.takeHole() {
				return true
			}
		case !s.inLargeLine && len(data)-s.next > maxRawBytes:
			s.take(s.next, len(data))
			s.tooLarge, s.inLargeLine = true, true
			return true
		case !s.fill():
			return false
		}
	}
}

// Bytes lends the line, without its LF or CRLF, until the next Scan. It is empty if TooLarge.
func (s *Scanner) Bytes() []byte { return s.line }

// TooLarge reports that the line is beyond the limit. The rest of it will be skipped.
func (s *Scanner) TooLarge() bool { return s.tooLarge }

// Start is the offset of the line's first byte.
func (s *Scanner) Start() int64 { return s.start }

// Cursor is the position after the line. Once Scan has returned false, it is the start of Tail.
func (s *Scanner) Cursor() Cursor { return Cursor{s.base + int64(s.next), s.inLargeLine} }

// Tail lends the last bytes, which have no line end, once Scan has returned false.
func (s *Scanner) Tail() []byte { return s.buf.bytes[s.next:] }

// KeepTail returns Tail for the caller to keep. Only Close may follow.
func (s *Scanner) KeepTail() []byte {
	tail := s.Tail()
	if len(tail) <= LargeBytes {
		return bytes.Clone(tail)
	}
	s.buf = buffer{} // A copy would double the memory.
	return tail
}

// Err returns the error that ended the source early.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Close ends the loan of Bytes and Tail.
func (s *Scanner) Close() { s.buf.release() }

// take ends the line at end and goes on at next. It returns false for the rest of a large line.
func (s *Scanner) take(end, next int) bool {
	if end > s.next && s.buf.bytes[end-1] == '\r' {
		end--
	}
	s.line, s.start = s.buf.bytes[s.next:end], s.base+int64(s.next)
	s.next, s.searched = next, next
	wasLarge := s.inLargeLine
	s.inLargeLine = false
	return !wasLarge
}

// takeHole ends the line at a run of NULs. It returns false if the run only continues a hole.
func (s *Scanner) takeHole() bool {
	continues := s.inHole && s.nul == s.next
	isLine := s.take(s.nul+1, s.nul+leadingNULs(s.buf.bytes[s.nul:]))
	s.inHole = true
	s.findNUL()
	return isLine && !continues
}

func (s *Scanner) findNUL() {
	s.nul = len(s.buf.bytes)
	if i := bytes.IndexByte(s.buf.bytes[s.searched:], 0); i >= 0 {
		s.nul = s.searched + i
	}
}

// fill moves the unfinished line to the buffer's start and reads more behind it.
func (s *Scanner) fill() bool {
	data := s.buf.bytes
	if s.inLargeLine {
		s.next = len(data)
	}
	if s.next > 0 {
		data = data[:copy(data, data[s.next:])]
		s.buf.bytes, s.base, s.next = data, s.base+int64(s.next), 0
	}
	s.searched, s.nul = len(data), len(data)
	if s.err != nil {
		return false
	}
	s.buf.reserve(len(data)+1, s.OnLarge)
	data = s.buf.bytes
	var n int
	n, s.err = s.src.Read(data[len(data):min(cap(data), len(data)+readBytes)])
	s.buf.bytes = data[:len(data)+n]
	s.findNUL()
	return true
}

func leadingNULs(data []byte) int {
	var zeros [256]byte
	rest := data
	for bytes.HasPrefix(rest, zeros[:]) {
		rest = rest[len(zeros):]
	}
	return len(data) - len(bytes.TrimLeft(rest, "\x00"))
}
