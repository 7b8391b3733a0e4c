//go:build integration && linux

package backends

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

type dashboard struct {
	Templating struct {
		List []struct {
			Name, Type, Query, AllValue string
			Multi, IncludeAll           bool
			Current                     struct{ Value string }
			Options                     []struct{ Value string }
		}
	}
	Panels []struct {
		Title   string
		Targets []struct{ RefID, Expr string }
	}
}

// choices are values of the dashboard's variables.
type choices map[string]string

func loadDashboard(t *testing.T) (d dashboard) {
	must(t, json.Unmarshal([]byte(shipped(t, "configs/grafana-dashboard.json")), &d))
	return d
}

// expand fills in variables as Grafana does. Those not chosen have their defaults.
func (d dashboard) expand(text string, chosen choices) string {
	values := choices{}
	for _, variable := range d.Templating.List {
		values[variable.Name] = strings.Replace(variable.Current.Value, "$__all", variable.AllValue, 1)
	}
	maps.Copy(values, choices{"__range": "86400s", "window": "15m"})
	maps.Copy(values, chosen)
	return os.Expand(text, func(name string) string { return values[name] })
}

// queries are named by their panel's title and their letter.
func (d dashboard) queries(chosen choices) map[string]string {
	queries := map[string]string{}
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			queries[panel.Title+" "+target.RefID] = d.expand(target.Expr, chosen)
		}
	}
	return queries
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	promQLBlock = regexp.MustCompile("(?s)```promql\n(.*?)```")
)

func TestDashboardAndDocumentedQueries(t *testing.T) {
	s, logs, d := newSite(t), t.TempDir(), loadDashboard(t)
	flags := s.startMetrics()
	follow(t, logs, t.TempDir(), append(flags, "--listen", s.address(llmtailListen))...)
	sent := justEnded(20, time.Second)
	sent[:4].logAs(t, logs, "ada")
	sent[4:5].logAs(t, logs, "untimed")
	sent[5:].logInPod(t, logs, "ci")
	s.awaitLive(sent)
	s.awaitData("llmtail_settled_requests_total == 20")
	// Prometheus now has every request in both modes.
	backfill(t, 0, logs, flags...)
	now := time.Now()

	for _, mode := range []string{"live", "backfill"} {
		for _, variable := range d.Templating.List {
			if parts := labelValues.FindStringSubmatch(d.expand(variable.Query, choices{"mode": mode})); variable.Type == "query" {
				must(t, s.hasData(strings.Replace(parts[1], "{", "{"+parts[2]+`!="", `, 1), now))
			}
			for _, option := range variable.Options {
				for _, query := range d.queries(choices{"mode": mode, variable.Name: option.Value}) {
					must(t, s.hasData(query, now))
					must(t, s.hasData(strings.ReplaceAll(query, " anchored", ""), now))
				}
			}
		}
		for _, c := range []struct {
			query, variable, value string
			want, tolerance        float64
		}{
			{query: "Requests A", want: 20},
			{query: "Requests A", variable: "user", value: "ada", want: 4},
			{query: "Requests A", variable: "namespace", value: "ci", want: 15},
			{query: "Requests per $window A", variable: "by", value: "user_name", want: 20},
			{query: "Retries A", want: 14},
			{query: "Failed A", want: 0.2},
			{query: "TTFT A", want: 1, tolerance: bucketWidth},
			{query: "First output A", want: 2.4, tolerance: bucketWidth},
			{query: "Duration A", want: 4.4, tolerance: bucketWidth},
			{query: "TTFT B", want: 0.8},
			{query: "TTFT B", variable: "user", value: "untimed", want: 0},
			{query: "Duration B", want: 1},
			{query: "TTFT: share of requests covered A", want: 0.8},
			{query: "Phases: share of requests covered A", want: 1 + 0.8 + 0.8},
		} {
			query := d.queries(choices{"mode": mode, c.variable: c.value})[c.query]
			must(t, s.hasData(query, now))
			must(t, s.gives(query, now, c.want, max(c.tolerance, exactly)))
		}
	}
	for _, block := range promQLBlock.FindAllStringSubmatch(shipped(t, "docs/backends.md")+shipped(t, "docs/backfill.md"), -1) {
		for query := range strings.SplitSeq(block[1], "\n\n") {
			must(t, s.hasData(query, now))
		}
	}
}

func TestDashboardShowsEveryRecordedAgent(t *testing.T) {
	s, logs := newSite(t), filepath.Join(checkout, "testdata/logs")
	backfill(t, 0, logs, s.startMetrics("window: 60d", "window: 50y")...)
	rows := finish(t, 0, llmtail, "requests", logs, "--format", "jsonl")
	agents := regexp.MustCompile(`"agent":"[^"]+"`).FindAllString(rows, -1)
	queries := loadDashboard(t).queries(choices{"mode": "backfill", "__range": "50y", "window": "50y", "by": "agent"})
	for query, want := range map[string]int{
		queries["Requests A"]:                                         len(agents),
		queries["TTFT B"] + " * " + queries["Requests A"]:             strings.Count(rows, `"ttft_ms":`),
		queries["First output B"] + " * " + queries["Requests A"]:     strings.Count(rows, `"first_output_ms":`),
		"count(" + queries["TTFT: share of requests covered A"] + ")": len(slices.Compact(slices.Sorted(slices.Values(agents)))),
	} {
		must(t, s.gives(query, time.Now(), float64(want), exactly))
	}
	must(t, s.hasData(queries["Mean time by phase A"], time.Now()))
}

func TestDashboardNeverPoolsModesOrFigures(t *testing.T) {
	d := loadDashboard(t)
	for _, variable := range d.Templating.List {
		if variable.Name == "mode" && (variable.Multi || variable.IncludeAll) {
			t.Error("both modes can be chosen at once")
		}
	}
	for _, panel := range d.Panels {
		text := ""
		for _, target := range panel.Targets {
			text += target.Expr
		}
		if strings.Count(text, "increase(") != strings.Count(text, `llmtail_mode="$mode"`) || strings.Contains(text, "ttft") && strings.Contains(text, "first_output") {
			t.Errorf("%s: %s", panel.Title, text)
		}
	}
}
