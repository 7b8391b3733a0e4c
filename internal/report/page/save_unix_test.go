//go:build unix

package page_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"llmtail/internal/pipeline"
)

func TestSaveKeepsTheOldPageUntilTheNewOneIsWhole(t *testing.T) {
	p, r := watched(month(3, nil), pipeline.Filter{})
	folder := t.TempDir()
	path, link := filepath.Join(folder, "report.html"), filepath.Join(folder, "latest.html")
	var limit syscall.Rlimit
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Symlink(path, link), syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit)); err != nil {
		t.Fatal(err)
	}

	// As on a full disk, the write fails partway.
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 30_000, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	saveErr := p.Save(link, r)
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(folder); !errors.Is(saveErr, syscall.EFBIG) || string(content) != "old" || len(entries) != 2 {
		t.Fatalf("got %v, %d bytes and %v, want an error and the old page alone", saveErr, len(content), entries)
	}

	if err := p.Save(link, r); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Size() < 30_000 || info.Mode().Perm() != 0o600 {
		t.Errorf("the link's target is %+v (%v), want the new page, as private as the old", info, err)
	}
}
