// Package report takes whole sessions and gives their statistics, and for one prompt its waterfall and cause.
package report

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Prompts yields each prompt of the sessions. Clone one to keep it.
// A prompt's time can only be split while it is whole, so no filter may have cut it.
func Prompts(sessions pipeline.Results) iter.Seq[*timing.Prompt] {
	return func(yield func(*timing.Prompt) bool) {
		for result := range sessions {
			prompts := timing.Prompts(result)
			for i := range prompts {
				if !yield(&prompts[i]) {
					return
				}
			}
		}
	}
}

// Options says what to report on.
type Options struct {
	// Filter selects requests. A prompt counts, whole, if one of its requests does.
	Filter pipeline.Filter
	// By is model, agent, day or project.
	By string
	// Baseline, if not nil, selects the requests of an earlier period.
	Baseline *pipeline.Filter
	// Slowest is how many of the slowest prompts to keep.
	Slowest int
}

// Period sums up what one filter selects.
type Period struct {
	Filter pipeline.Filter
	// First and Last are the ends of the first and the last request.
	First, Last fact.Time
	// Groups go by date or, largest first, by their requests.
	Groups []*Stats
	Total  Stats

	by     string
	groups map[string]*Stats
}

// Report is the answer to "where did the waiting go?".
type Report struct {
	Period
	// Baseline is nil unless one was asked for.
	Baseline *Period
	// Slowest is ordered by time, without waits for a person.
	Slowest []*timing.Prompt
	// Norms has learnt from every prompt, selected or not.
	Norms Norms
	// Negative counts the timings that were dropped from the selected requests.
	Negative int
}

// Build reads the prompts once, and keeps a few dozen bytes for each request.
func Build(prompts iter.Seq[*timing.Prompt], options Options) *Report {
	r := &Report{Period: Period{Filter: options.Filter, by: options.By, groups: map[string]*Stats{}}}
	if options.Baseline != nil {
		r.Baseline = &Period{Filter: *options.Baseline, by: options.By, groups: map[string]*Stats{}}
	}
	for p := range prompts {
		r.Norms.Add(p)
		last := r.addRequests(p, &r.Negative)
		if last != 0 {
			r.addPrompt(p, last)
			r.rank(p, options.Slowest)
		}
		// A prompt that straddles both periods counts in the later one.
		if r.Baseline != nil {
			if before := r.Baseline.addRequests(p, &r.Negative); before != 0 && last == 0 {
				r.Baseline.addPrompt(p, before)
			}
		}
	}
	if r.finish(); r.Baseline != nil {
		r.Baseline.finish()
	}
	return r
}

// By is what the groups are.
func (p *Period) By() string { return p.by }

// addRequests returns the end of the last request that it selected, if any.
func (p *Period) addRequests(prompt *timing.Prompt, negative *int) (last fact.Time) {
	for i := range prompt.Requests {
		if r := &prompt.Requests[i]; p.Filter.Selects(r.Request) {
			last = r.End()
			p.group(&r.Place, r.Model, last).addRequest(r)
			p.First, p.Last = fact.Earlier(p.First, last), max(p.Last, last)
			*negative += r.Timing.Negative
		}
	}
	return last
}

func (p *Period) addPrompt(prompt *timing.Prompt, last fact.Time) {
	stats := p.group(&prompt.Place, prompt.Model(), last)
	stats.Prompts++
	stats.Time.Add(&prompt.Split)
}

func (p *Period) group(place *correlate.Place, model string, end fact.Time) *Stats {
	key := model
	switch p.by {
	case "agent":
		key = place.Agent
	case "project":
		key = place.Project
	case "day":
		key = end.UTC().Local().Format(time.DateOnly)
	}
	stats := p.groups[key]
	if stats == nil {
		stats = &Stats{Key: key}
		p.groups[key] = stats
	}
	return stats
}

func (p *Period) finish() {
	p.Groups = slices.SortedFunc(maps.Values(p.groups), func(a, b *Stats) int {
		if p.by == "day" {
			return cmp.Compare(a.Key, b.Key)
		}
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Key, b.Key))
	})
	for _, stats := range p.Groups {
		p.Total.merge(stats)
	}
}

func (r *Report) rank(p *timing.Prompt, most int) {
	at, _ := slices.BinarySearchFunc(r.Slowest, p, slowerFirst)
	if at < most && p.Split.Active() > 0 {
		r.Slowest = slices.Insert(r.Slowest[:min(len(r.Slowest), most-1)], at, p.Clone())
	}
}

func slowerFirst(a, b *timing.Prompt) int {
	return cmp.Or(cmp.Compare(b.Split.Active(), a.Split.Active()), cmp.Compare(a.End, b.End), slices.Compare(a.Trace[:], b.Trace[:]))
}
