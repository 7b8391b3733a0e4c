// Package page takes prompts and gives one HTML file that works offline: sums over all of their requests,
// and the slowest requests with their waterfalls. Its size is bounded whatever the input.
package page

import (
	"iter"

	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/rows"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// figures are in the order of FIGURES in assets/data.js.
var figures = [...]report.Figure{report.Duration, report.TTFT, report.FirstOutput, report.FirstByte, report.Speed}

// Page gathers what the file shows.
type Page struct {
	filter pipeline.Filter
	agents []*parsers.Agent

	series   index[series]
	statuses index[string]
	requests []requestRecord
	prompts  []promptRecord
	slowest  ranking
}

// series names an agent, a model and a project: the dimensions that the page filters by.
type series [3]string

// moment places a record in a series and on the local clock.
type moment struct {
	series int
	clock  int64
}

type requestRecord struct {
	moment
	// values are by figure, and -1 if unknown.
	values                 [len(figures)]int64
	isFailed, showsRetries bool
	// errors has the status of each failed attempt, the final one included.
	errors []int
}

type promptRecord struct {
	moment
	split timing.Split
}

// New makes a page of the requests that the filter selects. The agents know which switches reveal more.
func New(filter pipeline.Filter, agents []*parsers.Agent) *Page {
	return &Page{filter: filter, agents: agents}
}

// Watch passes the prompts on and takes note of each, so that a report and its page need only one reading.
func (p *Page) Watch(prompts iter.Seq[*timing.Prompt]) iter.Seq[*timing.Prompt] {
	return func(yield func(*timing.Prompt) bool) {
		for prompt := range prompts {
			if p.add(prompt); !yield(prompt) {
				return
			}
		}
	}
}

func (p *Page) add(prompt *timing.Prompt) {
	var last fact.Time
	var kept *timing.Prompt
	for i := range prompt.Requests {
		r := &prompt.Requests[i]
		if !p.filter.Selects(r.Request) {
			continue
		}
		last = r.End()
		p.requests = append(p.requests, p.record(r))
		if p.slowest.admits(r) {
			if kept == nil {
				kept = prompt.Clone()
			}
			p.slowest.add(ranked{&kept.Requests[i], kept, p.requests[len(p.requests)-1].moment})
		}
	}
	if last != 0 {
		at := moment{p.series.of(series{prompt.Agent, prompt.Model(), prompt.Project}), clockOf(last)}
		p.prompts = append(p.prompts, promptRecord{at, prompt.Split})
	}
}

func (p *Page) record(r *timing.Request) requestRecord {
	record := requestRecord{
		moment:   moment{p.series.of(series{r.Agent, r.Model, r.Project}), clockOf(r.End())},
		isFailed: !r.Success, showsRetries: r.Timing.Attempt.Known,
	}
	for i, figure := range figures {
		record.values[i] = -1
		if n := figure.Of(&r.Timing); n.Known {
			record.values[i] = n.Value
		}
	}
	for i := range r.Attempts {
		if i < len(r.Attempts)-1 || !r.Success {
			record.errors = append(record.errors, p.statuses.of(rows.Failure(r.Attempts[i].Error)))
		}
	}
	return record
}

// clockOf is the local clock's reading as if it were UTC, so that the page shows the same days wherever it is opened.
func clockOf(t fact.Time) int64 {
	local := t.UTC().Local()
	_, offset := local.Zone()
	return local.UnixMilli() + 1000*int64(offset)
}

// index numbers keys in the order in which they first come. The zero index is ready.
type index[K comparable] struct {
	keys    []K
	numbers map[K]int
}

func (x *index[K]) of(key K) int {
	number, found := x.numbers[key]
	if !found {
		if x.numbers == nil {
			x.numbers = map[K]int{}
		}
		number, x.numbers[key], x.keys = len(x.keys), len(x.keys), append(x.keys, key)
	}
	return number
}
