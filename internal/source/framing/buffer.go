package framing

import (
	"llmtail/internal/source/spare"
	"llmtail/parsers"
)

const (
	// readBytes is how much is read at a time: few system calls, and still within the CPU's cache.
	readBytes = 256 << 10
	// maxRawBytes leaves room for a frame around the largest record.
	maxRawBytes = parsers.MaxRecordBytes + 4<<10
	// LargeBytes is the size beyond which a buffer is announced before it is taken.
	LargeBytes = 4 << 20
)

// bufferSizes grow steeply, so that the buffers outgrown on the way add little to the last one.
var bufferSizes = [...]int{readBytes, 1 << 20, LargeBytes, 16 << 20, maxRawBytes + readBytes}

var bufferPools [len(bufferSizes)]spare.Pool[[]byte]

// buffer is pooled memory. The zero buffer is empty.
type buffer struct {
	bytes  []byte
	pooled *[]byte
	class  int
}

// reserve makes room for size bytes in all, which the last of bufferSizes must cover.
func (b *buffer) reserve(size int, onLarge func()) {
	if size <= cap(b.bytes) {
		return
	}
	class := 0
	for bufferSizes[class] < size {
		class++
	}
	if bufferSizes[class] > LargeBytes && onLarge != nil {
		onLarge()
	}
	pooled := bufferPools[class].Get()
	if pooled == nil {
		pooled = new(make([]byte, 0, bufferSizes[class]))
	}
	kept := append(*pooled, b.bytes...)
	b.release()
	*b = buffer{kept, pooled, class}
}

func (b *buffer) release() {
	if b.pooled != nil {
		bufferPools[b.class].Put(b.pooled)
		*b = buffer{}
	}
}
