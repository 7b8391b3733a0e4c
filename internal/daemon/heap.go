package daemon

import (
	"runtime/debug"
	"runtime/metrics"

	"llmtail/internal/garbage"
)

// trimBytes is the garbage that is worth a collection while there is nothing else to do.
const trimBytes = 4 << 20

// heap keeps an idle daemon small. Left alone, the runtime holds twice the live heap, and more after a backlog.
type heap struct {
	allocatedAtTrim uint64
	// busySteps counts the steps in a row that have left work undone.
	busySteps int
}

// pace lets a backlog, but not a mere burst, use more memory.
func (h *heap) pace(isBusy bool) {
	if h.busySteps++; !isBusy {
		h.busySteps = 0
	}
	garbage.Hurry(h.busySteps > 2)
}

func (h *heap) trim() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	if allocated := sample[0].Value.Uint64(); allocated-h.allocatedAtTrim > trimBytes {
		debug.FreeOSMemory()
		h.allocatedAtTrim = allocated
	}
}
