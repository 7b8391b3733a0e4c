package correlate

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"llmtail/parsers/fact"
)

type receiptKind uint8

// The values are stored in llmtail's state.
const (
	requestReceipt receiptKind = iota
	retryReceipt
	toolReceipt
)

// Receipt recognises further evidence about something that has left. It is stored through its
// MarshalBinary, under its session, End and ID.
type Receipt struct {
	ID  ID
	End fact.Time

	kind receiptKind
	// request is a retry's request, if it had one.
	request ID
	// summary is a request's caller, span, outcome, model, response id and input tokens;
	// a tool's source, call id and span; or the source of a warning that left on its own.
	summary fact.Fact
	// sources has the hash of each source that told of a request, and facts the identity of each of their facts.
	sources, facts []fact.Key
}

// MarshalBinary encodes the receipt.
func (r Receipt) MarshalBinary() ([]byte, error) {
	data := append(make([]byte, 0, 160), byte(r.kind))
	for _, list := range [...][]fact.Key{{fact.Key(r.ID), fact.Key(r.End), fact.Key(r.request)}, r.sources, r.facts} {
		data = binary.AppendUvarint(data, uint64(len(list)))
		for _, key := range list {
			data = binary.BigEndian.AppendUint64(data, uint64(key))
		}
	}
	if r.summary.Kind == 0 {
		return data, nil
	}
	return new(fact.Packer).Append(data, &r.summary), nil
}

var errMalformedReceipt = errors.New("malformed receipt")

// UnmarshalBinary decodes what MarshalBinary wrote.
func (r *Receipt) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return errMalformedReceipt
	}
	kind, data := receiptKind(data[0]), data[1:]
	var lists [3][]fact.Key
	for i := range lists {
		count, size := binary.Uvarint(data)
		if size <= 0 || count > uint64(len(data)-size)/8 {
			return errMalformedReceipt
		}
		for data = data[size:]; count > 0; count, data = count-1, data[8:] {
			lists[i] = append(lists[i], fact.Key(binary.BigEndian.Uint64(data)))
		}
	}
	head := lists[0]
	summary, err := fact.Unpack(nil, data, nil)
	if err != nil || len(head) != 3 {
		return errMalformedReceipt
	}
	*r = Receipt{ID: ID(head[0]), End: fact.Time(head[1]), kind: kind, request: ID(head[2]), sources: lists[1], facts: lists[2]}
	if len(summary) > 0 {
		r.summary = summary[0]
	}
	return nil
}

func (r *Receipt) hasSource(name string) bool { return slices.Contains(r.sources, fact.KeyOf(name)) }

func receiptFor(d *draft) Receipt {
	r := Receipt{ID: d.ID, End: d.End(), summary: fact.Fact{
		Kind: fact.Attempt, At: d.End(), Role: d.role, Thread: d.thread, Start: d.Start(), End: d.End(),
		Outcome: d.outcome, Verdict: fact.Final, Flags: d.Flags & fact.Blind,
		Model: d.Model, ResponseID: d.ResponseID, Tokens: fact.Tokens{Input: d.Tokens.Input},
	}}
	if d.Start() == 0 {
		r.summary.NotBefore = d.from
	}
	for _, c := range d.chains {
		r.sources = append(r.sources, fact.KeyOf(c.source.Name))
		for _, f := range c.attempts {
			r.facts = append(r.facts, identity(f))
		}
	}
	return r
}

// past is the receipts that bear on the facts at hand.
type past struct {
	requests []*Receipt
	// retried has the retries that have left, by request, and strays those with none, by time.
	retried map[ID][]*Receipt
	strays  []stray
	tools   map[fact.Key][]*fact.Fact
	left    map[ID]bool
}

// stray is a warning that has left without a request.
type stray struct {
	at     fact.Time
	source string
}

func (s stray) compare(t fact.Time) int { return cmp.Compare(s.at, t) }

func (p *past) addStray(at fact.Time, source string) {
	i, _ := slices.BinarySearchFunc(p.strays, at+1, stray.compare)
	p.strays = slices.Insert(p.strays, i, stray{at, source})
}

// recall loads the receipts around the facts, and drops the attempts that they cover.
func (s *settling) recall(ledger Ledger) {
	var from, to fact.Time
	for _, f := range s.all {
		if f.Kind != fact.Presence && f.Kind != fact.Ended {
			from, to = fact.Earlier(from, f.Beginning()), max(to, f.Latest())
		}
	}
	if from == 0 {
		return
	}
	receipts := ledger.Receipts(from.Add(-max(s.agent.JoinWindow, s.agent.NoteWindow)), to.Add(SequelWait))
	if len(receipts) == 0 {
		return
	}
	s.past = past{retried: map[ID][]*Receipt{}, tools: map[fact.Key][]*fact.Fact{}, left: make(map[ID]bool, len(receipts))}
	covered := make(map[fact.Key]bool, len(receipts))
	for i := range receipts {
		r := &receipts[i]
		s.past.left[r.ID] = true
		switch r.kind {
		case requestReceipt:
			s.past.requests = append(s.past.requests, r)
			for _, key := range r.facts {
				covered[key] = true
			}
		case toolReceipt:
			s.past.tools[r.summary.Key] = append(s.past.tools[r.summary.Key], &r.summary)
		case retryReceipt:
			if r.request == 0 {
				s.past.addStray(r.End, r.summary.Source)
			} else {
				s.past.retried[r.request] = append(s.past.retried[r.request], r)
			}
		}
	}
	count := len(s.attempts)
	s.attempts = slices.DeleteFunc(s.attempts, func(f *fact.Fact) bool { return covered[identity(f)] })
	s.out.Late += count - len(s.attempts)
}

// pastSource outranks every real one, so that a receipt leads its draft.
var pastSource = &fact.Source{TimingRank: -1 << 20}

func (p *past) chains() []*chain {
	chains := make([]*chain, len(p.requests))
	for i, r := range p.requests {
		f := &r.summary
		chains[i] = &chain{
			source: pastSource, caller: callerOf(f), attempts: []*fact.Fact{f}, receipt: r, isClosed: true,
			from: f.Beginning(), to: f.End, until: f.End,
		}
	}
	return chains
}

// hasRetry reports whether a request that has left was retried at about this time.
func (p *past) hasRetry(d *draft, at fact.Time, window fact.Millis) bool {
	return d.receipt != nil && slices.ContainsFunc(p.retried[d.receipt.ID], func(r *Receipt) bool { return isWithin(r.End, at, window) })
}
