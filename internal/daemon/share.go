package daemon

import (
	"path"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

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
		if correlate.MayShare(p.first, p.last, first, last) {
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
