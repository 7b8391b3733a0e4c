package pipeline

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// lookahead is how far the facts of a window reach beyond its clock, so that no source seems to lag.
const lookahead = fact.Minute

// maxHeld bounds the work of open prompts. A prompt with more leaves in parts.
const maxHeld = 32 << 10

// replay correlates a long session a window at a time, as a follower would on the log's own clock.
type replay struct {
	claims
	windows  *windows
	rest     correlate.Session
	receipts []packedReceipt
	// held is the work of the prompts that are still open, and closed names those that have left.
	held   correlate.Result
	closed map[correlate.TraceID]bool
	// horizon is the earliest that anything still to come can end.
	horizon fact.Time
}

type packedReceipt struct {
	end  fact.Time
	data []byte
}

func newReplay(s *session, claims claims) *replay {
	return &replay{
		claims: claims, windows: s.windows(), rest: correlate.Session{ID: s.id},
		closed: map[correlate.TraceID]bool{}, horizon: s.first,
	}
}

// step settles the next window, and returns the prompts that it completes. buffer is for reuse.
// isCrowded says that the window reached MaxOpenFacts, and so settled as it stood.
func (r *replay) step(buffer *[]fact.Fact) (_ *correlate.Result, isCrowded bool) {
	facts, end := r.windows.next(append((*buffer)[:0], r.rest.Facts...))
	for i := range facts {
		facts[i].Seen = facts[i].Latest()
	}
	*buffer, r.rest.Facts = facts, facts
	mark := correlate.Watermark{Now: end.Add(-lookahead)}
	isCrowded = end != forever && len(facts) >= MaxOpenFacts
	if end == forever || isCrowded {
		mark = correlate.Watermark{Final: true}
	}
	settled := correlate.Settle(&r.windows.session.agent.Agent, r.rest, mark, r)
	r.addClaims(settled.Claims)
	r.rest, r.horizon = settled.Rest, end
	r.remember(settled.Receipts, end.Add(-correlate.ReplayHorizon))
	for i := range r.rest.Facts {
		r.horizon = min(r.horizon, r.rest.Facts[i].Beginning())
	}
	return r.release(&settled.Result, mark.Final || len(r.held.Requests)+len(r.held.Retries)+len(r.held.Tools) > maxHeld), isCrowded
}

// release swaps the work of open prompts in a result for what was held of those that have now closed.
func (r *replay) release(result *correlate.Result, holdsNothing bool) *correlate.Result {
	result.Prompts = slices.DeleteFunc(result.Prompts, func(g correlate.Group) bool { return r.closed[g.Trace] })
	for _, g := range result.Prompts {
		r.closed[g.Trace] = true
	}
	holds := func(place *correlate.Place, end fact.Time) bool {
		if holdsNothing || r.closed[place.Trace] || place.Trace == (correlate.TraceID{}) {
			return false
		}
		r.horizon = min(r.horizon, end)
		return true
	}
	hold(&r.held.Requests, &result.Requests, func(x *correlate.Request) bool { return holds(&x.Place, x.End()) })
	hold(&r.held.Retries, &result.Retries, func(x *correlate.Retry) bool { return holds(&x.Place, x.At) })
	hold(&r.held.Tools, &result.Tools, func(x *correlate.Tool) bool { return holds(&x.Place, x.End) })
	hold(&r.held.Subagents, &result.Subagents, func(x *correlate.Group) bool { return holds(&x.Place, x.End) })
	result.SortRequests()
	return result
}

// hold divides the items of both lists between them.
func hold[T any](held, released *[]T, holds func(*T) bool) {
	stay, leave := (*held)[:0], make([]T, 0, len(*released))
	for _, list := range [...][]T{*held, *released} {
		for i := range list {
			if holds(&list[i]) {
				stay = append(stay, list[i])
			} else {
				leave = append(leave, list[i])
			}
		}
	}
	*held, *released = stay, leave
}

// remember keeps receipts in the order of their ends, back to a time.
func (r *replay) remember(receipts []correlate.Receipt, since fact.Time) {
	if len(receipts) == 0 {
		return
	}
	earliest := forever
	for i := range receipts {
		earliest = min(earliest, receipts[i].End)
	}
	r.receipts = r.receipts[r.firstSince(since):]
	sorted := r.firstSince(earliest)
	for i := range receipts {
		data, err := receipts[i].MarshalBinary()
		must(err)
		r.receipts = append(r.receipts, packedReceipt{receipts[i].End, slices.Clone(data)})
	}
	slices.SortStableFunc(r.receipts[sorted:], func(a, b packedReceipt) int { return cmp.Compare(a.end, b.end) })
}

func (r *replay) firstSince(t fact.Time) int {
	i, _ := slices.BinarySearchFunc(r.receipts, t, func(p packedReceipt, t fact.Time) int { return cmp.Compare(p.end, t) })
	return i
}

func (r *replay) Receipts(from, to fact.Time) []correlate.Receipt {
	packed := r.receipts[r.firstSince(from):r.firstSince(to+1)]
	receipts := make([]correlate.Receipt, len(packed))
	for i, p := range packed {
		must(receipts[i].UnmarshalBinary(p.data))
	}
	return receipts
}
