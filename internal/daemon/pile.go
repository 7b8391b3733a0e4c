package daemon

import (
	"path"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// pileName says which facts are kept together: those of a session, those of one log without
// session ids, or those in one folder that no session has taken.
type pileName struct {
	Agent   string
	Session string `json:",omitzero"`
	Log     string `json:",omitzero"`
	Folder  string `json:",omitzero"`
}

// key is a hash, because a log can hold an id of any length.
func (n pileName) key() fact.Key { return fact.KeyOf(n.Agent, n.Session, n.Log, n.Folder) }

// storeKey is its key in the table of piles and in that of links, and opens the keys of its inbox.
func (n pileName) storeKey() []byte { return numberKey(uint64(n.key())) }

// pile is the little that stays in memory of a pile that is in use. Its facts are in the store.
type pile struct {
	pileName
	// places has one origin for each folder that gave facts.
	places []*fact.Origin
	// first and last bound its facts on the logs' clock.
	first, last fact.Time
	// touched is when it last got facts, and due when to look at it again, on llmtail's clock.
	touched, due fact.Time
	// warm is what the store holds of a busy pile, to spare decoding it at every step.
	warm *correlate.Session
	// isStored says that it has been read back, so it is more than one pass over an old log.
	isStored bool
	// hasNews says that the inbox holds facts for it.
	hasNews bool
	// isChild marks a session whose facts belong to an ancestor.
	isChild bool
	// isOverfull and isCrowdedOut end its waits, which would otherwise let an endless log exhaust memory.
	isOverfull, isCrowdedOut bool
}

// cover widens the pile to what an envelope tells.
func (p *pile) cover(e *envelope) {
	p.first, p.last = fact.Earlier(p.first, e.First), max(p.last, e.Last)
	for _, origin := range e.Origins {
		folder := path.Dir(origin.Path)
		if !slices.ContainsFunc(p.places, func(place *fact.Origin) bool { return path.Dir(place.Path) == folder }) {
			p.places = append(p.places, origin)
		}
	}
}
