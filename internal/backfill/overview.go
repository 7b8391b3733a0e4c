package backfill

import (
	"fmt"
	"maps"
	"slices"

	"llmtail/correlate"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/timing"
)

// Overview sums up printed requests by agent, for when most of them have scrolled away.
type Overview map[string]*tally

type tally struct {
	requests, failed, retried int
	// slowest has no id until a request has a duration.
	slowest   correlate.ID
	slowestMs int64
}

// Add counts a request.
func (o Overview) Add(r *correlate.Request, numbers *timing.Timing) {
	t := o[r.Agent]
	if t == nil {
		t = &tally{}
		o[r.Agent] = t
	}
	t.requests++
	if !r.Success {
		t.failed++
	}
	if len(r.Attempts) > 1 {
		t.retried++
	}
	if duration := numbers.Duration; duration.Known && (t.slowest == 0 || duration.Value > t.slowestMs) {
		t.slowest, t.slowestMs = r.ID, duration.Value
	}
}

// Print shows a row for each agent, and nothing if there is none.
func (o Overview) Print(screen *terminal.Screen) {
	if len(o) == 0 {
		return
	}
	fmt.Fprintln(screen)
	table := screen.Table(terminal.Column{Title: "AGENT"}, terminal.Column{Title: "REQUESTS", Right: true},
		terminal.Column{Title: "FAILED", Right: true}, terminal.Column{Title: "RETRIED", Right: true},
		terminal.Column{Title: "SLOWEST", Right: true}, terminal.Column{Title: "ITS ID", Drop: 1})
	count := func(n int) terminal.Text { return terminal.Plain.Of(terminal.Count(n)) }
	for _, agent := range slices.Sorted(maps.Keys(o)) {
		t, slowest, id := o[agent], terminal.Unknown, ""
		if t.slowest != 0 {
			slowest, id = terminal.Duration(t.slowestMs), rows.ShortID(t.slowest.String())
		}
		table.Row(terminal.Bold.Of(agent), count(t.requests), count(t.failed), count(t.retried), terminal.Plain.Of(slowest), terminal.Dim.Of(id))
	}
	table.Flush()
	fmt.Fprintln(screen)
}
