//go:build integration && linux

package backends

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPromtool(t *testing.T) {
	t.Parallel()
	finish(t, 0, "promtool", "check", "config", filepath.Join(checkout, "configs/prometheus.yaml"))
	finish(t, 0, "promtool", "test", "rules", filepath.Join(checkout, "integration/backends/testdata/alerts_test.yaml"))
}

// alerts gives the expressions of a group, by name, as Prometheus has loaded them.
func (s *site) alerts(group string) map[string]string {
	var answer struct {
		Data struct {
			Groups []struct {
				Rules []struct{ Name, Query string }
			}
		}
	}
	must(s.t, getJSON(s.url(prometheusHTTP)+"/api/v1/rules?rule_group[]="+group, &answer))
	if len(answer.Data.Groups) != 1 {
		s.t.Fatalf("Prometheus has no group %s", group)
	}
	expressions := map[string]string{}
	for _, rule := range answer.Data.Groups[0].Rules {
		expressions[rule.Name] = rule.Query
	}
	return expressions
}

func TestAlertsOnRequests(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	follow(t, logs, t.TempDir(), s.startMetrics()...)
	sent := justEnded(30, time.Second/4).logAs(t, logs, "ada")
	s.awaitLive(sent)
	change := time.Now()
	s.awaitLive(append(sent, justEnded(30, 4*time.Second).logAs(t, logs, "ada")...))
	for name, expression := range s.alerts("llm-requests") {
		at := time.Now()
		if strings.HasSuffix(name, "Regression") {
			// Seen from then, the fast requests are the baseline.
			at = change.Add(30 * time.Minute)
		}
		must(t, s.hasData(expression, at))
	}
}

func TestAlertsOnLlmtailItself(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	s.startPrometheus()
	// It refuses log records for good, and is too busy for the rest.
	destination := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/logs" {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer destination.Close()
	follow(t, logs, t.TempDir(), "--listen", s.address(llmtailListen), "--endpoint", destination.URL, "--signals", "traces,logs", "--queue-size", "1MB")
	s.awaitData("llmtail_paused")
	alerts := s.alerts("llmtail")
	for name, expression := range alerts {
		if s.hasData(expression, time.Now()) == nil {
			t.Errorf("%s is up while all is well", name)
		}
	}
	justEnded(3000, time.Second).logAs(t, logs, "ada")
	for _, expression := range alerts {
		s.awaitData(expression)
	}
}
