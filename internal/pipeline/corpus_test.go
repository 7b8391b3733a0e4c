package pipeline_test

import (
	"slices"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
)

func load(t *testing.T, each func(*pipeline.File), paths ...string) *pipeline.Logs {
	t.Helper()
	agents, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	logs := pipeline.Load(t.Context(), agents, source.Input{Paths: paths}, each)
	if logs.Err != nil {
		t.Fatal(logs.Err)
	}
	return logs
}

func rowsOf(logs *pipeline.Logs) []corpus.Row {
	var rows []corpus.Row
	for request := range logs.Requests(pipeline.Filter{}) {
		rows = append(rows, corpus.RowOf(request))
	}
	return rows
}

func TestCorpus(t *testing.T) {
	for _, c := range corpus.Cases(t, "") {
		for _, view := range c.Views {
			t.Run(c.Name+"/"+view.Name, func(t *testing.T) {
				logs := load(t, func(file *pipeline.File) {
					for reason, count := range file.Skipped {
						if parsers.Reading(reason).IsLoss() && count > 0 {
							t.Errorf("%s: %d records skipped as %v", file.Origin.Path, count, parsers.Reading(reason))
						}
					}
				}, view.Paths...)
				for _, fault := range view.Judge(rowsOf(logs)) {
					t.Error(fault)
				}
			})
		}
	}
}

func TestAllCasesTogetherGiveTheUnionOfTheirRequests(t *testing.T) {
	var want []corpus.Row
	for _, c := range corpus.Cases(t, "") {
		want = append(want, rowsOf(load(t, nil, c.Dir))...)
	}
	got := rowsOf(load(t, nil, corpus.Dir()))
	requireSameRows(t, got, want)
	if !slices.IsSortedFunc(got, byEnd) {
		t.Error("rows are not ordered by end time")
	}
}
