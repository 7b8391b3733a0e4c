package source

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// recordedLog is what one Log was told.
type recordedLog struct {
	result *result
	origin fact.Origin
	named  bool
	lines  []string
}

// result is what one Read gave.
type result struct {
	mu       sync.Mutex
	logs     []*recordedLog
	openLogs int
	err      error
}

func (l *recordedLog) Line(line parsers.Line) bool {
	l.lines = append(l.lines, strings.Clone(line.Text))
	return strings.Clone(line.Text) != "enough"
}

func (l *recordedLog) TooLarge() { l.lines = append(l.lines, "(too large)") }

func (l *recordedLog) Close(err error) {
	l.result.mu.Lock()
	defer l.result.mu.Unlock()
	l.result.openLogs--
	l.result.logs, l.result.err = append(l.result.logs, l), errors.Join(l.result.err, err)
}

func (l *recordedLog) Discard() {
	l.result.mu.Lock()
	defer l.result.mu.Unlock()
	l.result.openLogs--
}

func readAll(t *testing.T, in Input) *result {
	t.Helper()
	r := &result{}
	err := Read(t.Context(), in, func(origin fact.Origin, named bool) Log {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.openLogs++
		return &recordedLog{result: r, origin: origin, named: named}
	})
	r.err = errors.Join(r.err, err)
	if r.openLogs != 0 {
		t.Errorf("%d logs were left open", r.openLogs)
	}
	return r
}

func readPaths(t *testing.T, paths ...string) *result {
	t.Helper()
	return readAll(t, Input{Paths: paths})
}

// readStdin reads data from a real pipe.
func readStdin(t *testing.T, data string) *result {
	t.Helper()
	w := pipeToStdin(t)
	go func() {
		_, _ = io.WriteString(w, data)
		w.Close()
	}()
	return readPaths(t, "-")
}

func pipeToStdin(t *testing.T) *os.File {
	t.Helper()
	r, w, err := os.Pipe()
	must(t, err)
	before := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = before
		w.Close()
		r.Close()
	})
	return w
}

// text maps each log's path below root to its lines, joined by "|". A log given twice shows as " & ".
func (r *result) text(root string) map[string]string {
	logs := map[string]string{}
	for _, log := range r.logs {
		name := strings.TrimPrefix(log.origin.Path, filepath.ToSlash(root)+"/")
		if _, ok := logs[name]; ok {
			logs[name] += " & "
		}
		logs[name] += strings.Join(log.lines, "|")
	}
	return logs
}

func (r *result) expectText(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if got := r.text(root); !maps.Equal(got, want) {
		t.Errorf("below %s\n got %.200q\nwant %.200q", root, got, want)
	}
}

func (r *result) expect(t *testing.T, root string, want map[string]string) {
	t.Helper()
	if r.err != nil {
		t.Errorf("below %s: %v", root, r.err)
	}
	r.expectText(t, root, want)
}

func (r *result) expectError(t *testing.T, kind error, words string) {
	t.Helper()
	if !errors.Is(r.err, kind) || !strings.Contains(r.err.Error(), words) {
		t.Errorf("got error %q, want %q with %q", r.err, kind, words)
	}
}

type entry struct{ name, data string }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderOf(t testing.TB, entries ...entry) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, e := range entries {
		path := filepath.Join(root, e.name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(e.data), 0o600))
	}
	return root
}

func fileOf(t testing.TB, name, data string) string {
	t.Helper()
	return filepath.Join(folderOf(t, entry{name, data}), name)
}

// Writes to a buffer cannot fail, so the encoders below ignore errors.

func gz(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, data)
	w.Close()
	return out.String()
}

func zst(data string, options ...zstd.EOption) string {
	var out bytes.Buffer
	w, _ := zstd.NewWriter(&out, append([]zstd.EOption{zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1 << 17)}, options...)...)
	_, _ = io.WriteString(w, data)
	w.Close()
	return out.String()
}

func tarOf(entries ...entry) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		_ = w.WriteHeader(&tar.Header{Name: e.name, Size: int64(len(e.data)), Mode: 0o600})
		_, _ = io.WriteString(w, e.data)
	}
	w.Close()
	return out.String()
}

func zipOf(method uint16, entries ...entry) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor(zstd.WithWindowSize(1<<17)))
	for _, e := range entries {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: e.name, Method: method})
		_, _ = io.WriteString(member, e.data)
	}
	w.Close()
	return out.String()
}

// noise makes lines that do not compress away.
func noise(random *rand.Rand, lines int) []string {
	out := make([]string, lines)
	for i := range out {
		out[i] = fmt.Sprintf(`{"id":"%x%x"}`, random.Uint64(), random.Uint64())
	}
	return out
}

func logOf(lines []string) string { return strings.Join(lines, "\n") + "\n" }

func sortedPaths(logs []*recordedLog, root string) []string {
	var paths []string
	for _, log := range logs {
		paths = append(paths, strings.TrimPrefix(log.origin.Path, filepath.ToSlash(root)+"/"))
	}
	slices.Sort(paths)
	return paths
}
