package pipeline_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"llmtail/internal/pipeline"
)

func TestACrowdedSessionIsReadInPartsAndLosesNothing(t *testing.T) {
	const count = pipeline.MaxOpenFacts + 5000
	var log strings.Builder
	for i := range count {
		fmt.Fprintf(&log, `{"ts":1798912800000,"prompt_id":"p","event":"end","request_id":"%d"}`+"\n", i)
	}
	path := filepath.Join(t.TempDir(), "requests.jsonl")
	check(t, os.WriteFile(path, []byte(log.String()), 0o600))
	logs, total := load(t, nil, path), 0
	for result := range logs.Sessions(pipeline.Filter{}) {
		total += len(result.Requests)
	}
	if total != count || !logs.Crowded {
		t.Errorf("got %d of %d requests; crowded: %v", total, count, logs.Crowded)
	}
}
