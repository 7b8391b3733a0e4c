package page_test

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/report/page"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

type prompts = iter.Seq[*timing.Prompt]

func recorded(t testing.TB) prompts {
	t.Helper()
	agents, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	logs := pipeline.Load(t.Context(), agents, source.Input{Paths: []string{"../../../testdata/logs"}}, nil)
	if logs.Err != nil {
		t.Fatal(logs.Err)
	}
	return report.Prompts(logs.Sessions(pipeline.Filter{}))
}

func watched(input prompts, filter pipeline.Filter) (*page.Page, *report.Report) {
	p := page.New(filter, nil)
	return p, report.Build(p.Watch(input), report.Options{Filter: filter, By: "model"})
}

func saved(t testing.TB, input prompts) (path string, r *report.Report) {
	t.Helper()
	p, r := watched(input, pipeline.Filter{})
	path = filepath.Join(t.TempDir(), "report.html")
	if err := p.Save(path, r); err != nil {
		t.Fatal(err)
	}
	return path, r
}

var firstDay = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.Local)

// month makes up 30 days of work, the same each time. edit may change each prompt.
func month(requests int, edit func(*correlate.Result)) prompts {
	return report.Prompts(func(yield func(*correlate.Result, fact.Time) bool) {
		w := workload{Rand: rand.New(rand.NewPCG(1, 2))}
		for left := requests; left > 0; {
			result := w.prompt(min(1+int(w.ExpFloat64()*7), left))
			if left -= len(result.Requests); edit != nil {
				edit(result)
			}
			if !yield(result, 0) {
				return
			}
		}
	})
}

type workload struct {
	*rand.Rand
	now fact.Time
	// isOutage makes first tokens slow and retries likely.
	isOutage bool
}

type model struct {
	agent, name string
	ttft, speed float64
	flags       fact.Flags
}

var models = []model{
	{"qwen-code", "qwen3-coder-plus", 1400, 70, 0}, {"claude-code", "claude-opus", 2600, 45, 0}, {"claude-code", "claude-haiku", 500, 160, 0},
	{"gemini-cli", "gemini-pro", 4200, 110, 0}, {"codex", "gpt-codex", 3100, 60, fact.Blind}, {"qwen-code", "qwen3-flash", 600, 190, 0},
}

func (w *workload) around(median, spread float64) int64 {
	return 1 + int64(median*math.Exp(spread*w.NormFloat64()))
}

func (w *workload) spend(median, spread float64) fact.Time {
	w.now += fact.Time(w.around(median, spread))
	return w.now
}

func (w *workload) attempt(median float64) correlate.Attempt {
	start := w.now
	return correlate.Attempt{Start: start, End: w.spend(median, 0.5)}
}

func (w *workload) prompt(requests int) *correlate.Result {
	m, day := models[min(w.IntN(len(models)+2), w.IntN(len(models)))], w.IntN(30)
	place := correlate.Place{
		Agent: m.agent, Session: fmt.Sprintf("%016x", w.Uint64()), Project: fmt.Sprint("service-", w.IntN(1+w.IntN(12))), Origin: &fact.Origin{},
	}
	binary.BigEndian.PutUint64(place.Trace[:], w.Uint64())
	w.now = fact.TimeOf(firstDay.AddDate(0, 0, day).Add(time.Duration((14 + 3*w.NormFloat64()) * float64(time.Hour))))
	w.isOutage = day == 17
	result := &correlate.Result{}
	for i := range requests {
		if i > 0 {
			result.Tools = append(result.Tools, correlate.Tool{
				Place: place, Name: []string{"read_file", "edit", "shell"}[w.IntN(3)], Start: w.spend(20, 0.5), End: w.spend(400, 1.8), Success: true,
			})
		}
		result.Requests = append(result.Requests, w.request(place, m))
	}
	return result
}

func (w *workload) request(place correlate.Place, m model) correlate.Request {
	r := correlate.Request{Place: place, ID: correlate.ID(w.Uint64()), Model: m.name, Flags: m.flags, Success: w.IntN(150) > 0}
	failure := func() fact.Error { return fact.Error{Status: []int{429, 429, 429, 503, 503, 500}[w.IntN(6)]} }
	retryChance := 0.02
	if w.isOutage {
		retryChance, m.ttft = 0.4, 3*m.ttft
	}
	for m.flags == 0 && len(r.Attempts) < 7 && w.Float64() < retryChance {
		attempt := w.attempt(700)
		attempt.Error = failure()
		attempt.Delay = w.spend(float64(int(1500)<<len(r.Attempts)), 0.2).Since(attempt.End)
		r.Attempts = append(r.Attempts, attempt)
	}
	final := w.attempt(m.ttft)
	if r.Success {
		r.FirstChunk, r.Tokens = final.End, fact.Tokens{Input: fact.Some(w.around(30_000, 0.7)), Output: fact.Some(w.around(220, 1))}
		final.End = w.spend(1000*float64(r.Tokens.Output.Value)/m.speed, 0.2)
	} else {
		final.Error = failure()
	}
	r.Attempts = append(r.Attempts, final)
	return r
}
