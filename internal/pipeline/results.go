package pipeline

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Sessions correlates each session whole, in the order of their starts. It can be called again.
// With each result comes a horizon: no later result holds anything that ends before it.
func (l *Logs) Sessions(filter Filter) iter.Seq2[*correlate.Result, fact.Time] {
	return func(yield func(*correlate.Result, fact.Time) bool) {
		var facts []fact.Fact
		claims := claims{}
		for i, s := range l.sessions {
			if filter.rulesOut(s) {
				continue
			}
			facts = s.unpack(facts[:0])
			settled := correlate.Settle(&s.agent.Agent, correlate.Session{ID: s.id, Facts: facts}, correlate.Watermark{Final: true}, claims)
			for _, claim := range settled.Claims {
				claims[claim.Response.With(int64(claim.End))] = struct{}{}
			}
			horizon := fact.Time(math.MaxInt64)
			if i+1 < len(l.sessions) {
				horizon = l.sessions[i+1].first
			}
			if filter.Apply(&settled.Result); !yield(&settled.Result, horizon) {
				return
			}
		}
	}
}

// claims is the ledger of one pass over whole sessions, which needs no receipts.
type claims map[fact.Key]struct{}

func (claims) Receipts(_, _ fact.Time) []correlate.Receipt { return nil }

func (c claims) Claimed(claim correlate.Claim) bool {
	_, isClaimed := c[claim.Response.With(int64(claim.End))]
	return isClaimed
}

// Requests yields the requests of all sessions by end time.
func (l *Logs) Requests(filter Filter) iter.Seq[*correlate.Request] {
	return func(yield func(*correlate.Request) bool) {
		var waiting []*correlate.Request
		release := func(horizon fact.Time) bool {
			slices.SortFunc(waiting, func(a, b *correlate.Request) int {
				return cmp.Or(cmp.Compare(a.End(), b.End()), cmp.Compare(a.ID, b.ID))
			})
			n := 0
			for ; n < len(waiting) && waiting[n].End() < horizon; n++ {
				if !yield(waiting[n]) {
					return false
				}
			}
			waiting = slices.Delete(waiting, 0, n)
			return true
		}
		// Sorting only when the backlog has doubled keeps the work in proportion, however many sessions overlap.
		backlog := 0
		for result, horizon := range l.Sessions(filter) {
			for i := range result.Requests {
				waiting = append(waiting, &result.Requests[i])
			}
			if len(waiting) > 2*backlog {
				if !release(horizon) {
					return
				}
				backlog = len(waiting)
			}
		}
		release(math.MaxInt64)
	}
}
