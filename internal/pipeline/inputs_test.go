package pipeline_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"llmtail/internal/corpus"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shuffledCorpus visits the files of testdata/logs in an order that depends on the seed.
func shuffledCorpus(t *testing.T, seed uint64, visit func(name string, data []byte)) {
	t.Helper()
	logs := os.DirFS(corpus.Dir())
	var names []string
	check(t, fs.WalkDir(logs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for _, name := range names {
		data, err := fs.ReadFile(logs, name)
		check(t, err)
		visit(name, data)
	}
}

func writeTar(t *testing.T, out io.Writer, seed uint64) {
	t.Helper()
	w := tar.NewWriter(out)
	shuffledCorpus(t, seed, func(name string, data []byte) {
		check(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}))
		_, err := w.Write(data)
		check(t, err)
	})
	check(t, w.Close())
}

// corpusArchives packs testdata/logs in each form, each in an order of its own.
func corpusArchives(t *testing.T) map[string]*bytes.Buffer {
	t.Helper()
	archives := map[string]*bytes.Buffer{"logs.tar": {}, "logs.tar.gz": {}, "logs.tar.zst": {}, "logs.zip": {}}
	writeTar(t, archives["logs.tar"], 1)

	gzipped, err := gzip.NewWriterLevel(archives["logs.tar.gz"], gzip.BestSpeed)
	check(t, err)
	writeTar(t, gzipped, 2)
	check(t, gzipped.Close())

	packed, err := zstd.NewWriter(archives["logs.tar.zst"], zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(t, err)
	writeTar(t, packed, 3)
	check(t, packed.Close())

	zipped := zip.NewWriter(archives["logs.zip"])
	shuffledCorpus(t, 4, func(name string, data []byte) {
		member, err := zipped.CreateHeader(&zip.FileHeader{Name: name})
		check(t, err)
		_, err = member.Write(data)
		check(t, err)
	})
	check(t, zipped.Close())
	return archives
}

func pipeToStdin(t *testing.T, data []byte) {
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	before := os.Stdin
	os.Stdin = r
	t.Cleanup(func() {
		os.Stdin = before
		r.Close()
	})
	go func() {
		_, _ = w.Write(data) // What is not read shows as missing rows.
		w.Close()
	}()
}

// corpusCopy puts testdata/logs outside any home folder, whose owner would become the rows' user.
func corpusCopy(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	check(t, os.CopyFS(folder, os.DirFS(corpus.Dir())))
	return folder
}

func TestEveryFormOfTheInputGivesTheSameRows(t *testing.T) {
	all := []string{corpusCopy(t)}
	want := rowsOf(load(t, nil, all...))
	expectSame := func(t *testing.T, paths ...string) {
		t.Helper()
		requireSameRows(t, rowsOf(load(t, nil, paths...)), want)
	}
	for name, archive := range corpusArchives(t) {
		path := filepath.Join(t.TempDir(), name)
		check(t, os.WriteFile(path, archive.Bytes(), 0o600))
		all = append(all, path)
		t.Run(name, func(t *testing.T) { expectSame(t, path) })
		t.Run(name+" from a pipe", func(t *testing.T) {
			pipeToStdin(t, archive.Bytes())
			expectSame(t, "-")
		})
	}
	t.Run("all together", func(t *testing.T) { expectSame(t, all...) })
}

func TestShardsTogetherGiveOneRun(t *testing.T) {
	agents, err := builtin.Agents()
	check(t, err)
	run := func(shard, shards int) (rows []corpus.Row, paths []string, bytesRead int64) {
		in := source.Input{Paths: []string{corpus.Dir()}, Shard: shard, Shards: shards, Progress: func(done, _ int64) { bytesRead = done }}
		logs := pipeline.Load(t.Context(), agents, in, func(f *pipeline.File) { paths = append(paths, f.Origin.Path) })
		check(t, logs.Err)
		return rowsOf(logs), paths, bytesRead
	}
	wantRows, wantPaths, wantBytes := run(0, 0)

	const shards = 5
	var (
		allRows  []corpus.Row
		allPaths []string
		allBytes int64
	)
	for shard := range shards {
		rows, paths, bytesRead := run(shard, shards)
		if len(rows) == 0 {
			t.Errorf("shard %d has no requests", shard)
		}
		allRows, allPaths, allBytes = append(allRows, rows...), append(allPaths, paths...), allBytes+bytesRead
	}
	requireSameRows(t, allRows, wantRows)
	slices.Sort(allPaths)
	slices.Sort(wantPaths)
	if !slices.Equal(allPaths, wantPaths) || allBytes != wantBytes {
		t.Errorf("the shards read %d logs of %d bytes, one run %d of %d", len(allPaths), allBytes, len(wantPaths), wantBytes)
	}
}

func TestAnAgentIsFoundLateInAPodsLog(t *testing.T) {
	const chatter = "2027-01-01T00:00:00.000000001Z stdout F GET /healthz 200\n" +
		`2027-01-01T00:00:00.000000002Z stdout F {"level":"info","type":"system","message":"waiting"}` + "\n" +
		"2027-01-01T00:00:00.000000003Z stderr F npm warn deprecated\n"
	rowsAfter := func(before string, log []byte) []corpus.Row {
		path := filepath.Join(t.TempDir(), "0.log")
		check(t, os.WriteFile(path, append([]byte(before), log...), 0o600))
		return rowsOf(load(t, nil, path))
	}
	for _, name := range []string{"qwen-code-0.15.10/old-retries", "gemini-cli-0.36.0/tool-loop", "claude-code-2.1.358/tool-loop"} {
		log := corpus.Cases(t, name)[0].Logs(t)["container.log"]
		requireSameRows(t, rowsAfter(strings.Repeat(chatter, 10_000), log), rowsAfter("", log))
	}
}
