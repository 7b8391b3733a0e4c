package pipeline

import (
	"cmp"
	"path"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// neighbourhood is the files of one agent's sessions, and its logs without session ids.
type neighbourhood struct {
	files correlate.Files[*session]
	// logs gathers the blocks without a session id that have the same sessions nearby.
	logs  map[fact.Origin]*session
	order []*session
	// unowned holds what no session takes.
	unowned *session
}

// share hands out the facts of logs without session ids, and returns a session for what each agent has left over.
func share(loose []*block, sessions []*session) (unowned []*session) {
	byAgent := map[*parsers.Agent]*neighbourhood{}
	for _, b := range loose {
		if agent := b.session.agent; byAgent[agent] == nil {
			byAgent[agent] = newNeighbourhood(agent, sessions)
			unowned = append(unowned, byAgent[agent].unowned)
		}
		byAgent[b.session.agent].addLoose(b)
	}
	for _, n := range byAgent {
		for _, log := range n.order {
			n.shareOut(log)
		}
	}
	return unowned
}

func newNeighbourhood(agent *parsers.Agent, sessions []*session) *neighbourhood {
	n := &neighbourhood{logs: map[fact.Origin]*session{}, unowned: &session{sessionKey: sessionKey{agent: agent}}}
	for _, s := range sessions {
		if s.agent != agent {
			continue
		}
		for i, b := range s.blocks {
			if i == 0 || b.origin != s.blocks[i-1].origin {
				n.files.Add(b.origin, s)
			}
		}
	}
	return n
}

func (n *neighbourhood) addLoose(b *block) {
	place := *b.origin
	if len(n.files.Within(b.origin)) == 0 {
		place.Path = path.Dir(place.Path)
	}
	if n.logs[place] == nil {
		n.logs[place] = &session{sessionKey: b.session}
		n.order = append(n.order, n.logs[place])
	}
	n.logs[place].add(b)
}

func (n *neighbourhood) shareOut(log *session) {
	nearby := slices.DeleteFunc(n.files.Nearest(log.blocks[0].origin), func(s *session) bool { return !correlate.MayShare(s.first, s.last, log.first, log.last) })
	if len(nearby) == 0 {
		for _, b := range log.blocks {
			n.unowned.add(b)
		}
		return
	}
	var facts []fact.Fact
	for w, end := log.windows(), fact.Time(0); end != forever; {
		facts, end = w.next(facts[:0])
		slices.SortStableFunc(facts, func(a, b fact.Fact) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.At, b.At)) })
		// An hour at a time, so that few sessions are unpacked at once.
		for rest := facts; len(rest) > 0; {
			size := slices.IndexFunc(rest, func(f fact.Fact) bool { return f.Source != rest[0].Source || f.At > rest[0].At.Add(fact.Hour) })
			if size < 0 {
				size = len(rest)
			}
			n.offer(rest[:size], nearby)
			rest = rest[size:]
		}
	}
}

// offer gives facts of one source to the sessions that they speak for.
func (n *neighbourhood) offer(facts []fact.Fact, nearby []*session) {
	var from, to fact.Time
	for i := range facts {
		from, to = fact.Earlier(from, facts[i].Beginning()), max(to, facts[i].Latest())
	}
	var takers []*session
	var unpacked []*correlate.Session
	var counts []int
	for _, s := range nearby {
		if correlate.MayShare(s.first, s.last, from, to) {
			known := s.around(from, to)
			takers, unpacked, counts = append(takers, s), append(unpacked, &correlate.Session{ID: s.id, Facts: known}), append(counts, len(known))
		}
	}
	_, rest := correlate.Share(&n.unowned.agent.Agent, facts, unpacked, correlate.Watermark{Final: true})
	for i, s := range takers {
		s.addFacts(unpacked[i].Facts[counts[i]:])
	}
	n.unowned.addFacts(rest)
}
