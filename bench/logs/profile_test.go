package logs_test

import (
	"testing"
	"time"

	"llmtail/bench/logs"
	"llmtail/emit"
	"llmtail/internal/backfill"
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
)

// BenchmarkRead takes each format through a report and a dry backfill. It is what to profile.
func BenchmarkRead(b *testing.B) {
	agents, err := builtin.Agents()
	if err != nil {
		b.Fatal(err)
	}
	for _, recipe := range logs.Recipes {
		b.Run(recipe.Name, func(b *testing.B) {
			shape := logs.Shape{Seed: 2, Bytes: 20e6, Turns: 40, Start: time.Unix(1.8e9, 0), Period: 240 * time.Hour}
			written, err := recipe.Write(b.TempDir(), shape)
			if err != nil {
				b.Fatal(err)
			}
			job := &backfill.Job{Signals: emit.Signals{Traces: true, Logs: true, Metrics: true}, Step: time.Minute, Now: shape.Start.AddDate(1, 0, 0)}
			b.SetBytes(written.Bytes)
			for b.Loop() {
				results := pipeline.Load(b.Context(), agents, source.Input{Paths: []string{written.Dir}}, nil).Sessions(pipeline.Filter{})
				report.Build(report.Prompts(results), report.Options{Slowest: 10})
				job.Run(b.Context(), results)
			}
		})
	}
}
