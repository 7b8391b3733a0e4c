package backfill

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"llmtail/correlate"
	"llmtail/emit/emittest"
	"llmtail/emit/metrics"
	"llmtail/internal/pipeline"
	"llmtail/parsers/fact"
)

// aroundMidnight is a request each 100 s for two hours, with a retry 150 s before its end.
func aroundMidnight(midnight fact.Time, filter pipeline.Filter) pipeline.Results {
	return func(yield func(*correlate.Result, fact.Time) bool) {
		place := correlate.Place{Agent: "agent", Origin: &fact.Origin{}, Trace: correlate.TraceID{1}}
		for i := range 72 {
			id, end := correlate.ID(i+1), midnight.Add(fact.Millis(i)*100*fact.Second-fact.Hour)
			inRequest := place
			inRequest.Parent = id
			result := &correlate.Result{
				Requests: []correlate.Request{{Place: place, ID: id, Success: true, Attempts: []correlate.Attempt{{End: end}}}},
				Retries:  []correlate.Retry{{Place: inRequest, ID: id, At: end.Add(-150 * fact.Second)}},
			}
			if filter.Apply(result); !yield(result, end.Add(-150*fact.Second)) {
				return
			}
		}
	}
}

// Prometheus takes a fall in a total for a restart, and counts all before it again.
func TestRunsOverAnyPeriodsAgreeOnEveryTotal(t *testing.T) {
	midnight := noon.Add(12 * fact.Hour)
	eachProtocol(t, acceptAll, func(t *testing.T, job *Job, r *emittest.Receiver) {
		random, wantSpans := rand.New(rand.NewPCG(1, 2)), 0
		periods := []pipeline.Filter{{}, {Since: midnight}, {Until: midnight}}
		for range 12 {
			since := midnight.Add(fact.Millis(random.IntN(7200))*fact.Second - fact.Hour)
			periods = append(periods, pipeline.Filter{Since: since, Until: since.Add(fact.Millis(random.IntN(3600)+1) * fact.Second)})
		}
		for _, job.Filter = range periods {
			job.Run(t.Context(), aroundMidnight(midnight, job.Reach()))
			selected, _ := Count(aroundMidnight(midnight, job.Filter))
			wantSpans += selected.Requests
		}
		got := r.Received()
		if spans := len(got.Named(".llm_request")); spans != wantSpans {
			t.Errorf("%d requests were sent, and the periods hold %d", spans, wantSpans)
		}
		latest := map[string]emittest.Point{}
		for _, p := range slices.SortedFunc(slices.Values(got.Points), func(a, b emittest.Point) int { return a.Time.Compare(b.Time) }) {
			key := fmt.Sprint(p.Metric, p.Time.Truncate(24*time.Hour))
			if before, isSeen := latest[key]; isSeen && (p.Count < before.Count || p.Time.Equal(before.Time) && p.Count != before.Count) {
				t.Fatalf("%s is %d at %v, and %d at %v", p.Metric, before.Count, before.Time, p.Count, p.Time)
			}
			latest[key] = p
		}
	})
}

func TestOnlyCumulativeMetricsReachBeforeThePeriod(t *testing.T) {
	midnight := noon.Add(12 * fact.Hour)
	for temporality, want := range map[string]int64{"cumulative": 36, "delta": 18} {
		eachProtocol(t, acceptAll, func(t *testing.T, job *Job, r *emittest.Receiver) {
			job.Filter.Since = midnight.Add(30 * fact.Minute)
			job.Metrics = metrics.Options{Getenv: func(string) string { return temporality }}
			account := strings.Join(job.Account(job.Run(t.Context(), aroundMidnight(midnight, job.Reach()))), "\n")
			var got int64
			for _, p := range r.Received().Points {
				if p.Metric == "llmtail.requests" && temporality == "delta" {
					got += p.Count
				} else if p.Metric == "llmtail.requests" {
					got = p.Count
				}
			}
			if got != want || !strings.Contains(account, "18 requests") || strings.Contains(account, "metrics count from 2026-03-11T00:00:00Z") != (want == 36) {
				t.Errorf("%s metrics count %d requests, want %d, and it says:\n%s", temporality, got, want, account)
			}
		})
	}
}
