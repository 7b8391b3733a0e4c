package follow

import (
	"bytes"
	"hash/crc32"
)

const (
	// headBytes and tailBytes are the least that is checked at each end of what was read.
	headBytes = 4 << 10
	tailBytes = 4 << 10
)

// sum is the checksum of a file's first Length bytes. It is gzip's, so a gzip trailer can vouch for it.
type sum struct {
	Length int64  `json:"n"`
	CRC    uint32 `json:"c"`
}

func (s sum) with(data []byte) sum {
	return sum{s.Length + int64(len(data)), crc32.Update(s.CRC, crc32.IEEETable, data)}
}

// fingerprint recognises the bytes seen so far. The stretch between any two of its sums can be
// checked by reading only that stretch.
type fingerprint struct {
	// FirstLine ends before the first line end, or with Head.
	FirstLine sum `json:"first"`
	Head      sum `json:"head"`
	// Tail is at least tailBytes before All, and NextTail takes its place as soon as it is too.
	Tail     sum `json:"tail,omitzero"`
	NextTail sum `json:"next,omitzero"`
	All      sum `json:"all"`
}

// absorb takes in whichever of the bytes at offset are new.
func (p *fingerprint) absorb(data []byte, offset int64) {
	data = data[min(p.All.Length-offset, int64(len(data))):]
	if p.All.Length < headBytes {
		head := data[:min(len(data), int(headBytes-p.All.Length))]
		if p.FirstLine == p.Head {
			line, _, _ := bytes.Cut(head, []byte("\n"))
			p.FirstLine = p.FirstLine.with(line)
		}
		p.Head = p.Head.with(head)
	}
	if early := len(data) - tailBytes; early >= 0 {
		p.NextTail = p.All.with(data[:early])
		p.All, data = p.NextTail, data[early:]
	}
	if p.All = p.All.with(data); p.All.Length-p.NextTail.Length >= tailBytes {
		p.Tail, p.NextTail = p.NextTail, p.All
	}
}

// skipTo passes over a hole, after which only the ends can be checked.
func (p *fingerprint) skipTo(offset int64) {
	p.All.Length = offset
	p.Tail, p.NextTail = p.All, p.All
}
