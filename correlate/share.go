package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// MaxAncestors ends a cycle of sub-agents, which only a damaged log can hold.
const MaxAncestors = 64

// Adopt moves a fact of a session that turned out to be a sub-agent onto a thread of its topmost ancestor.
func Adopt(f *fact.Fact, ancestor string) {
	f.Thread, f.Session, f.Role = cmp.Or(f.Thread, f.Session), ancestor, fact.Subagent
	if f.Kind == fact.Prompt {
		// No person prompts a sub-agent, but its earlier failures are final all the same.
		f.Kind, f.Prompt = fact.Ended, ""
	}
}

// startUp is how long before a session's first record its process may have begun to write.
const startUp = 10 * fact.Second

// neighbour is a session that a log without session ids may speak for.
type neighbour struct {
	session     *Session
	settling    *settling
	spans       *spanIndex
	first, last fact.Time
}

// MayShare reports whether Share could give a session that wrote from first to last any fact of the period from..to.
func MayShare(first, last, from, to fact.Time) bool {
	return first <= to.Add(fact.Minute) && from <= last.Add(OpenWait)
}

// Share hands the facts of a log without session ids to the nearby sessions that they speak for, by
// appending to their Facts. It returns those that must wait for a later call, and those that belong to the session "".
func Share(agent *fact.Agent, loose []fact.Fact, nearby []*Session, mark Watermark) (waiting, unowned []fact.Fact) {
	neighbours := make([]*neighbour, len(nearby))
	for i, session := range nearby {
		neighbours[i] = newNeighbour(agent, session, loose)
	}
	for _, f := range loose {
		waits := func(wait fact.Millis) bool { return !mark.Final && mark.Now < f.Seen.Add(wait) }
		if f.Kind == fact.Presence {
			for _, n := range neighbours {
				if f.End >= n.first.Add(-startUp) && f.Start <= n.last.Add(SourceWait) {
					n.give(f)
				}
			}
			// A session that is just starting may not have shown itself yet.
			if waits(startUp + SourceWait) {
				waiting = append(waiting, f)
			}
			continue
		}
		takers, how := takersOf(&f, neighbours)
		switch {
		case how == noFit && waits(SourceWait):
			waiting = append(waiting, f)
		case len(takers) == 1:
			takers[0].give(f)
		default:
			if how < fitsEvent || f.Kind == fact.Attempt {
				unowned = append(unowned, f)
			}
			f.Flags |= fact.Contested
			for _, n := range takers {
				if f.Kind != fact.Attempt && how != noFit {
					n.give(f)
				}
			}
		}
	}
	return waiting, unowned
}

func newNeighbour(agent *fact.Agent, session *Session, loose []fact.Fact) *neighbour {
	n := &neighbour{session: session, settling: newSettling(agent, session, Watermark{Final: true})}
	for _, h := range n.settling.memory.Heard {
		// The shared log must not vouch for itself.
		if len(loose) == 0 || h.Source != loose[0].Source {
			n.first, n.last = fact.Earlier(n.first, h.First), max(n.last, h.Last)
		}
	}
	return n
}

func (n *neighbour) give(f fact.Fact) {
	f.Session = n.session.ID
	n.session.Facts = append(n.session.Facts, f)
}

// takersOf lists the sessions whose requests fit a fact best or, failing that, those that were active at the time.
func takersOf(f *fact.Fact, neighbours []*neighbour) (takers []*neighbour, best fit) {
	var active []*neighbour
	for _, n := range neighbours {
		if f.Latest() < n.first.Add(-startUp) || f.Earliest() > n.last.Add(OpenWait) {
			continue
		}
		if n.first <= f.Latest() && f.Earliest() <= n.last {
			active = append(active, n)
		}
		if how := n.fit(f); how > best {
			best, takers = how, append(takers[:0], n)
		} else if how == best && how != noFit {
			takers = append(takers, n)
		}
	}
	if best == noFit {
		return active, noFit
	}
	if best == fitsSpan {
		// A session that was killed leaves a request open, but it writes no warnings afterwards.
		if sure := slices.DeleteFunc(slices.Clone(takers), func(n *neighbour) bool { return f.Earliest() > n.last.Add(longestSilence) }); len(sure) > 0 {
			takers = sure
		}
	}
	return takers, best
}

// longestSilence is how long a running request's session may write nothing and still be thought alive,
// when another session could have caused a warning too.
const longestSilence = 5 * fact.Minute

func (n *neighbour) fit(f *fact.Fact) (best fit) {
	s := n.settling
	if n.spans == nil {
		spans := indexSpans(s.merge(s.chains()))
		n.spans = &spans
	}
	for d := range n.spans.around(f.Earliest(), f.Latest(), s.widestWindow()) {
		switch {
		case f.Kind != fact.Attempt:
			best = max(best, s.fit(f, d))
		case f.ResponseID != "" && d.hasResponse(f.ResponseID):
			return fitsID
		case f.Outcome == fact.Failure:
			best = max(best, when(fitsEvent, s.failedAttemptAt(d, f.End, f.Error.Status) >= 0))
		}
	}
	return best
}
