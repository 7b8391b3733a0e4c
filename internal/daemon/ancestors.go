package daemon

import (
	"llmtail/correlate"
	"llmtail/parsers/fact"
)

func (s *sessions) link(child pileName, parent string) {
	if child.Session == "" || parent == "" || parent == child.Session {
		return
	}
	s.store.Put(linkTable, child.storeKey(), append(numberKey(uint64(s.now)), parent...))
	// Whatever it holds already must move too.
	p := s.use(child)
	p.isChild, p.due = true, s.now
	if s.store.Get(pileTable, child.storeKey()) != nil {
		s.keep(p, s.read(p, nil, nil), s.now)
	}
}

// topmost is a session's furthest ancestor. The links on the way count as touched.
func (s *sessions) topmost(name pileName) pileName {
	for range correlate.MaxAncestors {
		key := name.storeKey()
		link := s.store.Get(linkTable, key)
		if link == nil {
			return name
		}
		name.Session = string(link[numberBytes:])
		if fact.Time(numberAt(link, 0)).Add(fact.Hour) < s.now {
			s.store.Put(linkTable, key, append(numberKey(uint64(s.now)), name.Session...))
		}
	}
	return name
}

// adopt moves a sub-agent's facts to its topmost ancestor.
func (s *sessions) adopt(child *pile) {
	ancestor := s.topmost(child.pileName)
	if s.use(ancestor).isChild {
		// It is part of a cycle, so it stands on its own.
		child.isChild = false
		return
	}
	for again := true; again; again = child.hasNews {
		session, _ := s.take(child)
		for i := range session.Facts {
			correlate.Adopt(&session.Facts[i], ancestor.Session)
			s.add(ancestor, &session.Facts[i])
		}
		s.flush()
		s.drop(child)
	}
}
