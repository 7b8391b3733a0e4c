package codex

import (
	"cmp"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// request is what a rollout has shown of its thread's next request. Nothing records a start,
// and a repeat of the usage has several causes, so it is stated only when it ends.
type request struct {
	// Start follows the inputs until the request shows that it was sent.
	Start  fact.Time `json:",omitzero"`
	IsSent bool      `json:",omitzero"`
	// IsDue means that there is input to answer.
	IsDue bool `json:",omitzero"`
	// IsCancelled means that a tool was interrupted, so that no request follows.
	IsCancelled bool `json:",omitzero"`
	// FollowsCompaction means that an estimate of the usage is still to come.
	FollowsCompaction bool      `json:",omitzero"`
	LastInput         fact.Time `json:",omitzero"`
	// Aborted is when the model was told of an interrupt.
	Aborted   fact.Time `json:",omitzero"`
	HasRepeat bool      `json:",omitzero"`
	Broken    []stream  `json:",omitzero"`
	stream
}

// stream is one answer of the provider, whole or broken.
type stream struct {
	FirstChunk, FirstAnswer, LastOutput fact.Time `json:",omitzero"`
	// HasAnswered means that text or a tool call has come, dated or not.
	HasAnswered bool `json:",omitzero"`
	// Noticed is when the rollout showed that it had broken.
	Noticed fact.Time `json:",omitzero"`
}

const (
	// shortestRequest is the least time from a would-be start to the turn's end that suggests a request.
	shortestRequest fact.Millis = 100
	// sameMoment is how far apart Codex may write the records of one event.
	sameMoment fact.Millis = 500
	// compactionHold lets a follower read the record that marks a compaction.
	compactionHold fact.Millis = 250
	// maxBrokenStreams is the most retries that Codex can be set to make.
	maxBrokenStreams = 100
)

func (q *request) input(at fact.Time) {
	if q.LastInput, q.IsDue = at, true; !q.IsSent {
		q.Start = at
	}
}

// opens dates a visible item. After a tool call, which has no date, it is not the first.
func (q *request) opens(at fact.Time, isReasoning bool) {
	if q.IsSent = true; q.HasAnswered {
		return
	}
	q.FirstChunk = cmp.Or(q.FirstChunk, at)
	if !isReasoning {
		q.FirstAnswer, q.HasAnswered = at, true
	}
}

// wasUnderWay reports whether a turn that ended at some time had a request open.
func (q *request) wasUnderWay(at fact.Time) bool {
	return q.IsDue && !q.IsCancelled && q.Start != 0 && at > q.Start.Add(shortestRequest)
}

// usage follows a thread's running total of tokens.
type usage struct {
	Total fact.Number `json:",omitzero"`
	// IsInherited means that the total continues that of a history in another file.
	IsInherited bool `json:",omitzero"`
	// HasRecords means that each request has a token_usage_record, as from 0.155.
	HasRecords bool `json:",omitzero"`
	// IsAhead means that the total does not yet include the latest such record.
	IsAhead bool `json:",omitzero"`
}

// advance takes the info of a token_count, and reports whether it is more than a repeat.
func (u *usage) advance(info jsonview.Value) bool {
	total := totalOf(info.Get("total_token_usage"))
	if !total.Known || total == u.Total {
		return false
	}
	isParents := u.IsInherited && !u.Total.Known && !u.IsAhead
	u.Total = total
	return !isParents
}

func totalOf(counts jsonview.Value) fact.Number {
	if total := counts.Get("total_tokens").Count(); total.Known {
		return total
	}
	return counts.Get("input_tokens").Count().Plus(counts.Get("output_tokens").Count())
}

func tokensOf(counts jsonview.Value) fact.Tokens {
	return fact.Tokens{
		Input: counts.Get("input_tokens").Count(), Cached: counts.Get("cached_input_tokens").Count(), Output: counts.Get("output_tokens").Count(),
	}
}

func (p *rollout) usageRecord(record jsonview.Value, at fact.Time, out *parsers.Output) {
	p.RepeatsOnBreak, p.Usage.HasRecords, p.Usage.IsAhead = true, true, true
	p.succeed(fact.Fact{
		End: at, Tokens: tokensOf(record.Get("usage")), ResponseID: record.Get("response_id").Name(), Model: record.Get("model").Name(),
	}, at, out)
}

func (p *rollout) tokenCount(info jsonview.Value, at fact.Time, out *parsers.Output) {
	q, tokens := &p.Request, tokensOf(info.Get("last_token_usage"))
	switch hasGrown := p.Usage.advance(info); {
	case p.Usage.IsAhead:
		// It comes after the tools of a request that is already stated.
		if p.Usage.IsAhead = !hasGrown; !q.IsSent {
			q.Start = at
		}
	case !hasGrown:
		p.repeat(at)
	case tokens.Input.Value+tokens.Output.Value == 0:
		// A full context window is written as a total that no request used.
	case p.Usage.HasRecords && q.LastOutput == 0:
		// A resumed thread catches up with a request whose process was killed during its tools.
		p.repeat(at)
	default:
		p.succeed(fact.Fact{End: cmp.Or(q.LastOutput, at), Tokens: tokens}, at, out)
	}
}

func (p *rollout) repeat(at fact.Time) {
	q := &p.Request
	if q.FollowsCompaction && !q.IsSent && at <= q.Start.Add(sameMoment) {
		q.Start, q.FollowsCompaction = at, false
		return
	}
	if p.RepeatsOnBreak || q.HasRepeat {
		q.Noticed = at
		q.Broken, q.stream = parsers.AppendBounded(q.Broken, q.stream, maxBrokenStreams), stream{}
	}
	q.IsSent, q.HasRepeat = true, true
}

// succeed states the request, whose usage was written at some time, and awaits the next.
func (p *rollout) succeed(final fact.Fact, at fact.Time, out *parsers.Output) {
	final.Outcome, final.Hold = fact.Success, compactionHold
	p.state(final, out)
	p.TurnRequests++
	if len(p.Tools) > 0 || p.Request.LastInput > final.End {
		// A compaction calls no tools.
		p.Last = p.Last[:0]
	}
	p.Request = request{Start: at, IsDue: p.Request.LastInput >= final.End, IsCancelled: p.Request.IsCancelled}
}

// state emits the request's broken streams and its final attempt.
func (p *rollout) state(final fact.Fact, out *parsers.Output) {
	q := &p.Request
	p.Last = p.Last[:0]
	start, since := q.Start, cmp.Or(q.Start, final.End)
	emit := func(attempt fact.Fact, s stream) {
		f := p.stamp(attempt)
		f.Kind, f.Flags, f.Model, f.Provider = fact.Attempt, fact.Blind, cmp.Or(final.Model, p.Model), p.Provider
		f.At, f.Start, f.FirstChunk, f.FirstAnswer = cmp.Or(f.At, since), start, s.FirstChunk, s.FirstAnswer
		f.Key = fact.Key(since).With(int64(len(p.Last))).With(int64(f.End)).With(f.Tokens.Input.Value)
		out.Emit(f)
		p.Last = append(p.Last, *f)
	}
	for _, s := range q.Broken {
		broken := fact.Fact{At: s.Noticed, Outcome: fact.Failure, Verdict: fact.Retried, Error: fact.BrokenStream}
		if p.RepeatsOnBreak {
			broken.End = s.Noticed
		}
		emit(broken, s)
		start, since = 0, s.Noticed
	}
	emit(final, q.stream)
}

// compacted restates the request just before it, whose repeat was no retry.
func (p *rollout) compacted(at fact.Time, out *parsers.Output) {
	if n := len(p.Last); n > 0 && at <= p.Last[n-1].End.Add(sameMoment) {
		for i := range p.Last[:n-1] {
			p.Last[i].Outcome = fact.Void
			out.Emit(&p.Last[i])
		}
		final := &p.Last[n-1]
		final.Start, final.FirstChunk, final.FirstAnswer = p.Last[0].Start, 0, 0
		// One that opens its turn must open the prompt too, which a side request cannot.
		if p.TurnRequests > 1 {
			final.Role = fact.Side
		}
		out.Emit(final)
	}
	p.Request, p.Last, p.Usage.IsAhead = request{Start: at, IsDue: true, FollowsCompaction: true}, p.Last[:0], false
}

// endStream takes back a repeat that came with the end of the turn, since no retry followed it.
func (p *rollout) endStream(at fact.Time) {
	q := &p.Request
	if n := len(q.Broken); p.RepeatsOnBreak && n > 0 && q.stream == (stream{}) && at <= q.Broken[n-1].Noticed.Add(sameMoment) {
		q.stream, q.Broken = q.Broken[n-1], q.Broken[:n-1]
	}
}

func (p *rollout) taskComplete(payload jsonview.Value, at fact.Time, out *parsers.Output) {
	q, failure := &p.Request, payload.Get("error")
	hasAnswer := payload.Get("last_agent_message").Exists()
	// 0.130 does not write the error.
	failedSilently := !p.RepeatsOnBreak && !hasAnswer && q.wasUnderWay(at) && (q.LastOutput == 0 || q.HasRepeat)
	p.endStream(at)
	switch {
	case failure.Exists() && (q.IsDue || q.IsSent) || failedSilently:
		p.state(fact.Fact{End: at, Outcome: fact.Failure, Verdict: fact.Final, Error: turnError(failure)}, out)
	case hasAnswer && q.HasRepeat && q.LastOutput != 0:
		// The provider reports no usage, so the turn's earlier requests have looked like broken streams.
		if len(q.Broken) > 0 {
			q.Start, q.Broken = 0, nil
		}
		p.state(fact.Fact{End: q.LastOutput, Outcome: fact.Success}, out)
	}
}

// aborted ends the open request with a note. A text log that did not see the interrupt
// then still counts the attempts, which it could not if the rollout alone had seen one end.
func (p *rollout) aborted(at fact.Time, out *parsers.Output) {
	q := &p.Request
	at = cmp.Or(q.Aborted, at)
	if !q.wasUnderWay(at) || p.Usage.IsAhead || len(p.Tools) > 0 && !q.IsSent {
		return
	}
	p.endStream(at)
	p.state(fact.Fact{At: at, Verdict: fact.Final}, out)
	out.Emit(&fact.Fact{Kind: fact.Failed, Session: p.Thread, At: at, Verdict: fact.Final, Error: fact.Interrupted})
}
