package pipeline

import (
	"runtime"
	"slices"
	"sync"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// batchFacts is enough work to be worth a goroutine.
const batchFacts = 1 << 10

// ahead settles short sessions on other cores before their turn, as if none were a fork.
type ahead struct {
	// waiting is in the order in which next gives them.
	waiting []*session
	batches []*batch
	// facts counts those of all batches, which bounds their memory.
	facts int
}

type batch struct {
	sessions []*session
	facts    int
	settled  []correlate.Settlement
	done     sync.WaitGroup
}

func newAhead(sessions []*session) *ahead {
	return &ahead{waiting: slices.DeleteFunc(slices.Clone(sessions), (*session).isLong)}
}

// next gives the next short session's settlement.
func (a *ahead) next() *correlate.Settlement {
	for len(a.waiting) > 0 && len(a.batches) <= runtime.GOMAXPROCS(0) && a.facts < windowFacts {
		a.start()
	}
	b := a.batches[0]
	b.done.Wait()
	settled := &b.settled[0]
	if b.settled = b.settled[1:]; len(b.settled) == 0 {
		a.batches, a.facts = slices.Delete(a.batches, 0, 1), a.facts-b.facts
	}
	return settled
}

func (a *ahead) start() {
	b, size := &batch{}, 0
	for ; size < len(a.waiting) && b.facts < batchFacts; size++ {
		b.facts += a.waiting[size].count
	}
	b.sessions, a.waiting = a.waiting[:size], a.waiting[size:]
	a.batches, a.facts = append(a.batches, b), a.facts+b.facts
	b.done.Go(func() {
		b.settled = make([]correlate.Settlement, size)
		for i, s := range b.sessions {
			b.settled[i] = s.settle(nil)
		}
	})
}

var factBuffers = sync.Pool{New: func() any { return new([]fact.Fact) }}

// settle correlates a short session whole.
func (s *session) settle(claims claims) correlate.Settlement {
	buffer := factBuffers.Get().(*[]fact.Fact)
	defer factBuffers.Put(buffer)
	facts := slices.Grow((*buffer)[:0], s.count)
	for _, b := range s.blocks {
		facts = s.unpack(facts, b)
	}
	*buffer = facts
	return correlate.Settle(&s.agent.Agent, correlate.Session{ID: s.id, Facts: facts}, correlate.Watermark{Final: true}, claims)
}
