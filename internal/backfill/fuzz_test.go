package backfill

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

// FuzzLogToTelemetry takes any bytes through every stage, and requires OTLP that the Collector's library reads.
func FuzzLogToTelemetry(f *testing.F) {
	agents, err := builtin.Agents()
	if err != nil {
		f.Fatal(err)
	}
	for _, agent := range agents {
		if agent.Name != "request-log" {
			parsertest.AddSeeds(f, agent)
		}
	}
	path := filepath.Join(f.TempDir(), "agent.log")
	f.Fuzz(func(t *testing.T, _ string, log []byte) {
		if err := os.WriteFile(path, log, 0o600); err != nil {
			t.Fatal(err)
		}
		var lines []byte
		sink := func(batch otlp.Batch) {
			line, err := batch.JSON()
			if err != nil {
				t.Fatal(err)
			}
			lines = append(append(lines, line...), '\n')
		}
		encoder := emit.NewEncoder(emit.Signals{Traces: true, Logs: true, Requests: true}, emit.Host{}, sink)
		timeline := metrics.NewTimeline(metrics.Options{}, fact.Minute, sink)
		logs := pipeline.Load(t.Context(), agents, source.Input{Paths: []string{path}}, nil)
		for result, horizon := range logs.Sessions(pipeline.Filter{}) {
			encoder.Add(result)
			timeline.Add(result, horizon)
		}
		encoder.Flush()
		timeline.Finish(fact.TimeOf(time.Unix(0, math.MaxInt64)))
		received, err := emittest.ParseLines(lines)
		if err != nil {
			t.Fatal(err)
		}
		for _, span := range received.Spans {
			if span.Start.Unix() < 0 || span.End.Before(span.Start) {
				t.Errorf("%s runs from %v to %v", span.Name, span.Start, span.End)
			}
		}
	})
}
