package garbage_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"llmtail/internal/garbage"
)

func awaitPercent(t *testing.T, want uint64) {
	t.Helper()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 1000 {
		runtime.GC()
		if metrics.Read(percent); percent[0].Value.Uint64() == want {
			return
		}
	}
	t.Fatalf("the percentage stays %d, want %d", percent[0].Value.Uint64(), want)
}

func TestThePercentageFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	garbage.Steady()
	large := make([]byte, 64<<20)
	awaitPercent(t, 25)
	runtime.KeepAlive(large)
	awaitPercent(t, 200)
}
