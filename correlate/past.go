package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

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
	receipts := ledger.Receipts(from.Add(-s.widestWindow()), to.Add(SequelWait))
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

// chains makes a chain of each request that has left, so that later evidence merges into it and adds no second request.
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
