package page_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"llmtail/internal/pipeline"
)

func TestSaveReplacesOnlyPages(t *testing.T) {
	p, r := watched(month(3, nil), pipeline.Filter{})
	for _, c := range []struct{ name, old, problem string }{
		{"report.HTML", "anything", ""},
		{"report", "<!DOCTYPE html><p>", ""},
		{"empty", "", ""},
		{"session.jsonl", `{"type":"user"}`, "not an HTML page"},
	} {
		folder := t.TempDir()
		path := filepath.Join(folder, c.name)
		if err := os.WriteFile(path, []byte(c.old), 0o600); err != nil {
			t.Fatal(err)
		}
		err := p.Save(path, r)
		content, _ := os.ReadFile(path)
		if c.problem == "" && (err != nil || !strings.HasSuffix(strings.TrimSpace(string(content)), "</html>")) {
			t.Errorf("%s was not replaced: %v", c.name, err)
		}
		if c.problem != "" && (err == nil || !strings.Contains(err.Error(), c.problem) || string(content) != c.old) {
			t.Errorf("%s: got %v and %d bytes, want %q and the old file", c.name, err, len(content), c.problem)
		}
		if entries, _ := os.ReadDir(folder); len(entries) != 1 {
			t.Errorf("%s: the folder holds %v", c.name, entries)
		}
	}
}
