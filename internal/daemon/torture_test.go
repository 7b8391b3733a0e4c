//go:build linux

package daemon

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"llmtail/emit/emittest"
	"llmtail/parsers/fact"
)

var kills = flag.Int("kills", 15, "how often the torture test kills llmtail")

type rotation int

const (
	byRename rotation = iota
	byCompression
	byCopyTruncate
	rotationCount
)

// victim is a log that is written in torn pieces and rotated.
type victim struct {
	*chat
	name     string
	rotation rotation
	// isFramed writes as a container runtime does, in fragments.
	isFramed bool
	lastEnd  time.Time
	// rest is the end of a torn write.
	rest string
	// live is the requests in the live file.
	live    []string
	rotated []rotatedFile
}

type rotatedFile struct {
	name     string
	requests []string
}

type torture struct {
	folder
	random    *rand.Rand
	collector *emittest.Receiver
	process   *process
	victims   []*victim
	// failures is the truth: how often each request was retried, by response id.
	failures map[string]int
	// delivered has the response ids among the first seen spans.
	delivered map[string]bool
	seen      int
	token     int
	tally     map[string]int
}

func (t *torture) write(v *victim) {
	if v.rest != "" {
		t.append(v.name, v.rest)
		v.rest = ""
		return
	}
	id := fmt.Sprint("r", len(t.failures))
	t.failures[id], v.live = max(t.random.IntN(6)-3, 0), append(v.live, id)
	if v.lastEnd = v.lastEnd.Add(turnLength); time.Now().After(v.lastEnd) {
		v.lastEnd = time.Now()
	}
	text := v.turn(v.lastEnd, id, t.failures[id])
	if v.isFramed {
		text = t.frame(text, v.lastEnd)
	}
	if t.random.IntN(3) == 0 {
		cut := t.random.IntN(len(text))
		text, v.rest = text[:cut], text[cut:]
		t.tally["torn writes"]++
	}
	t.append(v.name, text)
}

func (t *torture) frame(text string, at time.Time) string {
	var framed strings.Builder
	for line := range strings.Lines(text) {
		cut := t.random.IntN(len(line))
		fmt.Fprintf(&framed, "%v stdout P %s\n%[1]v stdout F %[3]s", fact.TimeOf(at), line[:cut], line[cut:])
	}
	return framed.String()
}

func (t *torture) rotate(v *victim) {
	if len(v.live) == 0 {
		return
	}
	t.tally["rotations"]++
	dated := v.name + epoch.Add(time.Duration(t.tally["rotations"])*time.Second).Format(".20060102-150405")
	if v.rotation == byCopyTruncate {
		t.append(v.name, v.rest)
		t.replace(dated, t.read(v.name))
		t.pause()
		t.replace(v.name, "")
	} else {
		// The writer finishes its line in the old file, after the new one has appeared.
		t.rename(v.name, dated)
		t.append(v.name, "")
		t.pause()
		t.append(dated, v.rest)
	}
	if n := len(v.rotated); v.rotation == byCompression && n > 0 {
		t.compress(v.rotated[n-1].name, t.pause)
		v.rotated[n-1].name += ".gz"
	}
	v.rest, v.live, v.rotated = "", nil, append(v.rotated, rotatedFile{dated, v.live})
	for t.takeDeliveries(); len(v.rotated) > 2 && !slices.ContainsFunc(v.rotated[0].requests, func(id string) bool { return !t.delivered[id] }); {
		must(t, os.Remove(t.path(v.rotated[0].name)))
		v.rotated = v.rotated[1:]
	}
}

func (t *torture) takeDeliveries() {
	spans := t.collector.Received().Spans
	for _, span := range spans[t.seen:] {
		if id, isRequest := span.Attributes[responseID].(string); isRequest {
			t.delivered[id] = true
		}
	}
	t.seen = len(spans)
}

func (t *torture) pause() { time.Sleep(time.Duration(t.random.IntN(8000)) * time.Microsecond) }

// mend brings the collector back, and gives llmtail's file the current token.
func (t *torture) mend() {
	t.collector.ReplyWith(nil)
	t.configure(t.collector, emittest.Protocols[t.random.IntN(2)], fmt.Sprint(t.token))
}

func (t *torture) act() {
	v := t.victims[t.random.IntN(len(t.victims))]
	switch n := t.random.IntN(200); {
	case n < 10:
		t.rotate(v)
	case n < 12:
		t.tally["outages"]++
		// Connections are cut, but the ports stay taken: a free one could go to another test's collector.
		t.collector.Stop()
		t.collector.ReplyWith(func(emittest.Call) emittest.Reply { return emittest.Reply{Status: http.StatusServiceUnavailable} })
		t.collector.Resume()
	case n < 14:
		t.tally["spells of lost acknowledgements"]++
		t.collector.ReplyWith(func(emittest.Call) emittest.Reply {
			return emittest.Reply{Status: http.StatusServiceUnavailable, Stored: true}
		})
	case n < 16:
		t.tally["expired tokens"]++
		t.token++
		t.collector.RequireToken(fmt.Sprint(t.token))
	case n < 24:
		// Until it has greeted, it may not have its handler.
		if t.mend(); strings.Contains(t.process.output.String(), greeting) {
			t.tally["reloads"]++
			t.process.signal(syscall.SIGHUP)
		}
	default:
		t.write(v)
	}
	t.pause()
}

