package source

import (
	"bufio"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// heldMember is a member of an archive that waits in memory, compressed, for its older siblings.
type heldMember struct {
	member
	blocks [][]byte
	// bytes is the memory that it takes.
	bytes int
	// err is what ended its content.
	err error
}

// heldOverhead is about what a member takes beside its content.
const heldOverhead = 512

// hold copies text into memory for as long as fits, which is told of the memory taken, returns true.
// If it stops early, err stays nil and the rest is still in text.
func hold(m member, text io.Reader, fits func(bytes int) bool) *heldMember {
	plain, packed := newChunk(), newChunk()
	defer chunks.Put(plain)
	defer chunks.Put(packed)
	h := &heldMember{member: m, bytes: heldOverhead + len(m.path)}
	for fits(h.bytes) && h.err == nil {
		var data []byte
		data, h.err = plain.fill(text)
		block := slices.Clone(s2.Encode(packed.space[:], data))
		h.blocks, h.bytes = append(h.blocks, block), h.bytes+cap(block)
	}
	return h
}

// readInto gives the member to a log. rest is what was not held, if anything.
func (h *heldMember) readInto(log *logReader, rest io.Reader, allowed *allowance) {
	r := &heldReader{blocks: h.blocks, err: h.err, rest: rest, chunk: newChunk()}
	defer chunks.Put(r.chunk)
	h.blocks = nil
	_ = withHead(r, func(text *bufio.Reader) error {
		log.read(h.member, content{text, allowed})
		return nil
	})
}

type heldReader struct {
	blocks [][]byte
	err    error
	rest   io.Reader
	chunk  *chunk
	data   []byte
}

func (r *heldReader) Read(p []byte) (n int, err error) {
	for len(r.data) == 0 {
		if len(r.blocks) == 0 && r.err != nil {
			return 0, r.err
		} else if len(r.blocks) == 0 {
			return r.rest.Read(p)
		}
		if r.data, err = s2.Decode(r.chunk.space[:], r.blocks[0]); err != nil {
			return 0, errors.Join(ErrDamaged, err)
		}
		r.blocks[0], r.blocks = nil, r.blocks[1:]
	}
	n = copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}
