package logs_test

import (
	"testing"
	"time"

	"llmtail/bench/logs"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
)

func TestEachRecipeGivesWhatItPromises(t *testing.T) {
	agents, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	for _, recipe := range logs.Recipes {
		t.Run(recipe.Name, func(t *testing.T) {
			written, err := recipe.Write(t.TempDir(), logs.Shape{Seed: 1, Files: 3, Turns: 3, Start: time.Unix(1.8e9, 0), Period: 240 * time.Hour})
			if err != nil {
				t.Fatal(err)
			}
			requests, retries := 0, 0
			for result := range pipeline.Load(t.Context(), agents, source.Input{Paths: []string{written.Dir}}, nil).Sessions(pipeline.Filter{}) {
				requests, retries = requests+len(result.Requests), retries+len(result.Retries)
			}
			if requests != written.Requests || retries != written.Retries {
				t.Errorf("got %d requests and %d retries from %+v", requests, retries, written)
			}
		})
	}
}
