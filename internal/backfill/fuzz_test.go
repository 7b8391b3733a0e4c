package backfill

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func agentsAndSeeds(t testing.TB) (agents []*parsers.Agent, seeds [][]byte) {
	t.Helper()
	agents, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	for _, agent := range agents {
		if agent.Name != "request-log" { // It has no recordings.
			parsertest.EachSeed(t, agent, func(_ string, log []byte) { seeds = append(seeds, log) })
		}
	}
	return agents, seeds
}

func FuzzLogToTelemetry(f *testing.F) {
	agents, seeds := agentsAndSeeds(f)
	for _, seed := range seeds {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "agent.log")
	f.Fuzz(func(t *testing.T, log []byte) { requireSoundTelemetry(t, agents, path, log) })
}

// A fuzzer that changes bytes seldom makes a well-formed record with an absurd value.
func TestAbsurdTimesAndNumbersGiveSoundTelemetry(t *testing.T) {
	agents, seeds := agentsAndSeeds(t)
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "agent.log")
	spoil := func(log []byte, pattern *regexp.Regexp, values ...string) []byte {
		return pattern.ReplaceAllFunc(log, func(old []byte) []byte {
			if random.IntN(4) > 0 {
				return old
			}
			return []byte(values[random.IntN(len(values))])
		})
	}
	moment, number := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}`), regexp.MustCompile(`": ?\d+`)
	for range 4 {
		for _, seed := range seeds {
			log := spoil(seed, moment, "1970-01-01T00:00:00", "1970-01-01T00:00:01", "1901-01-01T00:00:00", "2262-04-11T23:47:15", "9999-12-31T23:59:59")
			log = spoil(log, number, `":0`, `":-1`, `":4398046511103`, `":1e18`, `":null`)
			lines := slices.Collect(bytes.Lines(log))
			i, j := random.IntN(len(lines)), random.IntN(len(lines))
			lines[i], lines[j] = lines[j], lines[i]
			requireSoundTelemetry(t, agents, path, bytes.Join(lines, nil))
		}
	}
}

// requireSoundTelemetry takes any bytes through every stage, and requires OTLP that the Collector's library reads.
func requireSoundTelemetry(t *testing.T, agents []*parsers.Agent, path string, log []byte) {
	t.Helper()
	if err := os.WriteFile(path, log, 0o600); err != nil {
		t.Fatal(err)
	}
	var lines []byte
	sink := func(batch otlp.Batch) {
		line, err := batch.JSON()
		if err != nil {
			t.Fatal(err)
		}
		lines = append(append(lines, line...), '\n')
	}
	encoder := emit.NewEncoder(emit.Signals{Traces: true, Logs: true, Requests: true}, emit.Host{}, sink)
	timeline := metrics.NewTimeline(metrics.Options{}, fact.Minute, sink)
	logs := pipeline.Load(t.Context(), agents, source.Input{Paths: []string{path}}, nil)
	for result, horizon := range logs.Sessions(pipeline.Filter{}) {
		encoder.Add(result)
		timeline.Add(result, horizon)
	}
	encoder.Flush()
	timeline.Finish(fact.TimeOf(time.Unix(0, math.MaxInt64)))
	received, err := emittest.ParseLines(lines)
	if err != nil {
		t.Fatal(err)
	}
	for _, span := range received.Spans {
		if span.Start.Unix() < 0 || span.End.Before(span.Start) {
			t.Fatalf("%s runs from %v to %v, given:\n%s", span.Name, span.Start, span.End, log)
		}
	}
}
