//go:build integration && linux

package backends

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// span is as Jaeger's query API gives it, with times in microseconds.
type span struct {
	SpanID, OperationName string
	StartTime, Duration   int64
	References            []struct{ SpanID string }
}

func (s span) parent() string {
	if len(s.References) == 0 {
		return ""
	}
	return s.References[0].SpanID
}

// trace returns the one trace that a path of the API finds.
func (s *site) trace(path string) ([]span, error) {
	var answer struct{ Data []struct{ Spans []span } }
	if err := getJSON(s.url(jaegerQuery)+"/api/traces"+path, &answer); err != nil {
		return nil, err
	}
	if len(answer.Data) != 1 {
		return nil, fmt.Errorf("%s finds %d traces", path, len(answer.Data))
	}
	return answer.Data[0].Spans, nil
}

// traceOf searches as a user would: by agent, session and time.
func (s *site) traceOf(r request) ([]span, error) {
	return s.trace("?" + url.Values{
		"service": {"request-log"}, "tag": {"session.id:" + r.id},
		"start": {fmt.Sprint(r.end.Add(-time.Minute).UnixMicro())}, "end": {fmt.Sprint(r.end.UnixMicro())},
	}.Encode())
}

func outlineLine(depth int, name string, begin time.Time, length time.Duration) string {
	return fmt.Sprintf("%*s%s %s %v\n", 2*depth, "", name, begin.UTC().Format(time.RFC3339Nano), length)
}

// outline draws the spans below a parent, in order of time.
func outline(spans []span, parent string, depth int) (text string) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a.StartTime, b.StartTime) }) {
		if s.parent() == parent {
			text += outlineLine(depth, s.OperationName, time.UnixMicro(s.StartTime), time.Duration(s.Duration)*time.Microsecond) + outline(spans, s.SpanID, depth+1)
		}
	}
	return text
}

// outline draws the tree that the request should have.
func (r request) outline() string {
	at := r.end.Add(-r.duration())
	text := outlineLine(0, "request-log.interaction", at, r.duration()) + outlineLine(1, "request-log.llm_request", at, r.duration())
	for range r.retries {
		text += outlineLine(2, "request-log.llm_attempt", at, failedAttempt) + outlineLine(2, "request-log.api_retry", at.Add(failedAttempt), backoff)
		at = at.Add(failedAttempt + backoff)
	}
	if r.retries > 0 {
		text += outlineLine(2, "request-log.llm_attempt", at, r.end.Sub(at))
	}
	return text
}

func (s *site) awaitTrees(requests traffic) {
	s.t.Helper()
	for _, r := range requests {
		eventually(s.t, func() error {
			spans, err := s.traceOf(r)
			if got, want := outline(spans, "", 0), r.outline(); err == nil && got != want {
				return fmt.Errorf("Jaeger has\n%swant\n%s", got, want)
			}
			return err
		})
	}
}

// awaitRequestSpans does not wait for their prompts, which a follower holds until they end.
func (s *site) awaitRequestSpans(requests traffic) {
	s.t.Helper()
	for _, r := range requests {
		eventually(s.t, func() error {
			spans, err := s.traceOf(r)
			return cmp.Or(err, contains(fmt.Sprint(spans), "request-log.llm_request"))
		})
	}
}

// checkExemplar follows the link from a histogram in Prometheus to a request in Jaeger.
func (s *site) checkExemplar() {
	s.t.Helper()
	var answer struct {
		Data []struct {
			Exemplars []struct{ Labels map[string]string }
		}
	}
	must(s.t, getJSON(s.url(prometheusHTTP)+"/api/v1/query_exemplars?query=llmtail_request_ttft_seconds", &answer))
	if len(answer.Data) == 0 {
		s.t.Fatal("Prometheus has no exemplar")
	}
	link := answer.Data[0].Exemplars[0].Labels
	spans, err := s.trace("/" + link["trace_id"])
	must(s.t, cmp.Or(err, contains(fmt.Sprint(spans), link["span_id"]+" request-log.llm_request")))
}

// The recordings of real agents have what generated traffic lacks: tools, sub-agents and merged sources.
func TestRecordingsReachJaegerWhole(t *testing.T) {
	s, logs := newSite(t), filepath.Join(checkout, "testdata/logs")
	s.startJaeger()
	s.startCollector(nil)
	backfill(t, 0, logs, "--endpoint", s.url(collectorHTTP), "--signals", "traces")
	kinds := map[string]bool{}
	for line := range strings.Lines(finish(t, 0, llmtail, "requests", logs, "--format", "jsonl")) {
		if !strings.HasPrefix(line, "{") {
			continue
		}
		var row struct {
			ID       string
			TraceID  string `json:"trace_id"`
			Duration int64  `json:"duration_ms"`
		}
		must(t, json.Unmarshal([]byte(line), &row))
		spans, err := s.trace("/" + row.TraceID)
		must(t, err)
		if tree := outline(spans, "", 0); strings.Count(tree, "\n") != len(spans) || strings.Count(tree, ".interaction ") != 1 {
			t.Errorf("the %d spans of trace %s are not one tree:\n%s", len(spans), row.TraceID, tree)
		}
		if !slices.ContainsFunc(spans, func(s span) bool { return s.SpanID == row.ID && s.Duration == row.Duration*1000 }) {
			t.Errorf("no span for %s", line)
		}
		for _, s := range spans {
			kinds[filepath.Ext(s.OperationName)] = true
		}
	}
	must(t, contains(fmt.Sprint(kinds), ".llm_request", ".llm_attempt", ".api_retry", ".tool", ".subagent"))
}
