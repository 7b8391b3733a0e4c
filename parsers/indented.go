package parsers

import (
	"bytes"
	"strings"
)

const largeObjectBytes = 8 << 20

// indentedObject gathers a record that runs from an unindented "{" line to an unindented "}" line.
type indentedObject struct {
	isOpen, isTooLarge bool
	stream             Stream
	text               bytes.Buffer
}

func (o *indentedObject) open(stream Stream) {
	o.isOpen, o.isTooLarge, o.stream = true, false, stream
	o.text.Reset()
	o.text.WriteByte('{')
}

// continueIndented reports whether the line was part of an open indented object.
func (d *Decoder) continueIndented(line string) bool {
	o := &d.indented
	if !o.isOpen || o.stream != d.record.Stream {
		return false
	}
	if line != "" && line[0] != ' ' && line[0] != '\t' && line[0] != '}' {
		d.abandonIndented()
		return false
	}
	if o.isTooLarge = o.isTooLarge || o.text.Len()+len(line) > MaxRecordBytes; !o.isTooLarge {
		if o.text.Len() > largeObjectBytes {
			// Memory that is never written costs nothing, and each outgrown buffer does.
			o.text.Grow(MaxRecordBytes - o.text.Len())
		}
		o.text.WriteString(strings.TrimLeft(line, " \t"))
	}
	if line == "" || line[0] != '}' {
		return true
	}
	o.isOpen = false
	text, opensNext := strings.CutSuffix(Borrow(o.text.Bytes()), "{")
	if o.isTooLarge {
		d.sink.Skipped(TooLarge)
	} else {
		d.objects(text)
	}
	if opensNext {
		o.open(o.stream)
	}
	return true
}

func (d *Decoder) abandonIndented() {
	if d.indented.isOpen && d.current[d.indented.stream] != nil {
		d.sink.Skipped(Damaged)
	}
	d.indented.isOpen = false
}
