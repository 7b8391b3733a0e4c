package daemon

import (
	"cmp"
	"path"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// maxAncestors ends a cycle of sub-agents, which only a damaged log can hold.
const maxAncestors = 64

// sessions routes facts to their sessions and has the correlator settle them.
type sessions struct {
	*piles
	agents []*parsers.Agent
	// floor is the time before which nothing is exported, and so nothing need be remembered.
	floor fact.Time
	// filled lists the owners who have filled a step, latest last. They settle after the others.
	filled []owner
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

func (s *sessions) link(child pileName, parent string) {
	if child.Session == "" || parent == "" || parent == child.Session {
		return
	}
	s.store.Put(linkTable, numberKey(uint64(child.key())), append(numberKey(uint64(s.now)), parent...))
	// Whatever it holds already must move too.
	p := s.use(child)
	p.isChild, p.due = true, s.now
	if s.store.Get(pileTable, numberKey(uint64(child.key()))) != nil {
		s.keep(p, s.read(p, nil), s.now)
	}
}

// topmost is a session's furthest ancestor. The links on the way count as touched.
func (s *sessions) topmost(name pileName) pileName {
	for range maxAncestors {
		key := numberKey(uint64(name.key()))
		link := s.store.Get(linkTable, key)
		if link == nil {
			return name
		}
		name.Session = string(link[8:])
		if fact.Time(numberAt(link, 0)).Add(fact.Hour) < s.now {
			s.store.Put(linkTable, key, append(numberKey(uint64(s.now)), name.Session...))
		}
	}
	return name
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
	for _, p := range ready(func(p *pile) bool { return p.isChild && s.needsWork(p) }) {
		s.adopt(p)
	}
	if logs := ready(func(p *pile) bool { return p.Log != "" }); len(logs) > 0 {
		s.share(logs)
	}
	due := ready(func(p *pile) bool { return p.Log == "" && s.needsWork(p) })
	slices.SortStableFunc(due, func(a, b *pile) int { return slices.Index(s.filled, a.owner()) - slices.Index(s.filled, b.owner()) })
	for _, p := range due {
		for isFirst := true; isFirst || p.hasNews; isFirst = false {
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

// adopt moves a sub-agent's facts to its topmost ancestor.
func (s *sessions) adopt(child *pile) {
	ancestor := s.topmost(child.pileName)
	if s.use(ancestor).isChild {
		// It is part of a cycle, so it stands on its own.
		child.isChild = false
		return
	}
	for isFirst := true; isFirst || child.hasNews; isFirst = false {
		session, _ := s.take(child)
		for i := range session.Facts {
			correlate.Adopt(&session.Facts[i], ancestor.Session)
			s.add(ancestor, &session.Facts[i])
		}
		s.flush()
		s.drop(child)
	}
}

// share hands out the facts of logs without session ids, whenever they or a nearby session have news.
func (s *sessions) share(logs []*pile) {
	byAgent := map[string]*correlate.Files[*pile]{}
	for _, log := range logs {
		byAgent[log.Agent] = &correlate.Files[*pile]{}
	}
	for _, p := range s.inUse {
		if n := byAgent[p.Agent]; n != nil && p.Session != "" {
			for _, place := range p.places {
				n.Add(place, p)
			}
		}
	}
	for _, log := range logs {
		near := byAgent[log.Agent].Nearest(log.places[0])
		for again := s.needsWork(log) || slices.ContainsFunc(near, func(p *pile) bool { return p.hasNews }); again; again = log.hasNews {
			s.shareOne(log, near)
		}
	}
}

func (s *sessions) shareOne(log *pile, near []*pile) {
	loose, mark := s.take(log)
	var first, last fact.Time
	for i := range loose.Facts {
		first, last = fact.Earlier(first, loose.Facts[i].Earliest()), max(last, loose.Facts[i].Latest())
	}
	var nearby []*correlate.Session
	var counts []int
	for _, p := range near {
		if p.first <= last.Add(fact.Minute) && first <= p.last.Add(correlate.OpenWait) {
			session := s.peek(p, first.Add(-correlate.OpenWait), last.Add(correlate.OpenWait))
			nearby, counts = append(nearby, &session), append(counts, len(session.Facts))
		}
	}
	waiting, unowned := correlate.Share(s.agent(log.Agent), loose.Facts, nearby, mark)
	for i, session := range nearby {
		s.addAll(pileName{Agent: log.Agent, Session: session.ID}, session.Facts[counts[i]:])
	}
	s.addAll(pileName{Agent: log.Agent, Folder: path.Dir(log.Log)}, unowned)
	if len(waiting) == 0 {
		s.drop(log)
		return
	}
	var due fact.Time
	for i := range waiting {
		// Each of Share's waits is a multiple of SourceWait.
		waited := max(fact.Millis(s.now-waiting[i].Seen), 0)
		due = fact.Earlier(due, s.now.Add(correlate.SourceWait-waited%correlate.SourceWait))
	}
	s.keep(log, correlate.Session{Facts: waiting}, due)
}

func (s *sessions) addAll(name pileName, facts []fact.Fact) {
	for i := range facts {
		s.add(name, &facts[i])
	}
	s.flush()
}
