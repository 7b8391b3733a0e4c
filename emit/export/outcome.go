package export

import (
	"math/rand/v2"
	"strings"
	"time"
	"unicode"

	"llmtail/emit/otlp"
)

// Verdict is what a destination made of a batch.
type Verdict int

// Only Accepted and Refused finish a batch.
const (
	// Accepted means all of it.
	Accepted Verdict = iota
	// Refused means that the destination rejected some or all of the data itself. It must not be sent again.
	Refused
	// Unsupported means that the destination lacks the signal or, if it lacks them all, that the address is wrong.
	Unsupported
	// Unavailable is an outage or throttling, which time should mend.
	Unavailable
	// Misconfigured is a failure of authentication, TLS or protocol, which somebody must mend.
	Misconfigured
	// Failed is any other error. OTLP does not count it as transient, but neither does it blame the data.
	Failed
	// tooLarge never leaves Send, which splits the batch.
	tooLarge
)

func (v Verdict) String() string {
	return [...]string{"accepted", "refused", "unsupported", "unavailable", "misconfigured", "failed", "too large"}[v]
}

// Outcome is the result of one Send.
type Outcome struct {
	Verdict Verdict
	// Accepted and Refused count items. They add up to the batch's count unless Keep is true.
	Accepted, Refused int
	// Rest is what is still to send if Keep is true: the batch, or what is left of it after a split.
	Rest []otlp.Batch
	// RetryAfter is the wait that the destination asked for, if any.
	RetryAfter time.Duration
	// Err says what went wrong, and often the cure. With Accepted, it is a warning from the destination.
	Err error
}

// Keep reports whether the batch must be sent again later.
func (o Outcome) Keep() bool { return o.Verdict != Accepted && o.Verdict != Refused }

const (
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 30 * time.Second
	// maxRetryAfter keeps a mistaken header from stopping export for days.
	maxRetryAfter = time.Hour
)

// Backoff spaces the tries of one sender. The zero Backoff is ready.
type Backoff struct{ ceiling time.Duration }

// Next is how long to wait after an outcome: not at all if its batch is finished, and otherwise
// twice as long each time, with jitter, and never less than the destination asked for.
func (b *Backoff) Next(o Outcome) time.Duration {
	if !o.Keep() {
		b.ceiling = 0
		return 0
	}
	b.ceiling = min(max(2*b.ceiling, firstBackoff), lastBackoff)
	return max(b.ceiling/2+rand.N(b.ceiling/2), min(o.RetryAfter, maxRetryAfter))
}

// plain makes a server's words fit for one line of a terminal.
func plain(text string) string {
	const maxBytes = 400
	text = strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
