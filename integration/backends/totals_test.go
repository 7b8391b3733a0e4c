//go:build integration && linux

package backends

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"
)

// A series' very first request is the one that Prometheus loses most easily.
func TestSparseTraffic(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	follow(t, logs, t.TempDir(), s.startMetrics()...)
	sent := justEnded(1, time.Second).logAs(t, logs, "ada")
	s.awaitLive(sent)

	// Without a repeat of the unchanged total, the series would go stale.
	time.Sleep(15 * time.Second)
	s.awaitData(fmt.Sprintf("timestamp(llmtail_requests_total) > %d", time.Now().Unix()))
	s.awaitLive(sent)

	sent = append(sent, justEnded(1, 2*time.Second).logAs(t, logs, "ada")...)
	sent = append(sent, justEnded(1, time.Second).logAs(t, logs, "bob")...)
	s.awaitLive(sent)
}

func TestScraping(t *testing.T) {
	s, logs, state := newSite(t), t.TempDir(), t.TempDir()
	s.startPrometheus()
	follower := follow(t, logs, state, "--listen", s.address(llmtailListen))
	sent := justEnded(1, time.Second).logAs(t, logs, "ada")
	s.awaitLive(sent)

	follower.stop(syscall.SIGKILL)
	sent = append(sent, justEnded(10, time.Second).logAs(t, logs, "ada")...)
	s.awaitData("up == 0")
	follow(t, logs, state, "--listen", s.address(llmtailListen))
	s.awaitLive(sent)
	must(t, s.gives("histogram_quantile(0.5, llmtail_request_ttft_seconds)", time.Now(), 1, bucketWidth))
}

func TestScrapingAndPushingCountOnce(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	follow(t, logs, t.TempDir(), append(s.startMetrics(), "--listen", s.address(llmtailListen))...)
	sent := justEnded(5, time.Second).logAs(t, logs, "ada")
	s.awaitData("llmtail_settled_requests_total == 5")
	s.awaitLive(sent)
}

func TestShortLivedPodsOnANode(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	follow(t, logs, t.TempDir(), s.startMetrics()...)
	var sent traffic
	for range 3 {
		var pods []string
		for i, r := range justEnded(10, time.Second) {
			pods, sent = append(pods, traffic{r}.logInPod(t, logs, []string{"ci", "dev"}[i%2])), append(sent, r)
		}
		s.awaitLive(sent)
		for _, pod := range pods {
			must(t, os.RemoveAll(pod))
		}
	}
	must(t, s.gives(`llmtail_requests_total{k8s_namespace_name="ci"}`, time.Now(), 15, exactly))
	// Two namespaces with two outcomes: the pods add no series.
	must(t, s.gives("count(llmtail_requests_total)", time.Now(), 4, exactly))
}

// Each sidecar has a state of its own, and ends with its pod, long before a regular export.
func TestShortLivedPodsWithSidecars(t *testing.T) {
	s := newSite(t)
	flags := append(s.startMetrics(), "--settle-on-exit")
	var sent traffic
	for n := 1; n <= 5; n++ {
		logs := t.TempDir()
		sidecar := follow(t, logs, t.TempDir(), flags...)
		sent = append(sent, justEnded(n, time.Second).logAs(t, logs, "agent")...)
		sidecar.drain(t)
	}
	s.awaitLive(sent)
}

func TestRestarts(t *testing.T) {
	s, logs, state := newSite(t), t.TempDir(), t.TempDir()
	flags := s.startMetrics()
	follower := follow(t, logs, state, flags...)
	var sent traffic
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		sent = append(sent, justEnded(5, time.Second).logAs(t, logs, "ada")...)
		s.awaitLive(sent)
		// Some arrive as it stops, and some while it is down.
		sent = append(sent, justEnded(5, time.Second).logAs(t, logs, "ada")...)
		follower.stop(signal)
		sent = append(sent, burst(5, time.Now(), time.Second).logAs(t, logs, "bob")...)
		follower = follow(t, logs, state, flags...)
	}
	s.awaitLive(sent)
	must(t, s.gives("resets(llmtail_requests_total[1h])", time.Now(), 0, exactly))
}

