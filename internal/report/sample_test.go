package report

import (
	"math"
	"math/rand/v2"
	"testing"

	"llmtail/parsers/fact"
)

func TestPercentilesAreByNearestRank(t *testing.T) {
	var s Sample
	if s.Add(fact.Number{}); s.Percentile(50).Known {
		t.Error("an unknown value gives a percentile")
	}
	for _, value := range []int64{1 << 40, 30, 0, 20} {
		s.Add(fact.Some(value))
	}
	for percent, want := range map[int]int64{1: 0, 25: 0, 26: 20, 50: 20, 75: 30, 99: 1 << 40} {
		if got := s.Percentile(percent); got != fact.Some(want) {
			t.Errorf("p%d is %v, want %d", percent, got, want)
		}
	}
}

func TestVerdictsTellAChangeFromChance(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	latencies := func(n int, median float64) *Sample {
		var s Sample
		for range n {
			s.Add(fact.Some(int64(median * math.Exp(random.NormFloat64()/2))))
		}
		return &s
	}
	falseAlarms := 0
	for range 500 {
		if compareFigure(TTFT, latencies(60, 1000), latencies(60, 1000)).Verdict != Similar {
			falseAlarms++
		}
	}
	if falseAlarms > 12 {
		t.Errorf("%d of 500 equal periods are said to differ, at a level of 1%%", falseAlarms)
	}
	for name, c := range map[string]struct {
		change Change
		want   Verdict
	}{
		"a later first token": {compareFigure(TTFT, latencies(100, 1000), latencies(100, 1500)), Worse},
		"faster generation":   {compareFigure(Speed, latencies(100, 1000), latencies(100, 1500)), Better},
		"a handful":           {compareFigure(TTFT, latencies(100, 1000), latencies(3, 9000)), TooFew},
		"more retries":        {compareRate("", "", Sum{200, 2}, Sum{200, 30}), Worse},
		"none in either":      {compareRate("", "", Sum{200, 0}, Sum{200, 0}), Similar},
	} {
		if c.change.Verdict != c.want {
			t.Errorf("%s is %s, want %s", name, c.change.Verdict, c.want)
		}
	}
}
