package correlate

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"llmtail/parsers/fact"
)

// ID is the stable id of a request, retry, tool call, sub-agent or prompt, and also its span id. Zero is none.
type ID uint64

// Bytes is the id as a span id.
func (id ID) Bytes() (b [8]byte) {
	binary.BigEndian.PutUint64(b[:], uint64(id))
	return b
}

func (id ID) String() string {
	b := id.Bytes()
	return hex.EncodeToString(b[:])
}

// Child derives the stable id of a part, such as the span of the nth attempt.
func (id ID) Child(kind string, n int) ID {
	return ID(fact.KeyOf(kind).With(int64(id)).With(int64(n)))
}

// TraceID is the stable id of one occurrence of a prompt. Zero is none.
type TraceID [16]byte

func (id TraceID) String() string { return hex.EncodeToString(id[:]) }

// Place says whose work something is, and where it belongs in a trace.
type Place struct {
	Agent, Version, Session string
	// Prompt is the agent's own prompt id, which can repeat.
	Prompt string
	// Subagent is the sub-agent's name or id, and empty for the main thread.
	Subagent string
	// Project is the last element of the working folder. It is never exported.
	Project string
	// Origin is never nil.
	Origin *fact.Origin
	Trace  TraceID
	// Parent is the enclosing span: a prompt, a sub-agent or, for a retry, its request.
	Parent ID
}

// Request is all the attempts at one answer.
type Request struct {
	Place
	ID                          ID
	Model, Provider, ResponseID string
	// Side marks a call that the agent made for itself.
	Side bool
	// Attempts is never empty. The last one has an End and decides the outcome.
	Attempts []Attempt
	Success  bool
	// The final attempt's stream, as in fact.Fact.
	FirstByte, FirstChunk, FirstAnswer fact.Time
	MaxGap                             fact.Number
	Tokens                             fact.Tokens
	// Flags has fact.Blind if Attempts may be missing some, and the final attempt's Unstreamed and Stated flags.
	Flags fact.Flags
}

// Attempt is one try at an answer. Either time may be unknown.
type Attempt struct {
	Start, End fact.Time
	Error      fact.Error
	// Delay is the backoff that followed, in milliseconds.
	Delay fact.Number
	// DelayStated means that the agent gave the delay. Otherwise it is the gap to the next attempt.
	DelayStated bool

	roundedDelay fact.Number
}

// Start is the first attempt's, and may be unknown.
func (r *Request) Start() fact.Time { return r.Attempts[0].Start }

// End is the final attempt's, and is always known.
func (r *Request) End() fact.Time { return r.Final().End }

// Final is the last attempt.
func (r *Request) Final() *Attempt { return &r.Attempts[len(r.Attempts)-1] }

// Retry is a failed attempt that the agent went on to retry. It leaves before its request ends.
// A warning that matches no request has no Trace and no Parent.
type Retry struct {
	Place
	ID    ID
	Model string
	// At is when the attempt failed or, if that is unknown, when the next one began.
	At fact.Time
	// Number counts the failed attempt from 1. It is unknown where earlier ones may be hidden.
	Number fact.Number
	Error  fact.Error
	// Delay is the backoff in milliseconds.
	Delay fact.Number
}

// Tool is one finished tool call.
type Tool struct {
	Place
	ID         ID
	Name       string
	Start, End fact.Time
	Success    bool
	// AwaitsPerson marks a tool whose time is a wait for a person.
	AwaitsPerson bool
}

// Group is the span around a prompt's work, or around a sub-agent's part of it.
type Group struct {
	Place
	ID         ID
	Start, End fact.Time
	// The sums cover a sub-agent's own requests, or all of a prompt's.
	Requests, Failures, Retries int
	Tokens                      fact.Tokens
	// RequestTime sums the durations that are known.
	RequestTime fact.Millis
}

// Result is what settled in one call. Each item is in exactly one Result.
type Result struct {
	// Requests are ordered by end time.
	Requests  []Request
	Retries   []Retry
	Tools     []Tool
	Subagents []Group
	Prompts   []Group

	// Late counts evidence about requests that had already left.
	Late int
	// Copies counts requests that another session or thread had told of first.
	Copies int
}

// SortRequests orders the requests by end time, keeping the order of those that end together.
func (r *Result) SortRequests() {
	slices.SortStableFunc(r.Requests, func(a, b Request) int { return cmp.Compare(a.End(), b.End()) })
}
