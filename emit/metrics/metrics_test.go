package metrics_test

import (
	"fmt"
	"math"
	"testing"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

var (
	noon   = fact.ParseTime("2026-03-10T12:00:00Z")
	origin = &fact.Origin{User: "ana", Namespace: "ci", Pod: "job-1"}
)

// request succeeds at end, after 200 ms of waiting and 300 ms of sampling.
func request(model string, end fact.Time) correlate.Request {
	return correlate.Request{
		Place: correlate.Place{Agent: "agent", Version: "1.0", Session: "s", Origin: origin, Trace: correlate.TraceID{1}},
		ID:    correlate.ID(end), Model: model, Success: true, FirstChunk: end - 300,
		Attempts: []correlate.Attempt{{Start: end - 500, End: end}},
		Tokens:   fact.Tokens{Input: fact.Some(100), Output: fact.Some(60)},
	}
}

func resultOf(requests ...correlate.Request) *correlate.Result {
	return &correlate.Result{Requests: requests}
}

// options sets one of the OTEL_EXPORTER_OTLP_METRICS_ variables.
func options(variable, value string) metrics.Options {
	return metrics.Options{Instance: "writer", Host: emit.Host{Name: "box"}, Getenv: func(name string) string {
		return map[string]string{"OTEL_EXPORTER_OTLP_METRICS_" + variable: value}[name]
	}}
}

var defaults = options("", "")

func export(t *testing.T, totals *metrics.Totals, now fact.Time) *emittest.Received {
	t.Helper()
	var got emittest.Received
	if err := totals.Export(now, func() error { return nil }, got.Add); err != nil {
		t.Fatal(err)
	}
	return &got
}

func count(t *testing.T, o metrics.Options, result *correlate.Result) *emittest.Received {
	totals := metrics.NewTotals(o)
	totals.Add(result)
	return export(t, totals, noon.Add(fact.Hour))
}

func into(t *testing.T, got *emittest.Received) func(otlp.Batch) {
	return func(batch otlp.Batch) {
		if err := got.Add(batch); err != nil {
			t.Fatal(err)
		}
	}
}

func pointsOf(got *emittest.Received, metric string) (points []emittest.Point) {
	for _, point := range got.Points {
		if point.Metric == metric {
			points = append(points, point)
		}
	}
	return points
}

func last(got *emittest.Received, metric string) emittest.Point {
	points := pointsOf(got, metric)
	return points[len(points)-1]
}

func TestBreakdown(t *testing.T) {
	for want, change := range map[string]func(*correlate.Request){
		"map[network_latency:200 request_preparation:0 response_processing:300]": func(*correlate.Request) {},
		"map[request_preparation:0 response_processing:500]":                     func(r *correlate.Request) { r.FirstChunk, r.Flags = 0, fact.Unstreamed },
		"map[request_preparation:0]":                                             func(r *correlate.Request) { r.FirstChunk = 0 },
		"map[response_processing:300]":                                           func(r *correlate.Request) { r.Flags = fact.Blind },
		"map[]":                                                                  func(r *correlate.Request) { r.FirstChunk, r.Attempts[0].Start = 0, 0 },
		"map[request_preparation 503:0]": func(r *correlate.Request) {
			r.FirstChunk, r.Success, r.Attempts[0].Error = 0, false, fact.Error{Status: 503}
		},
	} {
		r := request("m", noon)
		change(&r)
		got, sums := count(t, defaults, resultOf(r)), map[string]float64{}
		for _, p := range pointsOf(got, "agent.api.request.breakdown") {
			key := p.Attributes["phase"].(string)
			if failure, ok := p.Attributes["error.type"].(string); ok {
				key += " " + failure
			}
			if sums[key] = p.Sum; p.Unit != "ms" || p.Bounds[len(p.Bounds)-1] != 600_000 {
				t.Errorf("got %+v", p)
			}
		}
		if fmt.Sprint(sums) != want || got.Total("llmtail.requests") != 1 {
			t.Errorf("got %v and %d requests, want %s and 1", sums, got.Total("llmtail.requests"), want)
		}
	}
}

func TestAttributesAndResource(t *testing.T) {
	result := resultOf(request("m", noon))
	result.Retries = []correlate.Retry{{Place: result.Requests[0].Place, Model: "m", At: noon}}
	got := count(t, defaults, result)
	retries := last(got, "llmtail.retries")
	if got, want := fmt.Sprint(retries.Attributes, retries.Resource),
		"map[agent:agent k8s.namespace.name:ci llmtail.mode:live model:m status_code:none user.name:ana] "+
			"map[host.name:box service.instance.id:writer service.name:agent]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got.Total("llmtail.tokens", "type", "input") != 100 || got.Total("llmtail.tokens", "type", "output") != 60 || len(pointsOf(got, "llmtail.tokens")) != 4 {
		t.Errorf("got the tokens %+v", pointsOf(got, "llmtail.tokens"))
	}
	byPod := defaults
	byPod.PointAttributes = []string{"k8s.pod.name"}
	if a := last(count(t, byPod, result), "llmtail.requests").Attributes; a["k8s.pod.name"] != "job-1" || a["user.name"] != nil {
		t.Errorf("got %v", a)
	}
}

func TestEachDurationLiesInItsBucket(t *testing.T) {
	explicit := options("DEFAULT_HISTOGRAM_AGGREGATION", "explicit_bucket_histogram")
	for _, ms := range []fact.Time{1, 125, 999, 1000, 1001, 2000, 12_000, 600_000} {
		r, seconds := request("m", noon), float64(ms)/1000
		r.Attempts[0].Start = noon - ms
		p := last(count(t, defaults, resultOf(r)), "llmtail.request.duration")
		bound := func(index int) float64 { return math.Exp2(float64(index) / math.Exp2(float64(p.Scale))) }
		if p.Scale < 3 || len(p.Buckets) != 1 || p.Sum != seconds || seconds <= bound(p.Offset) || seconds > bound(p.Offset+1) {
			t.Errorf("%v s gives %+v", seconds, p)
		}
		p = last(count(t, explicit, resultOf(r)), "llmtail.request.duration")
		for i := 1; i < len(p.Bounds); i++ {
			if isInside := p.Bounds[i-1] < seconds && seconds <= p.Bounds[i]; isInside != (p.Buckets[i] == 1) {
				t.Errorf("%v s gives %+v", seconds, p)
			}
		}
		if len(p.Bounds) == 0 {
			t.Error("the variable gave no explicit buckets")
		}
	}
}

func TestSlowestIsTheExemplar(t *testing.T) {
	slow := request("m", noon+1)
	slow.Attempts[0].Start -= 5000
	got := count(t, defaults, resultOf(request("m", noon), slow, request("m", noon+2)))
	if p := last(got, "llmtail.request.duration"); p.Exemplar != slow.ID.String() {
		t.Errorf("got %+v", p)
	}
}

func TestOverflowKeepsTheSums(t *testing.T) {
	capped, result := defaults, resultOf()
	capped.MaxSeries = 20
	for i := range 200 {
		result.Requests = append(result.Requests, request(fmt.Sprint("model", i), noon))
	}
	got := count(t, capped, result)
	if got.Total("llmtail.requests") != 200 || got.Total("llmtail.requests", "otel.metric.overflow", "true") != 197 || len(got.Points) > 2*30 {
		t.Errorf("%d points count %d requests", len(got.Points), got.Total("llmtail.requests"))
	}
}
