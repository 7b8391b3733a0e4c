package daemon

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/export"
	"llmtail/emit/otlp"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/source/follow"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
)

var (
	allSignals = emit.Signals{Traces: true, Logs: true, Metrics: true}
	// epoch is where the clock of most tests starts. It is before any file's real time, so no file looks too old to read.
	epoch = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func builtinAgents(t testing.TB) []*parsers.Agent {
	agents, err := builtin.Agents()
	must(t, err)
	return agents
}

// folder is a place for logs.
type folder struct {
	testing.TB
	dir string
}

func (f folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f folder) write(name, text string, mode int) {
	f.Helper()
	must(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|mode, 0o600)
	must(f, err)
	_, err = file.WriteString(text)
	must(f, err)
	must(f, file.Close())
}

func (f folder) append(name, text string)  { f.Helper(); f.write(name, text, os.O_APPEND) }
func (f folder) replace(name, text string) { f.Helper(); f.write(name, text, os.O_TRUNC) }

func (f folder) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(f.path(name))
	must(f, err)
	return string(data)
}

func (f folder) rename(from, to string) {
	f.Helper()
	must(f, os.MkdirAll(filepath.Dir(f.path(to)), 0o700))
	must(f, os.Rename(f.path(from), f.path(to)))
}

// compress works as kubelet does, and calls between after each of its steps.
func (f folder) compress(name string, between func()) {
	f.Helper()
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_, _ = writer.Write([]byte(f.read(name)))
	must(f, writer.Close())
	f.replace(name+".tmp", packed.String())
	between()
	f.rename(name+".tmp", name+".gz")
	between()
	must(f, os.Remove(f.path(name)))
}

// rig steps a Daemon on a clock of its own, and stands in for its senders.
type rig struct {
	folder
	config Config
	clock  time.Time
	// isOffline leaves the queue as it is.
	isOffline bool

	daemon *Daemon
	sent   emittest.Received
	log    strings.Builder
}

// newRig gives a rig that has not started, so that a test can change its config.
func newRig(t testing.TB) *rig {
	r := &rig{folder: folder{t, t.TempDir()}, clock: epoch}
	destination, err := export.Open(export.Config{Output: "-"}, allSignals.OTLP())
	must(t, err)
	r.config = Config{
		Agents: builtinAgents(t), Roots: func() []follow.Root { return []follow.Root{{Path: r.dir}} },
		Destination: destination, Signals: allSignals, QueueBytes: 1 << 30, StateDir: t.TempDir(),
		NoWatch: true, ScanEvery: 1000 * time.Hour, Now: func() time.Time { return r.clock }, Log: NewLog(&r.log),
	}
	t.Cleanup(r.kill)
	return r
}

func (r *rig) start() {
	r.Helper()
	s, err := openStore(r.config)
	must(r, err)
	r.daemon, err = New(s, r.config)
	must(r, err)
}

// kill loses whatever has not been committed.
func (r *rig) kill() {
	if r.daemon != nil {
		r.daemon.Close()
		must(r, r.daemon.store.Close())
		r.daemon = nil
	}
}

// killMidStep kills after the reading and settling of a step, and before its commit.
func (r *rig) killMidStep() {
	if r.daemon != nil {
		r.daemon.Rescan()
		r.daemon.work(r.clock)
	}
	r.kill()
}

// look starts the daemon if it is not running, and lets it do all that it can at this moment.
func (r *rig) look() {
	r.Helper()
	if r.daemon == nil {
		r.start()
	}
	r.daemon.Rescan()
	r.catchUp()
}

func (r *rig) catchUp() {
	r.Helper()
	for range 10_000 {
		if r.step().After(r.clock) {
			return
		}
	}
	r.Fatal("the daemon never rests")
}

// step also sends what was committed, and returns when the next step is due.
func (r *rig) step() time.Time {
	r.Helper()
	due, err := r.daemon.Step()
	must(r, err)
	for _, l := range r.daemon.queue.lanes {
		for !r.isOffline {
			batch, through, err := r.daemon.queue.next(l)
			if must(r, err); through == 0 {
				break
			}
			must(r, r.sent.Add(batch))
			l.finish(through)
		}
	}
	return due
}

