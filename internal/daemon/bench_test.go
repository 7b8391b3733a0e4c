//go:build linux

package daemon

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"llmtail/correlate"
)

// These benchmarks measure the real binary on the real clock, so run each once: -benchtime 1x.

// stopwatch is a collector that times each request from its write to its arrival. It decodes
// nothing, so that it leaves the cores to llmtail.
type stopwatch struct {
	mu      sync.Mutex
	written []time.Time
	delays  []time.Duration
}

var timedID = regexp.MustCompile(`timed-(\d+)-`)

func (s *stopwatch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	now := time.Now()
	w.Header().Set("Content-Type", "application/x-protobuf")
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, match := range timedID.FindAllSubmatch(body, -1) {
		if n, _ := strconv.Atoi(string(match[1])); !s.written[n].IsZero() {
			s.delays, s.written[n] = append(s.delays, now.Sub(s.written[n])), time.Time{}
		}
	}
}

// begin gives the response id of a request that is written now.
func (s *stopwatch) begin() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = append(s.written, time.Now())
	return fmt.Sprint("timed-", len(s.written)-1, "-")
}

func (s *stopwatch) report(b *testing.B, p *process) {
	p.eventually("every request", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.delays) == len(s.written)
	})
	slices.Sort(s.delays)
	for name, share := range map[string]float64{"p50": 0.5, "p95": 0.95, "max": 1} {
		b.ReportMetric(s.delays[int(share*float64(len(s.delays)-1))].Seconds()*1000, name+"-ms")
	}
}

func (f folder) runTimed() (*process, *stopwatch) {
	watch := &stopwatch{}
	server := httptest.NewServer(watch)
	f.Cleanup(server.Close)
	return f.run("--endpoint", server.URL, "--listen", "0"), watch
}

func (p *process) proc(name string) string {
	return folder{p.TB, fmt.Sprint("/proc/", p.cmd.Process.Pid)}.read(name)
}

// cpu is the time that it has spent on a core.
func (p *process) cpu() time.Duration {
	const tick = 10 * time.Millisecond
	fields := strings.Fields(p.proc("stat"))
	user, _ := strconv.Atoi(fields[13])
	system, _ := strconv.Atoi(fields[14])
	return time.Duration(user+system) * tick
}

// measure reports the process's costs over some work.
func (p *process) measure(b *testing.B, work func()) {
	began, cpu := time.Now(), p.cpu()
	work()
	b.ReportMetric(100*(p.cpu()-cpu).Seconds()/time.Since(began).Seconds(), "%core")
	for field, unit := range map[string]string{"VmRSS:": "MB", "VmHWM:": "peak-MB"} {
		_, rest, _ := strings.Cut(p.proc("status"), field)
		kibibytes, _ := strconv.Atoi(strings.Fields(rest)[0])
		b.ReportMetric(float64(kibibytes)*1024/1e6, unit)
	}
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.cmd.Process.Pid))
	must(b, err)
	b.ReportMetric(float64(len(descriptors)), "descriptors")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkQuietFiles watches 5,000 chats in 100 projects for two minutes, and then times requests in
// some of them. They have been quiet for about a day: half for more, and half for less, which a first start exports.
func BenchmarkQuietFiles(b *testing.B) {
	const files = 5000
	home := folder{b, b.TempDir()}
	name := func(n int) string { return strings.Replace(newChat(n).name(), "shop", fmt.Sprint("project", n%100), 1) }
	for n := range files {
		at := time.Now().Add(-time.Duration(23+2*(n/100%2)) * time.Hour)
		home.append(name(n), newChat(n).turn(at, fmt.Sprint("old", n), 0))
		must(b, os.Chtimes(home.path(name(n)), at, at))
	}
	p, watch := home.runTimed()
	p.eventually("the backlog", func() bool {
		time.Sleep(time.Second)
		return strings.Contains(p.get("/metrics"), fmt.Sprintf(`llmtail_exported_items_total{signal="traces"} %d`+"\n", files))
	})
	// The last of the backlog's work is due when its waits end.
	time.Sleep(2 * time.Duration(correlate.SourceWait) * time.Millisecond)
	p.measure(b, func() { time.Sleep(2 * time.Minute) })
	for _, n := range rand.Perm(files)[:100] {
		c := newChat(n)
		c.prompts = 1
		home.append(name(n), c.turn(time.Now(), watch.begin(), 0))
		time.Sleep(rand.N(500 * time.Millisecond))
	}
	watch.report(b, p)
}

// BenchmarkBusyFiles writes 2,000 requests a second to 200 chats for a minute. Falling behind would show as a delay that grows.
func BenchmarkBusyFiles(b *testing.B) {
	const files, perSecond, seconds = 200, 2000, 60
	home := folder{b, b.TempDir()}
	var chats [files]*chat
	var logs [files]*os.File
	for n := range files {
		chats[n] = newChat(n)
		home.append(chats[n].name(), "")
		var err error
		logs[n], err = os.OpenFile(home.path(chats[n].name()), os.O_WRONLY|os.O_APPEND, 0)
		must(b, err)
		defer logs[n].Close()
	}
	p, watch := home.runTimed()
	p.measure(b, func() {
		began := time.Now()
		for i := range perSecond * seconds {
			at := began.Add(time.Duration(i) * time.Second / perSecond)
			time.Sleep(time.Until(at))
			_, err := logs[i%files].WriteString(chats[i%files].turn(at, watch.begin(), 0))
			must(b, err)
		}
		b.ReportMetric(perSecond*seconds/time.Since(began).Seconds(), "requests/s")
	})
	watch.report(b, p)
}
