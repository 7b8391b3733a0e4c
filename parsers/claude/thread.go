package claude

import (
	"cmp"
	"slices"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Bounds on a parser's state. Beyond them the oldest entry is forgotten.
const (
	maxThreads = 64
	maxRetries = 32
	maxCalls   = 128
)

// threads holds the conversations of one file, with the latest to speak last.
type threads []*thread

// find makes a thread the latest, and starts it if it is new.
func (ts *threads) find(session, id string) *thread {
	for i, t := range slices.Backward(*ts) {
		if t.Session == session && t.ID == id {
			if i < len(*ts)-1 {
				*ts = append(slices.Delete(*ts, i, i+1), t)
			}
			return t
		}
	}
	t := &thread{Session: session, ID: id}
	*ts = parsers.AppendBounded(*ts, t, maxThreads)
	return t
}

// thread follows one conversation, which has one request at a time. The transcript and the stream
// tell of it in much the same messages.
type thread struct {
	Session string
	// ID is empty for the main thread.
	ID string `json:",omitzero"`
	// Prompt, Project, Version, Model and Flags go on each new attempt.
	Prompt, Project, Version, Model string     `json:",omitzero"`
	Flags                           fact.Flags `json:",omitzero"`

	// Bound is the time of the latest message, before which the next attempt cannot have started.
	Bound fact.Time `json:",omitzero"`
	// StartsAtBound means that a request follows that message at once.
	StartsAtBound bool `json:",omitzero"`
	// IsModelsTurn means that the latest message calls for an answer.
	IsModelsTurn bool `json:",omitzero"`

	// Open is the attempt under way, if it has a Kind.
	Open fact.Fact `json:",omitzero"`
	// Backoff tells of the attempts that the request under way has lost.
	Backoff backoff `json:",omitzero"`
	// Answer is the latest answer, for as long as a later record may revise it.
	Answer answer `json:",omitzero"`
	Calls  []call `json:",omitempty"`

	// HasEvents means that its answers come as stream events, and Streamed is the id of the latest.
	HasEvents bool   `json:",omitzero"`
	Streamed  string `json:",omitzero"`
	// LastChunk is when the latest visible chunk came.
	LastChunk fact.Time `json:",omitzero"`
}

type backoff struct {
	Failures []fact.Key
	// Number is the agent's own count, and Until the end of the sleep.
	Number int
	Until  fact.Time
}

// event is the record being read.
type event struct {
	*parsers.Record
	out *parsers.Output
	at  fact.Time
}

// key identifies the record by its content.
func (e event) key() fact.Key {
	return fact.KeyOf(e.JSON.Get("uuid").Peek()).With(int64(e.at))
}

func (t *thread) fact(kind fact.Kind, key fact.Key, at fact.Time) fact.Fact {
	return fact.Fact{Kind: kind, Key: key, At: at, Session: t.Session, Thread: t.ID, Prompt: t.Prompt}
}

// mark states that a prompt began or that the thread's work ended.
func (t *thread) mark(e event, kind fact.Kind) {
	f := t.fact(kind, e.key(), e.at)
	e.out.Emit(&f)
}

func (t *thread) isOpen() bool { return t.Open.Kind != 0 }

func (t *thread) isRetrying() bool { return len(t.Backoff.Failures) > 0 }

// open replaces the open attempt with one whose start is not known yet.
func (t *thread) open(key fact.Key, at fact.Time) {
	t.Open = t.fact(fact.Attempt, key, at)
	t.Open.Project, t.Open.Version, t.Open.Model, t.Open.Flags = t.Project, t.Version, t.Model, t.Flags
	switch {
	case t.Bound > at:
	case t.StartsAtBound && t.IsModelsTurn && !t.isRetrying():
		t.Open.Start = t.Bound
	default:
		t.Open.NotBefore = t.Bound
	}
}

// attempt is the open attempt. If no record has announced it, e is the first to tell of it.
func (t *thread) attempt(e event) *fact.Fact {
	if !t.isOpen() || t.Open.Verdict == fact.Final {
		t.open(e.key(), e.at)
		if t.isRetrying() && t.Open.NotBefore != 0 {
			t.Open.At = t.Bound.Add(1) // The failure before it was the first sign of it.
		}
	}
	return &t.Open
}

// begin opens an attempt that starts at e. One that is still open was lost without a word, and counts as retried.
func (t *thread) begin(e event, key fact.Key, model string) {
	t.closeAnswer(e)
	if t.Open.Start == 0 {
		t.abandon(e)
	}
	t.open(key, e.at)
	t.Open.Start, t.Open.NotBefore, t.Open.Model = e.at, 0, cmp.Or(model, t.Model)
	t.Open.Flags &^= fact.Blind | fact.MayBeCopy
	e.out.Emit(&t.Open)
}

// expect states that a request follows the latest message, so that the debug log's notes have something to join.
func (t *thread) expect(e event) {
	if t.attempt(e).Start == 0 {
		t.Open.NotBefore, t.Open.Prompt = t.Bound, t.Prompt
		e.out.Emit(&t.Open)
	}
}

// abandon gives up on the open attempt: the process died, or the expected request was never sent.
func (t *thread) abandon(e event) {
	switch {
	case !t.isOpen() || t.Open.Verdict == fact.Final:
	case t.Open.Start == 0:
		t.Open.Outcome = fact.Void
		t.close(e)
	default:
		t.Open.Verdict = fact.Final
		e.out.Emit(&t.Open)
	}
}

func (t *thread) close(e event) {
	e.out.Emit(&t.Open)
	t.Open = fact.Fact{}
}

// reset ends whatever was under way, because a new prompt or process begins or the old one is over.
func (t *thread) reset(e event) {
	t.abandon(e)
	t.closeAnswer(e)
	t.Backoff, t.Bound, t.IsModelsTurn = backoff{}, e.at, false
}

// fail ends the open attempt for good.
func (t *thread) fail(e event, cause fact.Error) {
	t.closeAnswer(e)
	f := t.attempt(e)
	f.Outcome, f.Verdict, f.Error, f.End, f.Tokens.Output = fact.Failure, fact.Final, cause, e.at, fact.Number{}
	t.close(e)
	t.Backoff, t.Bound, t.IsModelsTurn = backoff{}, e.at, false
}

// retry ends the open attempt and announces another. number is the agent's count of them.
func (t *thread) retry(e event, cause fact.Error, delay fact.Number, number int) {
	if t.Open.Start == 0 && t.isRetrying() && number == t.Backoff.Number && e.at < t.Backoff.Until {
		return // The notice is repeated during a long sleep.
	}
	t.reopenBrokenAnswer(e)
	f := t.attempt(e)
	f.End, f.Delay = e.at, delay
	t.lose(e, cause)
	t.Bound, t.Backoff.Number, t.Backoff.Until = e.at, number, e.at.Add(fact.Millis(delay.Value))
}

// lose states that the open attempt failed and that another follows.
func (t *thread) lose(e event, cause fact.Error) {
	t.closeAnswer(e)
	t.Open.Outcome, t.Open.Verdict, t.Open.Error, t.Open.Tokens = fact.Failure, fact.Retried, cause, fact.Tokens{}
	t.Backoff.Failures = parsers.AppendBounded(t.Backoff.Failures, t.Open.Key, maxRetries)
	t.Bound, t.IsModelsTurn = max(t.Bound, t.Open.Latest()), true
	t.close(e)
}

// minRequestAge is how soon after a message an interrupt can have met the request that follows it.
const minRequestAge fact.Millis = 100

// interrupt fails the request under way. announces says whether the log would have told of its start.
func (t *thread) interrupt(e event, announces bool) {
	t.reopenBrokenAnswer(e)
	isSent := t.Open.Start != 0 && t.Open.Verdict != fact.Final || t.Open.ResponseID != ""
	isDue := t.IsModelsTurn && e.at >= max(t.Bound.Add(minRequestAge), t.Backoff.Until)
	if isSent || isDue && !announces {
		t.fail(e, fact.Interrupted)
	}
	t.reset(e)
}

// giveUp reads a synthetic message. It reports whether that is an error which ends the thread's work.
func (t *thread) giveUp(e event, announces bool) bool {
	cause, isError := syntheticError(e.JSON)
	if !isError {
		return false
	}
	// After a cut, the tool calls that had arrived are run and the work goes on.
	goesOn := cause == fact.BrokenStream && (t.IsModelsTurn || len(t.Calls) > 0)
	if cause == fact.BrokenStream {
		t.reopenAnswer(e)
	} else {
		t.reopenBrokenAnswer(e)
	}
	// The agent also words as errors a complete answer that it cannot use, and a request that it will not send.
	isSent := t.isOpen() && t.Open.Verdict != fact.Final || cause.Status != 0
	if isSent || !announces && (t.IsModelsTurn || t.Answer.Kind == 0) {
		if f := t.attempt(e); f.ResponseID == "" {
			f.ResponseID = e.JSON.Get("message", "id").Name()
		}
		t.fail(e, cause)
	}
	t.reset(e)
	t.IsModelsTurn = goesOn
	return !goesOn
}
