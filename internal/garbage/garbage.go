// Package garbage sets how much garbage the runtime lets gather between collections.
//
// Its own rule, as much again as is live, collects all the time while llmtail holds little,
// and doubles the memory when it holds a long backfill's facts or a 64 MB record.
package garbage

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	slackBytes = 8 << 20
	// The runtime's smallest heap grows with the percentage, which is why there is a most.
	leastPercent, mostPercent = 25, 200
	// hurryFactor multiplies slackBytes and mostPercent.
	hurryFactor = 4
)

var isHurried atomic.Bool

// Hurry trades memory for speed, from the next collection on and until it is called with false.
func Hurry(is bool) { isHurried.Store(is) }

// Steady allows about slackBytes of garbage, or a quarter of what is live if that is more. GOGC overrides it.
func Steady() {
	if os.Getenv("GOGC") == "" {
		adjust(struct{}{})
	}
}

func adjust(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	factor := uint64(1)
	if isHurried.Load() {
		factor = hurryFactor
	}
	debug.SetGCPercent(int(min(max(factor*100*slackBytes/max(live[0].Value.Uint64(), 1), leastPercent), factor*mostPercent)))
	// The next collection frees this, which calls again.
	runtime.AddCleanup(new(*byte), adjust, struct{}{})
}
