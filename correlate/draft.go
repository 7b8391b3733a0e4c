package correlate

import (
	"cmp"
	"slices"
	"sort"

	"llmtail/parsers/fact"
)

// draft is a request in the making.
type draft struct {
	// chains are ordered by timing rank.
	chains []*chain
	// ending is the chain that tells how the request ended, if any does.
	ending *chain
	caller
	// The request covers from..to. If it is unfinished, it may run on to until.
	from, to, until fact.Time
	// receipt is set if the request has already left.
	receipt *Receipt

	notes []*fact.Fact
	// doubts are notes that may be about this request or another.
	doubts []*fact.Fact

	Request
	outcome fact.Outcome
	// isConcluded means that no retry will follow a failure.
	isConcluded bool
	// isRetryAnnounced means that the last attempt has failed and the log says that another follows.
	isRetryAnnounced bool
	// hidesAttempts means that the last attempt may really be several.
	hidesAttempts bool
	// counted is how many of the first attempts a source that shows every retry saw to their end.
	counted int
	isCopy  bool

	// marks are the starts of the prompt that this request opens.
	marks  []*fact.Fact
	prompt *prompt
}

func (d *draft) isFinished() bool { return d.outcome != fact.Open }

func (d *draft) chainOf(source string) *chain {
	if i := slices.IndexFunc(d.chains, func(c *chain) bool { return c.source.Name == source }); i >= 0 {
		return d.chains[i]
	}
	return nil
}

// nearAttempts bounds a search among the attempts of one request, on each side of a time.
const nearAttempts = 64

// attemptsNear gives the range of the attempts that could be at t: all of them, unless they are very many.
func (d *draft) attemptsNear(t fact.Time) (begin, end int) {
	if len(d.Attempts) <= nearAttempts {
		return 0, len(d.Attempts)
	}
	at := sort.Search(len(d.Attempts), func(i int) bool {
		latest := max(d.Attempts[i].Start, d.Attempts[i].End)
		return latest >= t || latest == 0
	})
	return max(at-nearAttempts, 0), min(at+nearAttempts, len(d.Attempts))
}

// outline lays out a draft's attempts from its chains alone.
func (s *settling) outline(d *draft) {
	slices.SortStableFunc(d.chains, func(a, b *chain) int { return cmp.Compare(a.source.TimingRank, b.source.TimingRank) })
	d.caller = caller{role: fact.Anyone}
	for _, c := range d.chains {
		d.from, d.to, d.until = fact.Earlier(d.from, c.from), max(d.to, c.to), fact.Earlier(d.until, c.until)
		d.role, d.thread = cmp.Or(d.role&c.role, d.role), cmp.Or(d.thread, c.thread)
		d.receipt = cmp.Or(d.receipt, c.receipt)
	}
	if d.thread != "" {
		d.role = fact.Subagent
	}

	lead := s.chooseLead(d)
	d.Attempts, d.hidesAttempts = make([]Attempt, len(lead.attempts)), lead.isBlind()
	for i, f := range lead.attempts {
		d.Attempts[i] = Attempt{Start: f.Start, End: f.End, Error: f.Error}
		d.Attempts[i].takeDelay(f)
		if f.Outcome != fact.Open && !d.hidesAttempts {
			d.counted = i + 1
		}
	}
	d.Flags = lead.last().Flags & fact.StatedDuration
	if d.ending != lead {
		d.continueFrom(lead)
	}
	if d.ending != nil {
		last := d.ending.last()
		d.outcome, d.isRetryAnnounced = last.Outcome, last.Outcome == fact.Failure && last.Verdict == fact.Retried
		d.to, d.until = last.End, d.ending.until
		d.isConcluded = slices.ContainsFunc(d.chains, func(c *chain) bool { return c.isClosed && c.isFinished() })
	}
	d.until = max(d.until, d.to)
	for _, c := range d.chains {
		if c != lead {
			s.fillAttempts(d, c)
		}
	}
}

// chooseLead sets the draft's ending, and returns the chain whose attempts are the most complete.
func (s *settling) chooseLead(d *draft) *chain {
	var sighted *chain
	for _, c := range d.chains {
		tellsEnd, isBlind := c.isFinished() && !s.stopsShort(c, d), c.isBlind()
		if tellsEnd && !isBlind {
			d.ending = c
			return c
		}
		if tellsEnd && d.ending == nil {
			d.ending = c
		}
		if !isBlind && (sighted == nil || len(c.attempts) > len(sighted.attempts)) {
			sighted = c
		}
	}
	return cmp.Or(sighted, d.ending, d.chains[0])
}

