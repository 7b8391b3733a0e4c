// Package correlate turns the facts of one session into its prompts, requests and attempts.
//
// Settle is a pure function. A backfill calls it once for each session. A follower stores the
// Session that it returns, adds new facts and calls it again.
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
	// Memory must be kept for as long as the session may go on.
	Memory Memory `json:",omitzero"`
}

// Memory is what later facts need to know about those that have settled.
type Memory struct{}

// Watermark says how far the input has come.
type Watermark struct {
	// Now is llmtail's clock, to be held against each fact's Seen.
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

// Receipt recognises further evidence about something that has left. It is stored through its
// MarshalBinary, under its session, End and ID.
type Receipt struct {
	ID  ID
	End fact.Time
}

// MarshalBinary encodes the receipt.
func (r Receipt) MarshalBinary() ([]byte, error) { return nil, nil }

// UnmarshalBinary decodes what MarshalBinary wrote.
func (r *Receipt) UnmarshalBinary([]byte) error { return nil }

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

// Settle gives out what is complete at the watermark. It may reorder session.Facts.
func Settle(agent *fact.Agent, session Session, mark Watermark, ledger Ledger) Settlement {
	return Settlement{Rest: session}
}

// Adopt moves the facts of a session that turned out to be a sub-agent onto a thread of its topmost ancestor.
func Adopt(f *fact.Fact, ancestor string) {}

// Nearest lists the indices of the paths that a log without session ids speaks for: those in its own
// container or, for a file, those under the nearest enclosing folder that has any.
func Nearest(log *fact.Origin, sessions []*fact.Origin) []int { return nil }

// Share hands the facts of a log without session ids to the nearby sessions that they speak for, by
// appending to their Facts. It returns those that must wait for a later call, and those that belong to the session "".
func Share(agent *fact.Agent, loose []fact.Fact, nearby []*Session, mark Watermark) (waiting, unowned []fact.Fact) {
	return nil, loose
}
