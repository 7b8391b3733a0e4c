package yamlformat

import (
	"cmp"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	// retryNotice is how long a follower waits after a failure for the retry event that may follow it.
	retryNotice = 2 * fact.Second
	// maxEcho is how long after a request's end another one may be the same, logged again.
	maxEcho = fact.Minute
	// maxOverlap is when an overlap is put down to a request that died without an end.
	maxOverlap = 15 * fact.Minute
)

func (p *parser) caller() caller {
	return caller{p.label(sessionID), p.label(promptID), p.label(subagent), p.label(requestID)}
}

// begin opens an attempt: the next of the lane's request if that goes on, or else the first of a new one.
func (p *parser) begin(l *lane, c caller, start fact.Time) *lane {
	f := p.fact(fact.Attempt)
	f.Start = start
	f.Key = c.key().With(int64(cmp.Or(start, p.at)))
	if p.rule.event != requestEvent {
		// Requests that show only when they end may have begun together.
		f.Key = f.Key.With(int64(p.at)).With(int64(fact.KeyOf(p.label(responseID))))
	}
	if f.Lane = f.Key; p.log.retries == impliedRetries {
		f.Lane = c.key()
	}
	if p.log.retries == hiddenRetries {
		f.Flags = fact.Blind
	}
	switch {
	case l == nil:
		l = p.Lanes.add(c, p.at)
	case p.goesOn(l, c):
		before := &l.Attempt
		f.Key, f.Lane, f.Flags = before.Key.With(int64(p.at)), before.Lane, before.Flags&(fact.Blind|fact.Unstreamed)
		f.Session, f.Prompt, f.Thread = before.Session, before.Prompt, before.Thread
		f.Model, f.Provider = before.Model, before.Provider
	default:
		*l = lane{}
	}
	l.Attempt, l.LastChunk = f, 0
	p.Lanes.touch(l)
	return l
}

// goesOn reports whether the lane's next attempt is a retry. A request that is sent again under its id is one.
func (p *parser) goesOn(l *lane, c caller) bool {
	if l.Overlap.Open > 0 || p.at > max(l.Attempt.Latest(), l.LastChunk).Add(maxIdle) {
		return false
	}
	return l.Attempt.Verdict == fact.Retried || l.isOpen() && c.request != "" && p.log.retries != hiddenRetries
}

func (p *parser) describe(f *fact.Fact) {
	f.Model, f.Provider = cmp.Or(p.keep(model), f.Model), cmp.Or(p.keep(provider), f.Provider)
	f.ResponseID = cmp.Or(p.keep(responseID), f.ResponseID)
	if isStreamed, isKnown := p.get(streamed).flag(); isKnown && !isStreamed {
		f.Flags |= fact.Unstreamed
	} else if isKnown {
		f.Flags &^= fact.Unstreamed
	}
}

func (p *parser) request() parsers.Reading {
	c := p.caller()
	stated, _ := p.statedStart()
	start, l := cmp.Or(stated, p.at), p.Lanes.find(c)
	if l != nil && l.isOpen() {
		if l.Attempt.Start == start && l.Overlap.Open == 0 {
			return parsers.Understood // It is logged twice.
		}
		if c.request == "" && p.log.retries != impliedRetries && p.overlaps(l) {
			return parsers.Incomplete
		}
	}
	l = p.begin(l, c, start)
	l.IsAnnounced = true
	p.describe(&l.Attempt)
	p.out.Emit(&l.Attempt)
	return parsers.Understood
}

// overlaps counts one more request in a lane that has one open. Nothing then tells whose a chunk or an end is.
func (p *parser) overlaps(l *lane) bool {
	o := &l.Overlap
	switch {
	case p.at > cmp.Or(o.Since, max(l.Attempt.Latest(), l.LastChunk)).Add(maxOverlap):
		return false
	case o.Open == 0:
		*o = overlap{Open: 2, Since: p.at}
		l.Attempt.Outcome = fact.Void
		p.out.Emit(&l.Attempt)
		l.Attempt.Outcome = fact.Open
	case o.Retrying > 0:
		o.Retrying--
	default:
		o.Open++
	}
	return true
}

// current is the attempt that is running. It opens one that no request event announced.
func (p *parser) current(l *lane, c caller) *lane {
	if l != nil && l.isOpen() {
		return l
	}
	var start, failed fact.Time
	var isMeasured bool
	if p.rule.event != chunkEvent {
		start, isMeasured = p.statedStart()
	}
	isRetry := l != nil && p.goesOn(l, c)
	if isRetry {
		failed = l.Attempt.End
		if due := failed.Add(fact.Millis(l.Attempt.Delay.Value)); start < failed && l.Attempt.Delay.Known && due <= p.at {
			start, isMeasured = due, false
		}
	}
	if start < failed {
		// The record measures the whole request.
		start, isMeasured = 0, false
	}
	l = p.begin(l, c, start)
	if start == 0 {
		l.Attempt.NotBefore = failed
	}
	if isMeasured {
		l.Attempt.Flags |= fact.StatedDuration
	}
	if !isRetry && p.log.has[requestEvent] {
		// The log has missed the beginning, and so perhaps some attempts.
		l.Attempt.Flags |= fact.Blind
	}
	return l
}

