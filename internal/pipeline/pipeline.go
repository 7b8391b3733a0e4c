// Package pipeline joins the stages for the commands that read their input once: source, parsers, correlate.
package pipeline

import (
	"context"
	"iter"

	"llmtail/correlate"
	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Filter selects requests, and the retries, tools and prompts that go with them. The zero Filter selects all.
type Filter struct {
	// Since is inclusive and Until exclusive. They select by a request's end.
	Since, Until fact.Time
	// A request must match one entry of each list that is not empty, in any letter case.
	// A model may be a glob, and a session may be shortened.
	Agents, Models, Sessions []string
}

// Apply removes from a result what the filter does not select.
func (f *Filter) Apply(result *correlate.Result) {}

// File is what became of one log.
type File struct {
	Origin fact.Origin
	// Named says that the user gave this very file.
	Named bool
	// Formats is empty if the file was not recognised.
	Formats []parsers.Recognised
	// Lines counts its lines, and Skipped its records by reason.
	Lines   int64
	Skipped [parsers.ReadingCount]int64
	// Err says why the file could not be read to its end.
	Err error
}

// Logs holds the facts of some input, packed.
type Logs struct {
	// Err joins everything that was unreadable. The rest of the input was still read.
	Err error
}

// Load reads the input. each, if not nil, is told of every file, one at a time.
func Load(ctx context.Context, agents []*parsers.Agent, in source.Input, each func(*File)) *Logs {
	return &Logs{}
}

// Sessions correlates each session whole, in the order of their starts. It can be called again.
// With each result comes a horizon: no later result holds anything that ends before it.
func (l *Logs) Sessions(filter Filter) iter.Seq2[*correlate.Result, fact.Time] {
	return func(func(*correlate.Result, fact.Time) bool) {}
}

// Requests yields the requests of all sessions by end time.
func (l *Logs) Requests(filter Filter) iter.Seq[*correlate.Request] {
	return func(func(*correlate.Request) bool) {}
}
