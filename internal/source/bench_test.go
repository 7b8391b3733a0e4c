package source

import (
	"archive/zip"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"llmtail/parsers/fact"
)

func benchmarkRead(b *testing.B, path string, bytes int) {
	b.SetBytes(int64(bytes))
	b.ReportAllocs()
	for b.Loop() {
		must(b, Read(b.Context(), Input{Paths: []string{path}}, func(fact.Origin, bool) Log { return &countingLog{} }))
	}
}

func BenchmarkArchives(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	files := make([]entry, 50)
	for i := range files {
		files[i] = entry{fmt.Sprint(i, ".jsonl"), strings.ReplaceAll(logOf(noise(random, 4000)), "}", `,"text":"`+strings.Repeat("some words ", 20)+`"}`)}
	}
	tarred := tarOf(files...)
	b.Run("folder", func(b *testing.B) { benchmarkRead(b, folderOf(b, files...), len(tarred)) })
	b.Run("zip", func(b *testing.B) { benchmarkRead(b, fileOf(b, "a", zipOf(zip.Deflate, files...)), len(tarred)) })
	for name, data := range map[string]string{"tar.gz": gz(tarred), "tar.zst": zst(tarred)} {
		b.Run(name, func(b *testing.B) { benchmarkRead(b, fileOf(b, "a", data), len(tarred)) })
		b.Run(name+" decompressed only", func(b *testing.B) {
			b.SetBytes(int64(len(tarred)))
			for b.Loop() {
				plain, err := Decompress(strings.NewReader(data))
				must(b, err)
				_, err = io.Copy(io.Discard, plain)
				must(b, err)
				plain.Close()
			}
		})
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	data := logOf(noise(rand.New(rand.NewPCG(1, 1)), 50))
	files := make([]entry, 5000)
	for i := range files {
		files[i] = entry{fmt.Sprintf("%d/%d.jsonl", i%50, i), data}
	}
	benchmarkRead(b, folderOf(b, files...), len(files)*len(data))
}
