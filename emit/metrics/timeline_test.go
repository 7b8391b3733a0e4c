package metrics_test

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
	"llmtail/parsers/fact"
)

var nextYear = noon.Add(365 * 24 * fact.Hour)

// backfill takes requests in order of their ends.
func backfill(t *testing.T, o metrics.Options, step fact.Millis, now fact.Time, requests ...correlate.Request) *emittest.Received {
	var got emittest.Received
	timeline := metrics.NewTimeline(o, step, into(t, &got))
	for _, r := range requests {
		timeline.Add(resultOf(r), r.End())
	}
	timeline.Finish(now)
	return &got
}

func at(clock string) fact.Time { return fact.ParseTime("2026-03-" + clock + "Z") }

func TestTimeAxis(t *testing.T) {
	for name, c := range map[string]struct {
		options metrics.Options
		now     fact.Time
		ends    []string
		want    string
	}{
		"six steps before and five after": {defaults, nextYear, []string{"10T12:00:30"},
			"11:55=0 11:56=0 11:57=0 11:58=0 11:59=0 12:00=0 12:01=1 12:02=1 12:03=1 12:04=1 12:05=1 12:06=1"},
		"midnight restarts the totals": {defaults, nextYear, []string{"10T23:58:10", "11T00:00:00"},
			"23:53=0 23:54=0 23:55=0 23:56=0 23:57=0 23:58=0 23:59=1 23:59:59.999=1 00:00=0 00:01=1 00:02=1 00:03=1 00:04=1 00:05=1 00:06=1"},
		"no repeat lies beyond now":         {defaults, at("10T00:03:20"), []string{"10T00:01:30"}, "00:00=0 00:01=0 00:02=1 00:03=1"},
		"an open step ends with its change": {defaults, at("10T00:01:40"), []string{"10T00:01:30"}, "00:00=0 00:01=0 00:01:30.001=1"},
		"deltas":                            {options("TEMPORALITY_PREFERENCE", "delta"), nextYear, []string{"10T12:00:30", "10T12:00:40", "10T12:03:00"}, "12:01=2 12:04=1"},
	} {
		var requests []correlate.Request
		for _, end := range c.ends {
			requests = append(requests, request("m", at(end)))
		}
		var got []string
		for _, p := range pointsOf(backfill(t, c.options, fact.Minute, c.now, requests...), "llmtail.requests") {
			got = append(got, fmt.Sprint(strings.TrimSuffix(p.Time.Format("15:04:05.999"), ":00"), "=", p.Count))
			if p.Attributes["llmtail.mode"] != "backfill" || p.Start.After(p.Time) {
				t.Errorf("%s: got %+v", name, p)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, strings.Join(got, " "), c.want)
		}
	}
}

// traffic is bursts and silences over some days, with two models.
func traffic(seed uint64, count int) (requests []correlate.Request) {
	random, end := rand.New(rand.NewPCG(seed, 0)), noon
	for range count {
		end += 1 + fact.Time(random.Int64N([]int64{1000, 120_000, 900_000, 10 * 3_600_000}[random.IntN(4)]))
		requests = append(requests, request(fmt.Sprint("model", random.IntN(2)), end))
	}
	return requests
}

// increase sums the requests as Prometheus does, and fails on what Prometheus would refuse or miss.
func increase(t *testing.T, got *emittest.Received) (total int64) {
	t.Helper()
	latest := map[any]emittest.Point{}
	for _, p := range pointsOf(got, "llmtail.requests") {
		before := latest[p.Attributes["model"]]
		isNewDay := !p.Time.Truncate(24 * time.Hour).Equal(before.Time.Truncate(24 * time.Hour))
		if !p.Time.After(before.Time) || isNewDay && p.Count != 0 || !isNewDay && (p.Count < before.Count || !p.Start.Equal(before.Start)) {
			t.Fatalf("%+v follows %+v", p, before)
		}
		total += max(p.Count-before.Count, 0)
		latest[p.Attributes["model"]] = p
	}
	return total
}

func TestALaterRunChangesNothingAlreadySent(t *testing.T) {
	for seed, step := range []fact.Millis{fact.Second, fact.Minute, fact.Minute, 7 * fact.Minute, 5 * fact.Hour, 24 * fact.Hour} {
		requests := traffic(uint64(seed), 20)
		whole := backfill(t, defaults, step, nextYear, requests...)
		if total := increase(t, whole); total != 20 {
			t.Errorf("step %d: the points count %d requests", step, total)
		}
		sent := map[string]emittest.Point{}
		for _, p := range whole.Points {
			sent[p.Series()+p.Time.String()] = p
		}
		for _, cut := range []int{5, 14} {
			// The earlier run took place just before the next request.
			earlier := backfill(t, defaults, step, requests[cut].End()-1, requests[:cut]...)
			if total := increase(t, earlier); total != int64(cut) {
				t.Errorf("step %d: the points count %d of %d requests", step, total, cut)
			}
			for _, p := range earlier.Points {
				later, isRepeated := sent[p.Series()+p.Time.String()]
				if isOpenStep := p.Time.Equal((requests[cut-1].End() + 1).UTC()); isRepeated && fmt.Sprint(later) != fmt.Sprint(p) || !isRepeated && !isOpenStep {
					t.Fatalf("step %d: %+v became %+v", step, p, later)
				}
			}
		}
	}
}

func TestADayIsTheSameWithoutTheDaysBefore(t *testing.T) {
	requests, midnight := traffic(9, 30), at("11T00:00:00")
	from := slices.IndexFunc(requests, func(r correlate.Request) bool { return r.End() >= midnight })
	describe := func(got *emittest.Received) (points []string) {
		for _, p := range got.Points {
			if !p.Time.Before(midnight.UTC()) {
				points = append(points, fmt.Sprint(p))
			}
		}
		return slices.Sorted(slices.Values(points))
	}
	whole, part := describe(backfill(t, defaults, fact.Minute, nextYear, requests...)), describe(backfill(t, defaults, fact.Minute, nextYear, requests[from:]...))
	if len(part) == 0 || !slices.Equal(whole, part) {
		t.Errorf("%d points differ from %d", len(part), len(whole))
	}
}

func TestOverlappingSessionsAreMergedByTime(t *testing.T) {
	const sessions, length = 100, 100
	var got emittest.Received
	timeline := metrics.NewTimeline(defaults, fact.Minute, into(t, &got))
	for session := range fact.Millis(sessions) {
		result := resultOf()
		for i := range fact.Millis(length) {
			result.Requests = append(result.Requests, request("m", noon.Add(session*fact.Minute+i*7*fact.Second)))
		}
		timeline.Add(result, noon.Add((session+1)*fact.Minute))
	}
	timeline.Finish(nextYear)
	for _, p := range pointsOf(&got, "llmtail.requests") {
		var want int64
		for session := range fact.Millis(sessions) {
			elapsed := fact.TimeOf(p.Time) - noon.Add(session*fact.Minute)
			want += min(max(int64(elapsed+6999)/7000, 0), length)
		}
		if p.Count != want {
			t.Fatalf("%v counts %d, want %d", p.Time, p.Count, want)
		}
	}
	if total := increase(t, &got); total != sessions*length {
		t.Errorf("the points count %d requests", total)
	}
}
