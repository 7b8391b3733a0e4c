package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// maxNeighbours bounds the search for a chain's partners, which begin about when it does.
const maxNeighbours = 512

// merge gathers the chains that tell of one request into drafts, in the order of their beginnings.
func (s *settling) merge(chains []*chain) []*draft {
	slices.SortStableFunc(chains, func(a, b *chain) int { return cmp.Compare(a.from, b.from) })
	store := resize(&s.scratch.drafts, len(chains))
	for i, c := range chains {
		store[i].chains, c.draft = chains[i:i+1:i+1], &store[i]
	}
	for _, p := range s.pairs(chains) {
		if a, b := p.a.draft, p.b.draft; a != b && canMerge(a, b, p.isProven()) {
			for _, c := range b.chains {
				c.draft = a
			}
			a.chains, b.chains = append(a.chains, b.chains...), nil
		}
	}
	drafts := make([]*draft, 0, len(store))
	for i := range store {
		if d := &store[i]; d.chains != nil {
			s.outline(d)
			drafts = append(drafts, d)
		}
	}
	slices.SortStableFunc(drafts, func(a, b *draft) int { return cmp.Compare(a.from, b.from) })
	return drafts
}

type pair struct {
	a, b *chain
	// cost is lower for a better match, and negative where a response id proves it.
	cost fact.Millis
}

func (p pair) isProven() bool { return p.cost < 0 }

// pairs lists the chains that could be one request, best matches first.
func (s *settling) pairs(chains []*chain) []pair {
	if !slices.ContainsFunc(chains, func(c *chain) bool { return c.source != chains[0].source }) {
		return nil
	}
	var pairs []pair
	for i, a := range chains {
		for _, b := range chains[i+1 : min(len(chains), i+maxNeighbours)] {
			if b.from > a.until.Add(s.agent.JoinWindow) {
				break
			}
			if a.sharesSource(b) {
				continue
			}
			if cost, isMatch := s.match(a, b); isMatch {
				pairs = append(pairs, pair{a, b, cost})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(a.cost, b.cost) })
	return pairs
}

// sharesSource reports whether one source tells of both, which makes them two requests.
func (c *chain) sharesSource(other *chain) bool {
	switch {
	case c.receipt != nil:
		return other.receipt != nil || c.receipt.hasSource(other.source.Name)
	case other.receipt != nil:
		return other.sharesSource(c)
	default:
		return c.source.Name == other.source.Name
	}
}

// canMerge checks every chain of one draft against every chain of the other, since a match holds only for its own pair.
func canMerge(a, b *draft, isProven bool) bool {
	for _, x := range a.chains {
		for _, y := range b.chains {
			if x.sharesSource(y) || !isProven && (!x.mayBe(y.caller) || x.contradicts(y)) {
				return false
			}
		}
	}
	return true
}

func (c *chain) sharesResponse(other *chain) bool {
	for _, x := range c.attempts {
		if x.ResponseID != "" && slices.ContainsFunc(other.attempts, func(y *fact.Fact) bool { return y.ResponseID == x.ResponseID }) {
			return true
		}
	}
	return false
}

// contradicts holds for two answers that cannot be the same one.
func (c *chain) contradicts(other *chain) bool {
	x, y := c.last(), other.last()
	countsDiffer := differ(x.Tokens.Input, y.Tokens.Input) && !c.mayGoOnLike(other) && !other.mayGoOnLike(c)
	return x.Outcome == fact.Success && y.Outcome == fact.Success &&
		(differ(x.ResponseID, y.ResponseID) || countsDiffer)
}

// mayGoOnLike reports whether the chain's answer awaits a revision while another chain has come further.
// Its tokens may then be those of an attempt that was rejected.
func (c *chain) mayGoOnLike(other *chain) bool {
	return c.last().Hold != 0 && c.to < other.to && (c.isBlind() || other.isBlind())
}

// match judges two chains, of which b does not begin first.
func (s *settling) match(a, b *chain) (cost fact.Millis, isMatch bool) {
	window := s.agent.JoinWindow
	for _, times := range [...][2]fact.Time{{a.first().Start, b.first().Start}, {a.last().End, b.last().End}} {
		if distance, isKnown := apart(times[0], times[1]); isKnown {
			cost += min(distance, 2*window)
		} else {
			cost += window
		}
	}
	if a.sharesResponse(b) && b.from <= a.to.Add(window) {
		// The cost so far is at most four windows, so this is negative.
		return cost - 4*window - 1, true
	}
	if !a.mayBe(b.caller) || a.contradicts(b) {
		return 0, false
	}
	if input := a.last().Tokens.Input; !input.Known || input != b.last().Tokens.Input {
		cost += window
	}
	if differ(a.last().Model, b.last().Model) {
		cost += 2 * window
	}
	// An open chain that begins with a finished one is more likely its lagging account than that of a later request.
	if a.isFinished() != b.isFinished() && !isWithin(a.from, b.from, window) {
		cost += 2 * window
	}
	if !a.isFinished() || !b.isFinished() {
		// Of several requests that an open one could be, the nearest is.
		cost += fact.Millis(b.from-a.from) / 16
	}
	return cost, s.coincide(a, b)
}

// coincide reports whether the times of two chains allow one request. b does not begin first.
func (s *settling) coincide(a, b *chain) bool {
	window := s.agent.JoinWindow
	overlap, shorter := min(a.to, b.to)-b.from, min(a.to-a.from, b.to-b.from)
	startsAgree, endsAgree := isWithin(a.first().Start, b.first().Start, window), isWithin(a.last().End, b.last().End, window)
	lacksStart := a.first().Start == 0 || b.first().Start == 0
	switch {
	case overlap > 0 && 2*overlap >= shorter:
		// Neighbours touch, and may overlap a little.
		return true
	case !a.isFinished():
		return b.from < a.until && (startsAgree || lacksStart)
	case !b.isFinished():
		return b.from < a.to && (startsAgree || lacksStart)
	case b.from == b.to && !endsRequest(a.last()) && b.last().Outcome == fact.Failure:
		// A bare end concludes a failure that waits for its sequel.
		return b.to <= a.until.Add(window) && (endsAgree || b.to > a.to)
	case lacksStart && !endsRequest(a.last()) && b.failsNear(a.last().End, s.agent.NoteWindow):
		// One source has seen the sequel of a failure, and the other not yet.
		return true
	default:
		isInstant := shorter == 0
		return endsAgree && (isInstant || startsAgree && overlap > 0 && 4*overlap >= shorter)
	}
}
