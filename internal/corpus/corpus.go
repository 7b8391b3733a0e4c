// Package corpus gives tests the recordings of real agents in testdata/logs, and judges rows against their true timings.
package corpus

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Case is one recorded run of an agent.
type Case struct {
	// Name is like "qwen-code-0.24.4/subagents".
	Name  string
	Dir   string
	Views []View
}

// View is a subset of a case's logs that a user might have, and the requests that it must give.
type View struct {
	Name string
	// Paths are absolute.
	Paths    []string
	Requests []Want
}

// Dir is the absolute path of testdata/logs.
func Dir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "testdata", "logs")
}

// Cases lists the cases whose name has the prefix.
func Cases(t testing.TB, prefix string) []Case {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(Dir(), "*", "*", "expect.json"))
	must(t, err)
	var cases []Case
	for _, file := range files {
		dir := filepath.Dir(file)
		c := Case{Name: filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir), Dir: dir}
		if !strings.HasPrefix(c.Name, prefix) {
			continue
		}
		must(t, json.Unmarshal(Read(t, file), &c))
		for _, view := range c.Views {
			for i, path := range view.Paths {
				view.Paths[i] = filepath.Join(dir, path)
			}
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("no case in %s begins with %q", Dir(), prefix)
	}
	return cases
}

// Logs returns the case's logs as the agent wrote them, by slash-separated path below the case's folder.
func (c Case) Logs(t testing.TB) map[string][]byte {
	t.Helper()
	logs := map[string][]byte{}
	must(t, fs.WalkDir(os.DirFS(c.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path != "expect.json" {
			logs[strings.TrimSuffix(path, ".gz")] = Read(t, filepath.Join(c.Dir, path))
		}
		return err
	}))
	return logs
}

// Read is ReadFile for a test.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := ReadFile(path)
	must(t, err)
	return data
}

// ReadFile returns a file of the corpus, undoing the gzip that keeps the large ones small.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil || !strings.HasSuffix(path, ".gz") {
		return data, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
