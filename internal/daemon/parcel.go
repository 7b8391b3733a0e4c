package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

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

func (e *envelope) count() (n int) {
	for _, run := range e.Runs {
		n += run[1]
	}
	return n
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
