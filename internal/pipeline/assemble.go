package pipeline

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// session is the blocks of one session, from all files.
type session struct {
	sessionKey
	blocks      []*block
	first, last fact.Time
}

func (s *session) add(b *block) {
	s.blocks, s.first, s.last = append(s.blocks, b), fact.Earlier(s.first, b.first), max(s.last, b.last)
}

// unpack appends the session's facts.
func (s *session) unpack(facts []fact.Fact) []fact.Fact {
	count := 0
	for _, b := range s.blocks {
		count += b.count
	}
	facts = slices.Grow(facts, count)
	for _, b := range s.blocks {
		facts = s.unpackBlock(facts, b)
	}
	return facts
}

func (s *session) unpackBlock(facts []fact.Fact, b *block) []fact.Fact {
	begin := len(facts)
	facts = b.unpack(facts)
	if b.session.id != s.id {
		for i := range facts[begin:] {
			correlate.Adopt(&facts[begin+i], s.id)
		}
	}
	return facts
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

// assemble sorts blocks into sessions. The order in which the files were read does not matter.
func assemble(blocks []*block, parents map[sessionKey]string) []*session {
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.origin.Path, b.origin.Path) })
	var sessions []*session
	var loose []*block
	index := map[sessionKey]*session{}
	for _, b := range blocks {
		if b.session.id == "" {
			loose = append(loose, b)
			continue
		}
		key := topmost(b.session, parents)
		if index[key] == nil {
			index[key] = &session{sessionKey: key}
			sessions = append(sessions, index[key])
		}
		index[key].add(b)
	}
	sessions = append(sessions, share(loose, sessions)...)
	// Of a session and its fork, which begin together, the one that ends first is taken for the original.
	slices.SortStableFunc(sessions, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last), cmp.Compare(a.id, b.id))
	})
	return sessions
}

func topmost(key sessionKey, parents map[sessionKey]string) sessionKey {
	// The bound ends a cycle, which only a damaged log can hold.
	for range len(parents) {
		parent := parents[key]
		if parent == "" {
			break
		}
		key.id = parent
	}
	return key
}

// neighbourhood is the files of one agent's sessions.
type neighbourhood struct {
	origins  []*fact.Origin
	sessions []*session
	// unowned holds what no session takes.
	unowned *session
}

// share hands out the facts of logs without session ids, and returns a session for what each agent has left over.
func share(loose []*block, sessions []*session) (unowned []*session) {
	byAgent := map[*parsers.Agent]*neighbourhood{}
	for _, b := range loose {
		if agent := b.session.agent; byAgent[agent] == nil {
			byAgent[agent] = &neighbourhood{unowned: &session{sessionKey: b.session}}
			unowned = append(unowned, byAgent[agent].unowned)
		}
	}
	for _, s := range sessions {
		if n := byAgent[s.agent]; n != nil {
			for _, b := range s.blocks {
				n.origins, n.sessions = append(n.origins, b.origin), append(n.sessions, s)
			}
		}
	}
	for _, b := range loose {
		byAgent[b.session.agent].share(b)
	}
	return unowned
}

func (n *neighbourhood) share(b *block) {
	var nearby []*session
	for _, i := range correlate.Nearest(b.origin, n.origins) {
		s := n.sessions[i]
		if s.first <= b.last.Add(fact.Minute) && b.first <= s.last.Add(correlate.OpenWait) && !slices.Contains(nearby, s) {
			nearby = append(nearby, s)
		}
	}
	if len(nearby) == 0 {
		n.unowned.add(b)
		return
	}
	unpacked, counts := make([]*correlate.Session, len(nearby)), make([]int, len(nearby))
	for i, s := range nearby {
		unpacked[i] = &correlate.Session{ID: s.id, Facts: s.unpack(nil)}
		counts[i] = len(unpacked[i].Facts)
	}
	_, rest := correlate.Share(&b.session.agent.Agent, b.unpack(nil), unpacked, correlate.Watermark{Final: true})
	for i, s := range nearby {
		s.addFacts(unpacked[i].Facts[counts[i]:])
	}
	n.unowned.addFacts(rest)
}
