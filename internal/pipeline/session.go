package pipeline

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// session is the blocks of one session, from all files. Each file's blocks are together and in order.
type session struct {
	sessionKey
	blocks      []*block
	count       int
	first, last fact.Time
}

func (s *session) add(b *block) {
	s.blocks, s.count = append(s.blocks, b), s.count+b.count
	s.first, s.last = fact.Earlier(s.first, b.first), max(s.last, b.last)
}

// addFacts packs facts that come from another log.
func (s *session) addFacts(facts []fact.Fact) {
	if len(facts) == 0 {
		return
	}
	p := newPacker(facts[0].Origin)
	for i := range facts {
		p.add(s.agent, &facts[i])
	}
	blocks, _ := p.finish()
	for _, b := range blocks {
		s.add(b)
	}
}

// unpack appends the facts of one of the session's blocks.
func (s *session) unpack(facts []fact.Fact, b *block) []fact.Fact {
	begin := len(facts)
	facts = b.unpack(facts)
	if b.session.id != s.id {
		for i := range facts[begin:] {
			correlate.Adopt(&facts[begin+i], s.id)
		}
	}
	return facts
}

// around unpacks the blocks that touch a period, and their neighbours in each file, which may hold the rest of a request.
func (s *session) around(from, to fact.Time) (facts []fact.Fact) {
	for i, b := range s.blocks {
		first, last := b.first.Add(-fact.Minute), b.last.Add(correlate.OpenWait)
		if i > 0 && s.blocks[i-1].origin == b.origin {
			first = min(first, s.blocks[i-1].first)
		}
		if i+1 < len(s.blocks) && s.blocks[i+1].origin == b.origin {
			last = max(b.last, s.blocks[i+1].last)
		}
		if first <= to && from <= last {
			facts = s.unpack(facts, b)
		}
	}
	return facts
}

// windowFacts is about how many facts are unpacked at once. A longer session is read a window at a time.
const windowFacts = 8 << 10

// MaxOpenFacts bounds the facts of a session that overlap or wait for each other. Beyond it, they settle as they stand.
const MaxOpenFacts = 102_000

func (s *session) isLong() bool { return s.count > windowFacts }

// windows unpacks a session in the order of time.
type windows struct {
	session *session
	// blocks are still packed, and ordered by their first moment.
	blocks []*block
	// ahead has been unpacked, but begins after the windows so far.
	ahead []fact.Fact
}

func (s *session) windows() *windows {
	byFirst := func(a, b *block) int { return cmp.Compare(a.first, b.first) }
	return &windows{session: s, blocks: slices.SortedStableFunc(slices.Values(s.blocks), byFirst)}
}

// next appends every fact that begins before end. It is the last window if end is forever.
// A window that reaches MaxOpenFacts has all that was unpacked.
func (w *windows) next(facts []fact.Fact) (_ []fact.Fact, end fact.Time) {
	begin := len(facts)
	facts = append(facts, w.ahead...)
	// A window grows with what is carried into it, so that carrying stays in proportion.
	for goal := min(len(facts)+max(windowFacts, len(facts)), MaxOpenFacts); len(w.blocks) > 0 && len(facts) < goal; w.blocks = w.blocks[1:] {
		facts = w.session.unpack(facts, w.blocks[0])
	}
	if w.ahead = w.ahead[:0]; len(w.blocks) == 0 {
		return facts, forever
	}
	if len(facts) >= MaxOpenFacts {
		w.ahead = nil
		return facts, w.blocks[0].first
	}
	end, due := w.blocks[0].first, facts[:begin]
	for i := range facts[begin:] {
		if f := &facts[begin+i]; f.Beginning() < end {
			due = append(due, *f)
		} else {
			w.ahead = append(w.ahead, *f)
		}
	}
	return due, end
}
