package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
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

// envelope describes some stored facts. It is kept as a line of JSON, and the packed facts follow.
type envelope struct {
	pileName
	First, Last fact.Time `json:",omitzero"`
	Origins     []*fact.Origin
	// Runs gives the facts their origins, in order: an index into Origins and a count.
	Runs [][2]int `json:",omitzero"`
	// Rest is the correlator's session without its facts.
	Rest correlate.Session `json:",omitzero"`
}

// parcel is an envelope and its facts while they are being packed.
type parcel struct {
	envelope
	packer fact.Packer
	packed []byte
	count  int
}

func (p *parcel) reset() { *p = parcel{packed: p.packed[:0]} }

func (p *parcel) add(f *fact.Fact) {
	if n := len(p.Runs); n == 0 || *p.Origins[p.Runs[n-1][0]] != *f.Origin {
		p.Runs = append(p.Runs, [2]int{p.originIndex(f.Origin), 0})
	}
	p.Runs[len(p.Runs)-1][1]++
	p.First, p.Last = fact.Earlier(p.First, f.Earliest()), max(p.Last, f.Latest())
	p.packed = p.packer.Append(p.packed, f)
	p.count++
}

func (p *parcel) originIndex(origin *fact.Origin) int {
	i := slices.IndexFunc(p.Origins, func(known *fact.Origin) bool { return *known == *origin })
	if i < 0 {
		i, p.Origins = len(p.Origins), append(p.Origins, origin)
	}
	return i
}

func (p *parcel) appendTo(data []byte) ([]byte, error) {
	line, err := json.Marshal(&p.envelope)
	return slices.Concat(data, line, []byte{'\n'}, p.packed), err
}

var errMalformedParcel = errors.New("stored facts do not match their envelope")

// openParcel reads what appendTo wrote, and returns the facts still packed.
func openParcel(data []byte) (e envelope, packed []byte, err error) {
	line, packed, _ := bytes.Cut(data, []byte{'\n'})
	err = json.Unmarshal(line, &e)
	return e, packed, err
}

// originSet gives equal origins one address.
type originSet map[fact.Origin]*fact.Origin

// unpack appends the envelope's facts.
func (e *envelope) unpack(facts []fact.Fact, packed []byte, origins originSet) ([]fact.Fact, error) {
	all, err := fact.Unpack(facts, packed, nil)
	if err != nil {
		return facts, err
	}
	added := all[len(facts):]
	for _, run := range e.Runs {
		if run[0] >= len(e.Origins) || run[1] > len(added) {
			return facts, errMalformedParcel
		}
		origin := e.Origins[run[0]]
		if origins[*origin] == nil {
			origins[*origin] = origin
		}
		origin = origins[*origin]
		for i := range run[1] {
			added[i].Origin = origin
		}
		added = added[run[1]:]
	}
	if len(added) > 0 {
		return facts, errMalformedParcel
	}
	return all, nil
}

func (e *envelope) count() (n int) {
	for _, run := range e.Runs {
		n += run[1]
	}
	return n
}
