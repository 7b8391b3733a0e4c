//go:build unix

package follow

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// transcript is the largest one of a recorded session.
func transcript(b *testing.B, caseName string) (text string) {
	for name, data := range corpus.Cases(b, caseName)[0].Logs(b) {
		if strings.HasSuffix(name, ".jsonl") && len(data) > len(text) {
			text = string(data)
		}
	}
	return text
}

func (r *rig) startBare(sink Sink) {
	r.Close()
	r.Follower = New(r.options, nil, sink)
}

func (r *rig) drainBare() {
	for isDone := false; !isDone; r.Changes() {
		isDone = r.Poll(4 << 20)
	}
}

// BenchmarkQuietFiles follows 5,000 day-old transcripts in 100 folders.
func BenchmarkQuietFiles(b *testing.B) {
	const files = 5000
	r := newRig(b, realAgents, watching)
	texts := []string{transcript(b, "qwen-code-0.24.4/tool-loop"), transcript(b, "claude-code-2.1.358/tool-loop")}
	nameOf := func(i int) string {
		return fmt.Sprintf("projects/-home-dev-project-%d/50ea3f31-b2e8-4cd6-a363-%012x.jsonl", i%100, i)
	}
	for i := range files {
		r.add(nameOf(i), texts[i%2])
		r.backdate(nameOf(i), 24*time.Hour)
	}
	facts, before := 0, liveHeap()
	r.startBare(func(*parsers.Agent, *fact.Fact) { facts++ })
	r.drainBare()
	heap := liveHeap() - before

	b.Run("idle", func(b *testing.B) {
		b.ReportAllocs()
		since, cpu := r.clock, cpuTime()
		for b.Loop() {
			r.clock = r.Due()
			r.drainBare()
		}
		b.ReportMetric(100*float64(cpuTime()-cpu)/float64(r.clock.Sub(since)), "%core")
		b.ReportMetric(heap/1e6, "heap-MB")
		b.ReportMetric(float64(r.Stats().Open), "descriptors")
	})
	b.Run("write", func(b *testing.B) {
		var waits []time.Duration
		for i := 0; b.Loop(); i++ {
			start, seen := time.Now(), facts
			for r.add(nameOf(2*i%files), texts[0]); facts == seen; r.drainBare() {
				<-r.Wake()
			}
			waits = append(waits, time.Since(start))
		}
		slices.Sort(waits)
		b.ReportMetric(waits[len(waits)*95/100].Seconds()*1000, "p95-ms")
	})
}

func BenchmarkCatchingUp(b *testing.B) {
	text := transcript(b, "claude-code-2.1.358/tool-loop")
	for _, files := range []int{10, 1000} {
		r := newRig(b, realAgents)
		log := strings.Repeat(text, max(1, 100<<20/files/len(text)))
		for i := range files {
			r.add(fmt.Sprint(i%20, "/", i, ".jsonl"), log)
			r.backdate(fmt.Sprint(i%20, "/", i, ".jsonl"), time.Hour)
		}
		measure := func(name string, read func()) {
			b.Run(fmt.Sprint(files, " files/", name), func(b *testing.B) {
				cpu := cpuTime()
				for b.Loop() {
					read()
				}
				b.ReportMetric(float64(b.N*files*len(log))/1e6/(cpuTime()-cpu).Seconds(), "MB/CPU-s")
			})
		}
		measure("follow", func() { r.startBare(func(*parsers.Agent, *fact.Fact) {}); r.drainBare() })
		measure("one-shot", func() { r.readOnce(func(*fact.Fact) {}) })
	}
}

// BenchmarkPodsWithoutAgents has 200 pods write ten lines a second each. An operation is one second.
func BenchmarkPodsWithoutAgents(b *testing.B) {
	r := newRig(b, realAgents, watching)
	lines := strings.Repeat(cri("stdout", "F", `{"level":"info","msg":"served","path":"/healthz","status":200}`)+cri("stderr", "F", "GET /healthz 200"), 5)
	writers := make([]*os.File, 200)
	for i := range writers {
		writers[i] = r.open(fmt.Sprintf("pods/team_pod-%d_%032x/main/0.log", i, i), os.O_APPEND)
		b.Cleanup(func() { writers[i].Close() })
		r.put(writers[i], lines)
	}
	r.drainBare()
	var cpu time.Duration
	for b.Loop() {
		for _, writer := range writers {
			r.put(writer, lines)
		}
		cpu -= cpuTime()
		for range time.Second / tickGap {
			r.clock = r.clock.Add(tickGap)
			r.drainBare()
		}
		cpu += cpuTime()
	}
	b.ReportMetric(100*cpu.Seconds()/float64(b.N), "%core")
}
