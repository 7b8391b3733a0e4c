package daemon

import (
	"runtime/debug"
	"runtime/metrics"

	"llmtail/internal/garbage"
)

// trimBytes is the garbage that is worth a collection while there is nothing else to do.
const trimBytes = 4 << 20

// hurryBytes, read without a rest, is more than a start or a burst.
const hurryBytes = 32 << 20

// heap keeps an idle daemon small. Left alone, the runtime holds on to the memory of a backlog.
type heap struct {
	allocatedAtTrim uint64
	readAtIdle      int64
}

// pace lets sustained work use more memory, until the daemon is next idle. read counts all the bytes so far.
func (h *heap) pace(read int64, isIdle bool) {
	if isIdle {
		h.readAtIdle = read
		h.trim()
	}
	garbage.Hurry(read-h.readAtIdle >= hurryBytes)
}

func (h *heap) trim() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	if allocated := sample[0].Value.Uint64(); allocated-h.allocatedAtTrim > trimBytes {
		debug.FreeOSMemory()
		h.allocatedAtTrim = allocated
	}
}
