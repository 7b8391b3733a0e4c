// Package correlate turns the facts of one session into its prompts, requests and attempts.
//
// Settle is a pure function. A backfill calls it once for each session. A follower stores the
// Session that it returns, adds new facts and calls it again.
//
// Its steps, in order:
//
//   - past.go loads the receipts of what has already left, so that late evidence adds nothing twice.
//   - chain.go links each source's attempts into chains. A chain is one source's account of one request.
//   - merge.go gathers the chains that tell of one request into a draft, and draft.go lays out its attempts.
//   - notes.go attaches the notes: starts, failures and details, which enrich a request but cannot make one.
//   - resolve.go and stream.go take every other field from its best evidence.
//   - copies.go drops what a fork repeats, and prompts.go places each request in its prompt.
//   - requests.go, retries.go, tools.go and groups.go give out what need wait no longer, by the rules in
//     waits.go. That is said to leave. The facts of the rest are kept for the next call.
//
// There are two clocks. What facts tell is dated on the log's clock. Waits run on llmtail's, from a fact's Seen.
package correlate

import "llmtail/parsers/fact"

// The waits of a follower, on llmtail's clock.
const (
	// SourceWait is the longest that a finished request waits for its session's other sources.
	SourceWait = 10 * fact.Second
	// SequelWait is how long a failed attempt waits for a retry, and a prompt for more work.
	SequelWait = 15 * fact.Minute
	// OpenWait is how long an attempt with only a start is remembered.
	OpenWait = fact.Hour
)

// Session is the unsettled facts of one session, and the little that outlives them.
// Its exported fields, saved as JSON, are the whole of it.
type Session struct {
	// ID is empty for the facts that no session has taken.
	ID    string
	Facts []fact.Fact `json:",omitzero"`
	// Kept is how many of the facts, at the front, the last call gave back. New ones go behind them.
	Kept int `json:",omitzero"`
	// Memory must be kept for as long as the session may go on.
	Memory Memory `json:",omitzero"`
}

// Memory is what later facts need to know about those that have settled.
type Memory struct {
	// Born is when the session's first fact was seen, on llmtail's clock.
	Born    fact.Time `json:",omitzero"`
	Heard   []heard   `json:",omitzero"`
	Prompts []prompt  `json:",omitzero"`
}

// heard is how far one source has come in the session, on the log's clock.
type heard struct {
	Source      string
	First, Last fact.Time
	HasAttempts bool `json:",omitzero"`
	// File is the hash of its first file's path, and IsSpread says that it has others, such as one for each sub-agent.
	File     fact.Key `json:",omitzero"`
	IsSpread bool     `json:",omitzero"`
}

// mayLagBehind reports whether the source may not have reached a time. One file's progress says nothing of another's.
func (h heard) mayLagBehind(t fact.Time) bool { return h.Last < t || h.IsSpread }

// Watermark says how far the input has come.
type Watermark struct {
	// Now is llmtail's clock, to be held against each fact's Seen. A backfill has none, and gets no receipts for a next call.
	Now fact.Time
	// Final means that no more facts will come, so nothing waits.
	Final bool
}

// Ledger remembers what has left.
type Ledger interface {
	// Receipts returns this session's receipts whose End lies from one time to another, inclusive.
	Receipts(from, to fact.Time) []Receipt
	// Claimed reports whether any session has made the claim.
	Claimed(Claim) bool
}

// Claim recognises a request that a fork repeats under another session id.
type Claim struct {
	End      fact.Time
	Response fact.Key
}

// Settlement is the whole effect of one call of Settle. A follower commits all of it at once.
type Settlement struct {
	Result
	// Rest is the session for the next call.
	Rest     Session
	Receipts []Receipt
	Claims   []Claim
	// Due is when, on llmtail's clock, to call again even without new facts. Zero is never.
	Due fact.Time
}

// Settle gives out what is complete at the watermark. It changes none of its arguments.
func Settle(agent *fact.Agent, session Session, mark Watermark, ledger Ledger) Settlement {
	s := newSettling(agent, &session, mark)
	defer s.scratch.release()
	s.recall(&session, ledger)
	s.drafts = s.merge(s.chains())
	s.attachNotes()
	s.dropCopies(ledger)
	s.placeInPrompts()
	s.settleRequests()
	s.settleWarnings()
	s.settleTools()
	s.settlePrompts()
	s.keepTheRest()
	return s.out
}
