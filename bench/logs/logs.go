// Package logs writes large, realistic logs for benchmarks: it plays the recordings in testdata/logs
// again and again, with fresh ids, later times and tool results from 100 B to 500 KB.
package logs

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"llmtail/internal/corpus"
)

// Shape is how much to write, and how to divide it.
type Shape struct {
	Seed uint64
	// Writing stops at Bytes or at Files, whichever is given.
	Bytes int64
	Files int
	// Turns is the most that a file has. Each has a random number up to it.
	Turns int
	// OneFile puts all of Bytes in one session.
	OneFile bool
	// SmallResults leaves tool results short.
	SmallResults bool
	// Start is when the first file begins. The others begin within Period of it.
	Start  time.Time
	Period time.Duration
}

// Written says what a reader must find.
type Written struct {
	Dir                      string
	Bytes                    int64
	Files, Turns             int
	Requests, Retries, Marks int
	LargestRecord            int
}

// turnLength is longer than any recording that a Recipe uses.
const turnLength = 40 * time.Second

// The recorded answers have a few words. Real ones stream a chunk for each of a hundred or more tokens.
const chunksPerWord = 20

var textChunk = regexp.MustCompile(`(?m)^\S+ stdout F .*("type":"text_delta"|"delta":true).*\n`)

// recording is a Recipe, ready to play.
type recording struct {
	Recipe
	path, first, later template
	began              time.Time
	content            content
}

// Write fills dir like a home folder.
func (r Recipe) Write(dir string, shape Shape) (Written, error) {
	r.SmallResults = r.SmallResults || shape.SmallResults
	recording, err := r.load()
	w := Written{Dir: dir}
	random := rand.New(rand.NewPCG(shape.Seed, 0))
	for err == nil && (w.Bytes < shape.Bytes || w.Files < shape.Files) {
		err = recording.writeFile(&w, shape, random)
	}
	w.Requests, w.Retries = w.Turns*r.Requests, w.Turns*r.Retries
	return w, err
}

func (r Recipe) load() (*recording, error) {
	caseDir := filepath.Join(corpus.Dir(), r.Case)
	matches, _ := filepath.Glob(filepath.Join(caseDir, r.Log))
	if len(matches) != 1 {
		return nil, fmt.Errorf("%s: %d logs match %s", caseDir, len(matches), r.Log)
	}
	data, err := corpus.ReadFile(matches[0])
	if err != nil {
		return nil, err
	}
	data = textChunk.ReplaceAllFunc(data, func(line []byte) []byte { return bytes.Repeat(line, chunksPerWord) })
	path, later := strings.TrimPrefix(strings.TrimSuffix(matches[0][len(caseDir)+1:], ".gz"), "home/"), data
	if r.Once != "" {
		later = regexp.MustCompile(`(?m)^.*(`+r.Once+`).*\n`).ReplaceAll(data, nil)
	}
	loaded := &recording{Recipe: r, path: compile(path, path), first: compile(string(data), path), later: compile(string(later), path)}
	if loaded.began, err = time.Parse(time.DateOnly, string(regexp.MustCompile(`\d{4}-\d\d-\d\d`).Find(data))); err == nil && !r.SmallResults {
		loaded.content, err = goSource()
	}
	return loaded, err
}

func (r *recording) writeFile(w *Written, shape Shape, random *rand.Rand) error {
	t := turn{random: random, session: random.Uint64(), results: map[string]string{}, content: r.content}
	t.shift = (shape.Start.Sub(r.began) + time.Duration(random.Int64N(int64(shape.Period)))).Truncate(time.Second)
	path := filepath.Join(w.Dir, string(r.path.play(nil, &t)))
	if hasID := len(r.path) > 1; !hasID {
		path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, filepath.Ext(path)), w.Files, filepath.Ext(path))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w.Files++

	var text []byte
	for turns := 1 + random.IntN(shape.Turns); turns > 0 || shape.OneFile && w.Bytes < shape.Bytes; turns-- {
		if clear(t.results); t.number == 0 {
			text = r.first.play(text[:0], &t)
		} else {
			text = r.later.play(text[:0], &t)
		}
		if _, err := file.Write(text); err != nil {
			return err
		}
		w.count(text, r.Marker)
		if t.shift += turnLength; r.SessionPerTurn {
			t.session++
		} else {
			t.number++
		}
	}
	return file.Close()
}

func (w *Written) count(text []byte, marker string) {
	w.Turns, w.Bytes = w.Turns+1, w.Bytes+int64(len(text))
	for line := range bytes.Lines(text) {
		if w.LargestRecord = max(w.LargestRecord, len(line)); bytes.Contains(line, []byte(marker)) {
			w.Marks++
		}
	}
}