// wait moves the clock, and wakes a running daemon whenever one of its waits ends.
func (r *rig) wait(length time.Duration) {
	r.Helper()
	until := r.clock.Add(length)
	for r.daemon != nil && !r.daemon.isPaused() {
		due := r.daemon.sessions.nextDue()
		if due == 0 || due.UTC().After(until) {
			break
		}
		if due.UTC().After(r.clock) {
			r.clock = due.UTC()
		}
		r.look()
		if r.daemon.sessions.nextDue() == due && !r.daemon.isPaused() {
			r.Fatalf("a session stays due at %v", due)
		}
	}
	r.clock = until
}

// finish outlasts every wait.
func (r *rig) finish() {
	r.Helper()
	r.look()
	r.wait(3 * time.Hour)
	r.look()
}

// counted is the total of a metric, by the state.
func (r *rig) counted(metric string) int64 {
	r.Helper()
	var points emittest.Received
	must(r, r.daemon.totals.Export(fact.TimeOf(r.clock), func() error { return nil }, points.Add))
	return points.Total(metric)
}

// own is the sum of one of llmtail's own metrics.
func (r *rig) own(name string) (sum float64) {
	for _, family := range r.daemon.gather() {
		if family.GetName() == "llmtail_"+name {
			for _, metric := range family.Metric {
				sum += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// expectRequests checks the response ids of all that has been sent, in any order.
func (r *rig) expectRequests(want ...string) {
	r.Helper()
	var got []string
	for _, span := range distinct(r.sent.Named(".llm_request")) {
		got = append(got, fmt.Sprint(span.Attributes[responseID]))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.Fatalf("sent the requests %v, want %v\n%s", got, want, &r.log)
	}
}

func (r *rig) expectLoggedOnce(words string) {
	r.Helper()
	if got := strings.Count(r.log.String(), words); got != 1 {
		r.Errorf("%q was logged %d times:\n%s", words, got, &r.log)
	}
}

const responseID = "gen_ai.response.id"

// distinct drops the spans that were delivered again.
func distinct(spans []emittest.Span) []emittest.Span {
	byID := map[string]emittest.Span{}
	for _, span := range spans {
		byID[span.ID] = span
	}
	return slices.Collect(maps.Values(byID))
}

// backfill is what one reading of the folder gives.
func (f folder) backfill() *emittest.Received {
	f.Helper()
	var all emittest.Received
	encoder := emit.NewEncoder(allSignals, emit.Host{}, func(batch otlp.Batch) { must(f, all.Add(batch)) })
	logs := pipeline.Load(f.Context(), builtinAgents(f), source.Input{Paths: []string{f.dir}}, nil)
	must(f, logs.Err)
	for result := range logs.Sessions(pipeline.Filter{}) {
		encoder.Add(result)
	}
	encoder.Flush()
	return &all
}

// describe gives the set of what was received. Requests count with all their fields. The rest may leave
// before every source has told of it, so it counts by its place in its trace.
func describe(received *emittest.Received) map[string]bool {
	set := map[string]bool{}
	for _, span := range received.Spans {
		name := span.Name + " " + span.ID
		set[fmt.Sprint(name, " in ", span.Trace, "/", span.Parent)] = true
		if strings.HasSuffix(span.Name, ".llm_request") {
			set[fmt.Sprint(name, " from ", fact.TimeOf(span.Start), " to ", fact.TimeOf(span.End), " at ", span.Resource)] = true
			for key, value := range span.Attributes {
				set[fmt.Sprint(name, " with ", key, "=", value)] = true
			}
		}
	}
	for _, record := range received.Records {
		set[fmt.Sprint("record ", record.Attributes["log.record.uid"], " in ", record.Trace, "/", record.Span)] = true
	}
	return set
}

func expectSameSet(t testing.TB, got, want map[string]bool) {
	t.Helper()
	var faults []string
	for item := range got {
		if !want[item] {
			faults = append(faults, item+" is extra")
		}
	}
	for item := range want {
		if !got[item] {
			faults = append(faults, item+" is missing")
		}
	}
	if slices.Sort(faults); len(faults) > 0 {
		t.Errorf("%d differences:\n%s", len(faults), strings.Join(faults[:min(len(faults), 100)], "\n"))
	}
}