func (t *torture) start() { t.process = t.launch(nil, "--config", configName, "logs") }

func TestTorture(test *testing.T) {
	test.Parallel()
	t := &torture{
		folder: folder{test, test.TempDir()}, random: rand.New(rand.NewPCG(*firstSeed, 0)), collector: emittest.Start(test),
		failures: map[string]int{}, delivered: map[string]bool{}, tally: map[string]int{},
	}
	for n := range 2 * int(rotationCount) {
		v := &victim{chat: newChat(n), rotation: rotation(n / 2), isFramed: n%2 == 1}
		if v.name = "logs/" + v.chat.name(); v.isFramed {
			v.name = "logs/" + podLog(n)
		}
		t.append(v.name, "")
		t.victims = append(t.victims, v)
	}
	t.mend()
	t.start()
	t.process.await(greeting)
	time.Sleep(turnLength) // Every attempt must end after the state was created.

	for range *kills {
		// Most kills should find it at work, however slowly it starts.
		if t.random.IntN(5) > 0 {
			t.process.await(greeting)
		}
		for range t.random.IntN(60) {
			t.act()
		}
		t.process.kill()
		if output := t.process.output.String(); t.process.cmd.ProcessState.Exited() || strings.Contains(output, "damaged") || strings.Contains(output, "llmtail: error") {
			t.Fatalf("llmtail ended by itself, or found fault with its state:\n%s", output)
		}
		for range t.random.IntN(8) {
			if v := t.victims[t.random.IntN(len(t.victims))]; t.random.IntN(8) == 0 {
				t.rotate(v)
			} else {
				t.write(v)
			}
		}
		t.start()
	}

	t.process.kill()
	t.mend()
	for _, v := range t.victims {
		t.append(v.name, v.rest)
	}
	t.start()
	t.process.await(greeting)
	t.process.stop()
	t.judge(t.collector.Received())
}

func (t *torture) judge(got *emittest.Received) {
	wantRequests, wantRetries, retries := map[string]bool{}, map[string]bool{}, 0
	for id, failures := range t.failures {
		wantRequests[fmt.Sprint(id, " at attempt ", failures+1)] = true
		for n := range failures {
			wantRetries[fmt.Sprint(id, " retry ", n+1)] = true
		}
		retries += failures
	}

	requests, responses := map[string]bool{}, map[string]any{}
	for _, span := range got.Named(".llm_request") {
		requests[fmt.Sprint(span.Attributes[responseID], " at attempt ", span.Attributes["attempt"])] = true
		responses[span.Trace+span.ID] = span.Attributes[responseID]
	}
	expectSameSet(t, requests, wantRequests)
	gotRetries, recordIDs := map[string]bool{}, map[any]bool{}
	for _, record := range got.Records {
		gotRetries[fmt.Sprint(responses[record.Trace+record.Span], " retry ", record.Attributes["attempt_number"])] = true
		recordIDs[record.Attributes["log.record.uid"]] = true
	}
	expectSameSet(t, gotRetries, wantRetries)
	if len(responses) != len(wantRequests) || len(recordIDs) != retries {
		t.Errorf("%d requests came under %d ids, and %d retries under %d", len(wantRequests), len(responses), retries, len(recordIDs))
	}

	count := len(t.failures)
	for metric, want := range map[string]int{
		"llmtail.requests": count, "llmtail.retries": retries, "llmtail.tokens": 160 * count, "llmtail.request.duration": count,
		"llmtail.request.ttft": count, "llmtail.request.first_output": count, "qwen-code.api.request.breakdown": 3 * count,
	} {
		if total := got.Total(metric); total != int64(want) {
			t.Errorf("%s totals %d, want %d", metric, total, want)
		}
	}
	t.expectNoResets(got.Points)
	t.Logf("%d kills, %v: %d requests in %d spans, %d retries", *kills, t.tally, count, len(got.Named(".llm_request")), retries)
}

// expectNoResets requires what a backend needs to add up a series: it begins with zero and never falls.
func (t *torture) expectNoResets(points []emittest.Point) {
	points = slices.Clone(points)
	slices.SortStableFunc(points, func(a, b emittest.Point) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Count, b.Count)) })
	last := map[string]emittest.Point{}
	for _, point := range points {
		before, isKnown := last[point.Series()]
		if !isKnown && point.Count != 0 || point.Count < before.Count || before.Count > 0 && !point.Start.Equal(before.Start) {
			t.Fatalf("%s went from %+v to %+v", point.Metric, before, point)
		}
		last[point.Series()] = point
	}
}
