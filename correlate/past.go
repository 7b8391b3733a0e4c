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

type period struct{ from, to fact.Time }

// periodsToRecall lists, in order and apart, where the receipts that bear on the facts may end. One old
// fact must not make every call recall all that a busy session has given out since.
func (s *settling) periodsToRecall(session *Session) (periods []period) {
	for i := range session.Facts {
		f := &session.Facts[i]
		if f.Kind == fact.Presence || f.Kind == fact.Ended || f.Earliest() == 0 {
			continue
		}
		// A request that has left may have begun here and ended much later. Only a note needs it a second time, to stay in doubt.
		reach := SequelWait
		if i < session.Kept && (f.Kind == fact.Attempt || f.Kind == fact.Tool || f.Kind == fact.Prompt) {
			reach = SourceWait
		}
		periods = extend(periods, period{f.Beginning().Add(-s.widestWindow()), f.Latest().Add(max(reach, s.widestWindow()))})
	}
	slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.from, b.from) })
	joined := periods[:0]
	for _, p := range periods {
		joined = extend(joined, p)
	}
	return joined
}

// extend adds a period, joined to the last if they overlap.
func extend(periods []period, p period) []period {
	if n := len(periods); n > 0 && p.from <= periods[n-1].to && periods[n-1].from <= p.to {
		periods[n-1] = period{min(periods[n-1].from, p.from), max(periods[n-1].to, p.to)}
		return periods
	}
	return append(periods, p)
}

// recall loads the receipts around the facts, and drops the attempts that they cover.
func (s *settling) recall(session *Session, ledger Ledger) {
	var receipts []Receipt
	for _, p := range s.periodsToRecall(session) {
		receipts = append(receipts, ledger.Receipts(p.from, p.to)...)
	}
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
