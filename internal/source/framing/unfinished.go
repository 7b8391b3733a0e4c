package framing

import "llmtail/parsers"

// Unfinished lends what Flush would give, and changes nothing.
func (f *Framer) Unfinished(stream parsers.Stream) (parsers.Line, bool) {
	line := &f.unfinished[stream]
	return parsers.Line{Bytes: line.buf.bytes, Stream: stream, Stamp: line.stamp}, line.isOpen && !line.tooLarge
}
