package pipeline_test

import (
	"cmp"
	"reflect"
	"testing"

	"llmtail/internal/corpus"
)

func byEnd(a, b corpus.Row) int { return cmp.Compare(a["end_time"].(string), b["end_time"].(string)) }

func requireSameRows(t *testing.T, got, want []corpus.Row) {
	t.Helper()
	wanted := map[any]corpus.Row{}
	for _, row := range want {
		wanted[row["id"]] = row
	}
	if len(wanted) != len(want) || len(want) == 0 {
		t.Fatalf("%d rows have %d ids", len(want), len(wanted))
	}
	for _, row := range got {
		if !reflect.DeepEqual(row, wanted[row["id"]]) {
			t.Errorf("got  %v\nwant %v", row, wanted[row["id"]])
		}
		delete(wanted, row["id"])
	}
	for _, row := range wanted {
		t.Errorf("missing %v", row)
	}
}
