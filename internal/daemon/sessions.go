package daemon

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// sessions routes facts to their sessions and has the correlator settle them.
type sessions struct {
	*piles
	agents []*parsers.Agent
	// floor is the time before which nothing is exported, and so nothing need be remembered.
	floor fact.Time
	// filled lists the owners who have filled a step, latest last. They settle after the others.
	filled []owner
	// turns numbers the piles in the order of their latest turns since the daemon last caught up, so that a backlog starves none.
	turns    map[*pile]int
	lastTurn int
}

// receive takes a fact that was just read.
func (s *sessions) receive(agent *parsers.Agent, f *fact.Fact) {
	name := pileName{Agent: agent.Name, Session: f.Session}
	if f.Session == "" {
		name.Log = f.Origin.Path
	}
	if f.Kind == fact.Child {
		s.link(name, f.Name)
		return
	}
	seen := *f
	seen.Seen = s.now
	s.add(name, &seen)
}

func (s *sessions) agent(name string) *fact.Agent {
	for _, agent := range s.agents {
		if agent.Name == name {
			return &agent.Agent
		}
	}
	// Its format has left the configuration, but what was read of it still counts.
	return &fact.Agent{Name: name}
}

// settle works through the piles that have news or are due, except those with a place that must wait.
// It stops early when give returns false, and reports whether work is left.
func (s *sessions) settle(mustWait func(*fact.Origin) bool, give func(*correlate.Result) bool) (hasMore bool) {
	s.flush()
	ready := func(selects func(*pile) bool) (list []*pile) {
		for _, p := range s.inUse {
			if selects(p) && (p.isCrowdedOut || !slices.ContainsFunc(p.places, mustWait)) {
				list = append(list, p)
			}
		}
		// As in a backfill, of a session and its fork the one that ends first is taken for the original.
		slices.SortFunc(list, func(a, b *pile) int {
			return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Log, b.Log))
		})
		return list
	}
	// Sub-agents and logs without session ids come first, since they add to the sessions' inboxes.
	for _, p := range ready(func(p *pile) bool { return p.isChild && s.needsWork(p) }) {
		s.adopt(p)
	}
	if logs := ready(func(p *pile) bool { return p.Log != "" }); len(logs) > 0 {
		s.share(logs)
	}
	due := ready(func(p *pile) bool { return p.Log == "" && s.needsWork(p) })
	slices.SortStableFunc(due, func(a, b *pile) int {
		return cmp.Or(slices.Index(s.filled, a.owner())-slices.Index(s.filled, b.owner()), s.turns[a]-s.turns[b])
	})
	for _, p := range due {
		if s.turns == nil || len(s.turns) > s.maxInUse {
			s.turns = map[*pile]int{}
		}
		s.lastTurn++
		s.turns[p] = s.lastTurn
		// A huge inbox takes several rounds.
		for again := true; again; again = p.hasNews {
			if !give(s.settleOne(p)) {
				s.filled = append(slices.DeleteFunc(s.filled, func(o owner) bool { return o == p.owner() }), p.owner())
				return true
			}
		}
	}
	s.filled = nil
	return false
}

func (s *sessions) settleOne(p *pile) *correlate.Result {
	session, mark := s.take(p)
	book := ledger{s.store, p.key()}
	settled := correlate.Settle(s.agent(p.Agent), session, mark, book)
	s.isSound(book.enter(&settled, s.floor.Add(-correlate.OpenWait)))
	s.keep(p, settled.Rest, settled.Due)
	return &settled.Result
}
