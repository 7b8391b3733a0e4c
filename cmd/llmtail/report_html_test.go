package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReportWritesAPageBesideItsOutput(t *testing.T) {
	const logs = "../../testdata/logs/qwen-code-0.24.4/retry-429-500"
	folder := t.TempDir()
	path := filepath.Join(folder, "report.html")
	got, want := runLlmtail(t, 0, nil, "report", logs, "--format", "json", "--html", path), runLlmtail(t, 0, nil, "report", logs, "--format", "json")
	if got.stdout != want.stdout || !strings.Contains(got.stderr, "wrote "+path) {
		t.Errorf("--html printed %+v, want %+v and the file's name", got, want)
	}
	written, err := os.ReadFile(path)
	if err != nil || !strings.HasPrefix(string(written), "<!doctype html>") {
		t.Fatalf("no page: %v", err)
	}

	runLlmtail(t, 1, nil, "report", filepath.Join(folder, "missing"), "--html", path)
	if after, _ := os.ReadFile(path); string(after) != string(written) {
		t.Error("logs that could not be read replaced the page")
	}

	nowhere := filepath.Join(folder, "missing", "report.html")
	if failed := runLlmtail(t, 1, nil, "report", logs, "--html", nowhere); !strings.Contains(failed.stderr, "cannot write the page to "+nowhere) {
		t.Errorf("a missing folder gave %q", failed.stderr)
	}
}