// stopsShort reports whether a chain ends in a failure that another source outlasts.
func (s *settling) stopsShort(c *chain, d *draft) bool {
	return !endsRequest(c.last()) && slices.ContainsFunc(d.chains, func(other *chain) bool {
		return other != c && (other.last().Outcome == fact.Success || other.to > c.to.Add(s.agent.JoinWindow) ||
			!other.isBlind() && len(other.attempts) > len(c.attempts))
	})
}

// continueFrom completes the attempts of a source that has not seen the end.
func (d *draft) continueFrom(lead *chain) {
	if lead.isFinished() {
		d.Attempts = append(d.Attempts, Attempt{Start: d.Final().nextStart()})
		d.hidesAttempts = true
	}
	d.Flags = 0
	if d.ending != nil {
		d.Final().End, d.Final().Error = d.ending.last().End, d.ending.last().Error
		d.hidesAttempts = true
	}
}

// fillAttempts takes from a lesser chain what the lead does not know.
func (s *settling) fillAttempts(d *draft, c *chain) {
	if len(c.attempts) == len(d.Attempts) && !c.isBlind() {
		for i, f := range c.attempts {
			d.Attempts[i].Start = cmp.Or(d.Attempts[i].Start, f.Start)
			if f.Outcome == fact.Failure && (i < len(d.Attempts)-1 || d.outcome == fact.Failure) {
				d.Attempts[i].takeFailure(f, f.End)
			}
		}
		d.isRetryAnnounced = d.isRetryAnnounced || d.outcome == fact.Failure && c.last().Verdict == fact.Retried
		return
	}
	if c.isBlind() || d.hidesAttempts {
		d.Attempts[0].Start = cmp.Or(d.Attempts[0].Start, c.first().Start)
	}
	for _, f := range c.attempts {
		if f.Outcome != fact.Failure {
			continue
		}
		if f == c.last() && d.outcome == fact.Failure && endsRequest(f) {
			d.Final().Error = d.Final().Error.Or(f.Error)
		} else if i := s.failedAttemptAt(d, f.End, f.Error.Status); i >= 0 {
			d.Attempts[i].takeFailure(f, f.End)
		}
	}
}

// failedAttemptAt finds the attempt that a failure at t tells of, or -1.
func (s *settling) failedAttemptAt(d *draft, t fact.Time, status int) int {
	best, bestDistance := -1, s.agent.NoteWindow+1
	for i, end := d.attemptsNear(t); i < end; i++ {
		a, isFinal := &d.Attempts[i], i == len(d.Attempts)-1
		// A failure inside an open attempt that may be several is of one that has yet to be split off.
		cannotBeIt := isFinal && (d.outcome == fact.Success || d.outcome == fact.Open && d.hidesAttempts)
		if cannotBeIt || differ(a.Error.Status, status) {
			continue
		}
		distance, isKnown := apart(a.End, t)
		if !isKnown {
			next := d.until
			if !isFinal {
				next = d.Attempts[i+1].Start
			}
			if t == 0 || a.Start == 0 || t < a.Start || t > next {
				continue
			}
			distance = 0
		}
		if distance < bestDistance {
			best, bestDistance = i, distance
		}
	}
	return best
}

func (a *Attempt) takeFailure(f *fact.Fact, at fact.Time) {
	a.End, a.Error = cmp.Or(a.End, at), a.Error.Or(f.Error)
	a.takeDelay(f)
}

func (a *Attempt) takeDelay(f *fact.Fact) {
	switch {
	case !f.Delay.Known || a.DelayStated:
	case f.Flags.Has(fact.RoundedDelay):
		a.roundedDelay = f.Delay
	default:
		a.Delay, a.DelayStated = f.Delay, true
	}
}

// nextStart is when the next attempt begins, if the agent said how long it would wait.
func (a *Attempt) nextStart() fact.Time {
	if !a.DelayStated {
		return 0
	}
	return a.End.Add(fact.Millis(a.Delay.Value))
}