func (p *parser) chunk() {
	c := p.caller()
	l := p.Lanes.find(c)
	if l != nil && l.Overlap.Open > 0 || (l == nil || !l.isUnfinished()) && p.log.has[requestEvent] {
		// It may be another request's, or not the first of its own.
		return
	}
	l = p.current(l, c)
	f := &l.Attempt
	f.FirstByte = cmp.Or(f.FirstByte, p.at)
	if shown := p.visibility(); shown != parsers.Invisible {
		isFirst := f.FirstChunk == 0
		f.Chunk(p.at, l.LastChunk, shown == parsers.Reasoning)
		if l.LastChunk = p.at; isFirst {
			p.out.Emit(f)
		}
	}
}

func (p *parser) retry() {
	c := p.caller()
	l := p.Lanes.find(c)
	if l != nil && l.Overlap.Open > 0 {
		l.Overlap.Retrying++
		return
	}
	// The failure may have had an end event of its own, or this event may be logged twice.
	isKnown := l != nil && l.Attempt.Outcome == fact.Failure && (l.Attempt.Verdict != fact.Retried || l.Attempt.End == p.at)
	if !isKnown {
		l = p.current(l, c)
		p.describe(&l.Attempt)
		l.Attempt.End, l.Attempt.Outcome = p.at, fact.Failure
	}
	f := &l.Attempt
	f.Verdict, f.Hold, f.Error, f.Delay = fact.Retried, 0, f.Error.Or(p.failure()), p.get(retryDelay).count()
	p.out.Emit(f)
}

func (p *parser) end() {
	c := p.caller()
	l := p.Lanes.find(c)
	switch {
	case l != nil && l.Overlap.Open > 0:
		p.endOneOf(l)
		return
	case l != nil && p.repeatsEnd(l, c):
		return
	case l != nil && p.cutsBackoffShort(l):
		l.Attempt.Verdict = fact.Final
		p.out.Emit(&l.Attempt)
		return
	}
	l = p.current(l, c)
	p.finish(&l.Attempt)
	p.Lanes.touch(l)
}

// repeatsEnd reports whether the record is a second end of the lane's request.
func (p *parser) repeatsEnd(l *lane, c caller) bool {
	f := &l.Attempt
	if l.isUnfinished() || !l.IsAnnounced && c.request == "" {
		return false
	}
	start, _ := p.statedStart()
	if response := p.label(responseID); start >= f.End && start > f.Start || response != "" && f.ResponseID != "" && response != f.ResponseID {
		return false
	}
	isSoon := p.at <= f.End.Add(maxEcho)
	if l.IsAnnounced {
		return isSoon || c.request != ""
	}
	return isSoon && f.Outcome == fact.Success
}

// cutsBackoffShort reports whether the record gives a request up before its announced retry was due.
func (p *parser) cutsBackoffShort(l *lane) bool {
	f := &l.Attempt
	if f.Verdict != fact.Retried || p.at >= f.End.Add(fact.Millis(f.Delay.Value)) {
		return false
	}
	start, _ := p.statedStart()
	return start < f.End && p.outcome() == fact.Failure
}

// endOneOf counts one of some overlapping requests, with only what its end says.
func (p *parser) endOneOf(l *lane) {
	f := p.fact(fact.Attempt)
	f.Session = cmp.Or(f.Session, l.Attempt.Session)
	f.Key = l.Attempt.Key.With(int64(p.at)).With(int64(l.Overlap.Open))
	f.Lane, f.Flags = f.Key, fact.Blind
	p.finish(&f)
	if l.Overlap.Open--; l.Overlap.Open == 0 {
		l.Attempt, l.Overlap = f, overlap{}
	}
}

func (p *parser) finish(f *fact.Fact) {
	p.describe(f)
	f.End, f.Outcome = p.at, p.outcome()
	if f.Start == 0 {
		if start, _ := p.statedStart(); start >= f.NotBefore {
			f.Start = start
		}
	}
	if wait := p.get(ttft).count(); wait.Known && f.FirstChunk == 0 && f.Start != 0 {
		f.FirstChunk, f.Flags = f.Start.Add(fact.Millis(wait.Value)), f.Flags|fact.StatedFirstChunk
	}
	f.Tokens = fact.Tokens{Input: p.get(inputTokens).count(), Cached: p.get(cachedTokens).count(), Output: p.get(outputTokens).count()}
	if f.Outcome == fact.Failure {
		f.Error = p.failure()
		switch {
		case p.log.retries == hiddenRetries && !p.log.has[retryEvent] || p.get(final).holds():
			f.Verdict = fact.Final
		case p.log.retries != impliedRetries:
			f.Verdict, f.Hold = fact.Final, retryNotice
		}
	}
	p.out.Emit(f)
}
