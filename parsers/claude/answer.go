package claude

import (
	"cmp"
	"slices"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// How long a follower waits for the record that revises an answer.
const (
	// The blocks of a finished answer are written together, as is the notice that it was cut.
	finishedHold = 2 * fact.Second
	// A stop reason beside a placeholder for the output tokens is probably the agent's invention.
	doubtfulHold = 10 * fact.Second
	// Without a stop reason, the block may or may not be the last.
	unfinishedHold = fact.Minute
	// Reasoning is followed by the answer proper, however long that takes.
	reasoningHold = 10 * fact.Minute
)

// answer is an attempt that is being put together from assistant records, one for each content block.
type answer struct {
	fact.Fact
	// Request is the provider's id for the HTTP request.
	Request fact.Key `json:",omitzero"`
	// FirstCount is the number of output tokens on the first block.
	FirstCount int64 `json:",omitzero"`
	// HiddenBlocks counts the leading blocks that showed nothing.
	HiddenBlocks int `json:",omitzero"`
}

// isDoubtful reports that the answer lacks a true output count, which comes with a stream's last event.
func (a *answer) isDoubtful() bool { return a.Kind != 0 && a.Tokens.Output.Value <= 1 }

// block reads an assistant record that a model wrote. It reports whether that ends the thread's work.
func (t *thread) block(e event, message jsonview.Value) (isLast bool) {
	tokens := readUsage(message.Get("usage"))
	a, content, stopReason := &t.Answer, message.Get("content"), message.Get("stop_reason").Peek()
	if !t.continuesAnswer(e, message, tokens) {
		if stopReason != "" {
			t.loseReplacedAnswer(e)
		}
		t.startAnswer(e, message)
		a.FirstCount = tokens.Output.Value
	}
	if stopReason == "" && !t.isTrueCount(tokens.Output.Value) {
		tokens.Output = fact.Number{}
	}
	a.Tokens, a.End = tokens.Or(a.Tokens), max(a.End, e.at)
	a.dateFirstChunk(e.JSON, content, e.at)
	t.Bound, t.IsModelsTurn = max(t.Bound, e.at), false
	t.noteCalls(e, content, a.ResponseID)
	if isAborted(e.JSON) {
		t.reopenAnswer(e)
		t.fail(e, fact.Interrupted)
		return false
	}
	a.Hold = a.hold(content.First().Get("type").Peek(), stopReason)
	e.out.Emit(&a.Fact)
	return stopReason == "end_turn" && a.Hold == finishedHold
}

// maxPlaceholder is more output tokens than a stream plausibly claims as it opens.
const maxPlaceholder = 32

// isTrueCount judges the output tokens on a block without a stop reason, which are usually a placeholder.
func (t *thread) isTrueCount(count int64) bool {
	return count > t.Answer.FirstCount || count > maxPlaceholder && parseRelease(t.Version).isBefore(staleCountRelease)
}

// loseReplacedAnswer fails an unfinished answer that a whole one follows directly: older releases
// repeat a request without streaming when its stream breaks.
func (t *thread) loseReplacedAnswer(e event) {
	if t.Answer.Kind != 0 && !t.Answer.Tokens.Output.Known && !t.IsModelsTurn {
		t.reopenAnswer(e)
		t.Open.End = 0
		t.lose(e, fact.BrokenStream)
	}
}

func isAborted(record jsonview.Value) bool {
	return record.Get("isAbortedMidStream").IsTrue() || record.Get("aborted").IsTrue()
}

// continuesAnswer tells a further block from a new answer. The message id is not enough: some servers reuse ids.
func (t *thread) continuesAnswer(e event, message jsonview.Value, tokens fact.Tokens) bool {
	a := &t.Answer
	if a.Kind == 0 || message.Get("id").Name() != a.ResponseID {
		return false
	}
	if !t.IsModelsTurn {
		return true
	}
	// A tool can finish while the answer still streams.
	isFirstBlock := e.JSON.Get("apiBlockIndex").Count() == fact.Some(0)
	isOtherInput := a.Tokens.Input.Value > 0 && tokens.Input != a.Tokens.Input
	return a.ResponseID != "" && !isFirstBlock && !isOtherInput && requestKey(e.JSON) == a.Request
}

func requestKey(record jsonview.Value) fact.Key {
	return fact.KeyOf(cmp.Or(record.Get("requestId").Peek(), record.Get("request_id").Peek()))
}

func (t *thread) startAnswer(e event, message jsonview.Value) {
	t.closeAnswer(e)
	if t.isOpen() && t.Open.Key == fact.KeyOf(e.JSON.Get("requestRef").Peek()) {
		t.Open.Verdict = fact.Undecided // The attempt has outlived whatever seemed to end it.
	}
	f := t.attempt(e)
	identify(f, message)
	f.Outcome = fact.Success
	if f.Start == 0 && f.NotBefore != 0 && t.Bound <= e.at {
		f.NotBefore = t.Bound
	}
	t.Answer = answer{Fact: *f, Request: requestKey(e.JSON)}
	t.Open, t.Backoff = fact.Fact{}, backoff{}
}

func identify(f *fact.Fact, message jsonview.Value) {
	f.ResponseID, f.Model = message.Get("id").Name(), cmp.Or(message.Get("model").Name(), f.Model)
	f.Provider = providerOf(f.ResponseID)
}

// dateFirstChunk works back from the end of the first visible block. Only reasoning and tool calls state how long they took.
func (a *answer) dateFirstChunk(record, content jsonview.Value, end fact.Time) {
	if record.Get("apiBlockIndex").Count() != fact.Some(int64(a.HiddenBlocks)) {
		return
	}
	if block := content.First(); isReasoning(block.Get("type").Peek()) && block.Get("thinking").Peek() == "" {
		a.HiddenBlocks++
	} else if took := record.Get("thinkingDurationMs").Count().Or(record.Get("toolInputStreamMs").Count()); took.Known {
		a.FirstChunk = end.Add(-fact.Millis(took.Value))
	}
}

func isReasoning(blockType string) bool {
	return blockType == "thinking" || blockType == "redacted_thinking"
}

func (a *answer) hold(blockType, stopReason string) fact.Millis {
	switch {
	case stopReason == "" && isReasoning(blockType):
		return reasoningHold
	case stopReason == "":
		return unfinishedHold
	case a.isDoubtful(), isReasoning(blockType), stopReason == "tool_use" && blockType == "text":
		return doubtfulHold
	default:
		return finishedHold
	}
}

// closeAnswer states that no record will revise the answer.
func (t *thread) closeAnswer(e event) {
	if t.Answer.Hold != 0 {
		t.Answer.Hold = 0
		e.out.Emit(&t.Answer.Fact)
	}
	t.Answer = answer{}
}

// reopenAnswer takes back the answer's success, so that it can fail.
func (t *thread) reopenAnswer(e event) {
	if t.Answer.Kind != 0 {
		t.abandon(e)
		t.Open, t.Answer = t.Answer.Fact, answer{}
		t.Open.Hold = 0
	}
}

// reopenBrokenAnswer lays a failure to the answer if that was still streaming. A tool result in between
// means that it was not, unless the log would have announced a new request.
func (t *thread) reopenBrokenAnswer(e event) {
	wouldAnnounce := t.Answer.Start != 0 && !t.StartsAtBound
	if t.Answer.isDoubtful() && (!t.IsModelsTurn || wouldAnnounce) {
		t.reopenAnswer(e)
	}
}

// cut fails the answer that the agent asks the model to continue.
func (t *thread) cut(e event) {
	t.reopenAnswer(e)
	if t.isOpen() && t.Open.Verdict != fact.Final {
		t.fail(e, fact.BrokenStream)
	}
}

// call is a tool call that awaits its result.
type call struct {
	ID, Key fact.Key
	Name    string
	Start   fact.Time
}

func (t *thread) noteCalls(e event, content jsonview.Value, responseID string) {
	for block := range content.Items() {
		if block.Get("type").Peek() != "tool_use" {
			continue
		}
		// Some servers number the calls of each answer afresh.
		id := block.Get("id").Peek()
		t.Calls = parsers.AppendBounded(t.Calls, call{fact.KeyOf(id), fact.KeyOf(id, responseID), block.Get("name").Name(), e.at}, maxCalls)
	}
}

func (t *thread) finishCalls(e event, content jsonview.Value) {
	for block := range content.Items() {
		id := fact.KeyOf(block.Get("tool_use_id").Peek())
		i := slices.IndexFunc(t.Calls, func(c call) bool { return c.ID == id })
		if i < 0 {
			continue
		}
		c := t.Calls[i]
		t.Calls = slices.Delete(t.Calls, i, i+1)
		f := t.fact(fact.Tool, c.Key, c.Start)
		f.Name, f.Start, f.End, f.Outcome = c.Name, c.Start, e.at, fact.Success
		if block.Get("is_error").IsTrue() {
			f.Outcome = fact.Failure
		}
		if c.Name == "AskUserQuestion" || c.Name == "ExitPlanMode" {
			f.Flags = fact.AwaitsPerson
		}
		e.out.Emit(&f)
	}
}

// user reads a user record. announces says whether the log tells of each attempt's start.
func (t *thread) user(e event, announces bool) userKind {
	content := e.JSON.Get("message", "content")
	kind := classifyUser(e.JSON, content)
	switch kind {
	case interruptRecord:
		t.interrupt(e, announces)
		return kind
	case toolInterruptRecord, localRecord:
		t.reset(e)
		return kind
	case promptRecord:
		t.reset(e)
		t.Calls = t.Calls[:0]
	case resultRecord:
		t.finishCalls(e, content)
	case cutRecord:
		t.cut(e)
	case asideRecord:
	}
	t.Bound, t.IsModelsTurn = max(t.Bound, e.at), true
	return kind
}
