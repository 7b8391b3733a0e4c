package metrics_test

import (
	"errors"
	"fmt"
	"testing"

	"llmtail/emit/emittest"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

type disk map[string][]byte

func (d disk) save(totals *metrics.Totals) {
	for key, value := range totals.Changes() {
		d[string(key)] = value
	}
}

func (d disk) all(yield func(key, value []byte) bool) {
	for key, value := range d {
		if !yield([]byte(key), value) {
			return
		}
	}
}

func counts(got *emittest.Received) (values []int64) {
	for _, point := range pointsOf(got, "llmtail.requests") {
		values = append(values, point.Count)
	}
	return values
}

func TestASeriesBeginsWithOneZeroAcrossOutageAndRestart(t *testing.T) {
	totals, stored := metrics.NewTotals(defaults), disk{}
	save := func() error { stored.save(totals); return nil }
	totals.Add(resultOf(request("m", noon)))
	outage := errors.New("outage")
	if err := totals.Export(noon, save, func(otlp.Batch) error { return outage }); !errors.Is(err, outage) {
		t.Fatal(err)
	}
	var got emittest.Received
	for minute := range fact.Millis(3) {
		if err := totals.Export(noon.Add((minute+1)*fact.Minute), save, got.Add); err != nil {
			t.Fatal(err)
		}
		totals = metrics.NewTotals(defaults)
		if err := totals.Load(stored.all); err != nil {
			t.Fatal(err)
		}
		if minute == 1 {
			totals.Add(resultOf(request("m", noon+1)))
		}
	}
	if fmt.Sprint(counts(&got)) != "[0 1 1 2]" {
		t.Errorf("got %v", counts(&got))
	}
	if points := pointsOf(&got, "llmtail.requests"); !points[3].Start.Equal(points[0].Time) || !points[0].Time.Before(points[1].Time) {
		t.Errorf("got %+v", points)
	}
}

func TestDeltasAdjoinAndTellOnlyOfGains(t *testing.T) {
	totals := metrics.NewTotals(options("TEMPORALITY_PREFERENCE", "Delta"))
	totals.Add(resultOf(request("m", noon), request("m", noon+1)))
	first, idle := export(t, totals, noon+1000), export(t, totals, noon+2000)
	quick := request("m", noon+2)
	quick.Attempts[0].Start = noon - 300
	totals.Add(resultOf(quick))
	before, after := last(first, "llmtail.request.duration"), last(export(t, totals, noon+3000), "llmtail.request.duration")
	if before.Count != 2 || len(idle.Points) != 0 || after.Count != 1 || after.Sum != 0.302 || after.Buckets[0] != 1 || !after.IsDelta || !after.Start.Equal(before.Time) {
		t.Errorf("got %+v, %d points, then %+v", before, len(idle.Points), after)
	}
}

func TestDamagedSeriesAreRefused(t *testing.T) {
	for _, stored := range []disk{{"{": []byte("{}")}, {`{"Instrument":99}`: []byte("{}")}, {"{}": []byte(`{"Total":{"Explicit":[1]}}`)}} {
		if metrics.NewTotals(defaults).Load(stored.all) == nil {
			t.Errorf("%q was loaded", stored)
		}
	}
}

func TestScrapeHasTheNamesThatPrometheusGivesOTLP(t *testing.T) {
	totals := metrics.NewTotals(defaults)
	totals.Add(resultOf(request("m", noon)))
	families, err := totals.Gather()
	var got []string
	for _, family := range families {
		first := family.GetMetric()[0]
		got = append(got, fmt.Sprint(family.GetName(), "=", first.GetCounter().GetValue()+first.GetHistogram().GetSampleSum()))
	}
	const want = "[agent_api_request_breakdown_milliseconds=0 llmtail_request_duration_seconds=0.5 llmtail_request_first_output_seconds=0.2 " +
		"llmtail_request_ttft_seconds=0.2 llmtail_requests_total=1 llmtail_tokens_total=100]"
	if fmt.Sprint(got) != want || err != nil {
		t.Errorf("got %v and %v", got, err)
	}
}
