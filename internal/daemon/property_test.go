package daemon

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the randomised tests")
	rounds    = flag.Uint64("rounds", 1, "how many seeds each recording is replayed with")
)

func TestFollowingEqualsOneBackfill(t *testing.T) {
	for i, c := range corpus.Cases(t, "") {
		logs := recording(t, c)
		for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
			t.Run(fmt.Sprint(c.Name, "/seed", seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				p := &player{rig: newRig(t), random: random, skew: time.Duration(random.IntN(3)-1) * time.Hour, killEvery: 5 + random.IntN(60)}
				writes := schedule(logs, []fact.Millis{0, longestLag, longestLag}[random.IntN(3)], random)
				left := map[string]int{}
				for _, w := range writes {
					left[w.name]++
				}
				p.play(writes, func(w write) {
					if left[w.name]--; left[w.name] == 0 {
						p.putAway(w.name)
					}
				})
				p.finish()

				want := p.backfill()
				expectSameSet(t, describe(&p.sent), describe(want))
				live := 0
				for _, request := range want.Named(".llm_request") {
					live += oneIf(fact.TimeOf(request.End) > p.daemon.life.Created)
				}
				if got := p.counted("llmtail.requests"); got != int64(live) {
					t.Errorf("counted %d requests, want %d", got, live)
				}
				if len(want.Spans) == 0 {
					t.Error("the recording gives nothing")
				}
			})
		}
	}
}