func TestOutageBehindTheCollector(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	s.startCollector(nil)
	follower := follow(t, logs, t.TempDir(), "--endpoint", s.url(collectorHTTP))
	sent := justEnded(5, time.Second).logAs(t, logs, "ada")
	eventually(t, func() error { return contains(follower.output(), "cannot send spans", "cannot send metric points") })
	s.startJaeger()
	s.startPrometheus()
	s.awaitLive(sent)
	s.awaitRequestSpans(sent)
}

func TestBackfillAgainOverMoreDays(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	flags := s.startMetrics()
	// Sparse days, with requests at the very edges of each.
	days := map[int]traffic{}
	write := func(daysAgo int) {
		for i, offset := range []time.Duration{10 * time.Second, 9 * time.Hour, 15*time.Hour + 7*time.Minute, day - time.Second} {
			requests := burst(1+(daysAgo+i)%5, midnight(daysAgo).Add(offset), time.Duration(daysAgo+i)*300*time.Millisecond)
			days[daysAgo] = append(days[daysAgo], requests.logAs(t, logs, "ada")...)
		}
	}
	// Later days, earlier days, and then nothing new.
	for _, added := range [][]int{{5, 4}, {3, 2}, {7, 6}, {}} {
		for _, daysAgo := range added {
			write(daysAgo)
		}
		backfill(t, 0, logs, flags...)
		var all traffic
		for daysAgo, requests := range days {
			must(t, s.hasBackfilled(day, midnight(daysAgo-1), requests))
			all = append(all, requests...)
		}
		must(t, s.hasBackfilled(10*day, time.Now(), all))
		// A plain increase extrapolates.
		must(t, s.hasTotals(`{llmtail_mode="backfill"}[10d]`, time.Now(), all, 0.02))
	}
}

// `--since 7d` and a local midnight both cut a UTC day in two.
func TestBackfillAgainOverALongerPeriod(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	flags := s.startMetrics()
	var all traffic
	// Each burst is just after a step, and its retries are just before.
	for minutes := -120; minutes < 240; minutes += 2 {
		all = append(all, burst(5, midnight(2).Add(time.Duration(minutes)*time.Minute+time.Second), time.Second).logAs(t, logs, "ada")...)
	}
	at := func(offset time.Duration) string { return midnight(2).Add(offset).Format(time.RFC3339) }
	for _, period := range [][]string{
		{"--since", at(2*time.Hour + 20*time.Second), "--until", at(3 * time.Hour)},
		{"--since", at(time.Hour)},
		{"--since", at(0)},
		{},
	} {
		backfill(t, 0, logs, slices.Concat(flags, period)...)
	}
	must(t, s.hasBackfilled(2*day, midnight(1), all))
}

func TestBackfillAgainAsTheLogsGrow(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	flags := s.startMetrics()
	sent := burst(5, time.Now().Add(-3*time.Minute), time.Second).logAs(t, logs, "ada")
	for range 4 {
		backfill(t, 0, logs, flags...)
		must(t, s.hasBackfilled(time.Hour, time.Now(), sent))
		sent = append(sent, justEnded(5, time.Second).logAs(t, logs, "ada")...)
	}
}

func TestShardsAddUpWithoutACollector(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	s.startPrometheus()
	var sent traffic
	for i := range 12 {
		requests := burst(5, midnight(2).Add(time.Duration(i)*time.Minute+time.Hour), time.Second)
		requests.logInPod(t, logs, "ci")
		sent = slices.Concat(sent, requests)
	}
	for shard := range 3 {
		backfill(t, 0, logs, "--shard", fmt.Sprint(shard, "/3"), "--signals", "metrics", "--endpoint", s.url(prometheusHTTP)+"/api/v1/otlp")
	}
	must(t, s.hasBackfilled(day, midnight(1), sent))
}
