package correlate

import (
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
