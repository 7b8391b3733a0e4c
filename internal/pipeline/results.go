package pipeline

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

const forever = fact.Time(math.MaxInt64)

// Results yields each result with a horizon, before which nothing in a later result ends.
type Results = iter.Seq2[*correlate.Result, fact.Time]

// Sessions correlates the sessions in the order of their starts. It can be called again. A result holds whole
// prompts: all of a session's, unless it is very long.
func (l *Logs) Sessions(filter Filter) Results {
	return func(yield func(*correlate.Result, fact.Time) bool) {
		sessions := slices.DeleteFunc(slices.Clone(l.sessions), filter.rulesOut)
		p := &pass{logs: l, waiting: sessions, ahead: newAhead(sessions), claims: claims{}}
		for p.horizon() != forever {
			result := p.step()
			if filter.Apply(result); !yield(result, p.horizon()) {
				return
			}
		}
	}
}

// pass is one run over the sessions. Long ones take turns, so that the horizon keeps moving.
type pass struct {
	logs    *Logs
	waiting []*session
	ahead   *ahead
	// replays are ordered by horizon.
	replays []*replay
	claims  claims
	facts   []fact.Fact
}

func (p *pass) horizon() fact.Time {
	horizon := forever
	if len(p.waiting) > 0 {
		horizon = p.waiting[0].first
	}
	if len(p.replays) > 0 {
		horizon = min(horizon, p.replays[0].horizon)
	}
	return horizon
}

func (p *pass) step() *correlate.Result {
	if len(p.waiting) > 0 && p.waiting[0].first == p.horizon() {
		s := p.waiting[0]
		if p.waiting = p.waiting[1:]; !s.isLong() {
			return p.takeShort(s)
		}
		p.replays = slices.Insert(p.replays, 0, newReplay(s, p.claims))
	}
	result, isCrowded := p.replays[0].step(&p.facts)
	p.logs.Crowded = p.logs.Crowded || isCrowded
	p.replays = slices.DeleteFunc(p.replays, func(r *replay) bool { return r.horizon == forever })
	slices.SortStableFunc(p.replays, func(a, b *replay) int { return cmp.Compare(a.horizon, b.horizon) })
	return result
}

func (p *pass) takeShort(s *session) *correlate.Result {
	settled := p.ahead.next()
	if slices.ContainsFunc(settled.Claims, p.claims.Claimed) {
		*settled = s.settle(p.claims)
	}
	p.claims.addClaims(settled.Claims)
	return &settled.Result
}

// claims is the ledger for whole sessions, which need no receipts.
type claims map[fact.Key]struct{}

func (claims) Receipts(_, _ fact.Time) []correlate.Receipt { return nil }

func (c claims) Claimed(claim correlate.Claim) bool {
	_, isClaimed := c[claim.Response.With(int64(claim.End))]
	return isClaimed
}

func (c claims) addClaims(made []correlate.Claim) {
	for _, claim := range made {
		c[claim.Response.With(int64(claim.End))] = struct{}{}
	}
}

// Requests yields the requests of all sessions by end time, unless the logs are Crowded.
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
			if l.Crowded && len(waiting) > MaxOpenFacts/2 {
				horizon, backlog = forever, 0
			}
			if len(waiting) > 2*backlog {
				if !release(horizon) {
					return
				}
				backlog = len(waiting)
			}
		}
		release(forever)
	}
}
