package daemon

import (
	"bytes"
	"compress/gzip"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"llmtail/internal/corpus"
	"llmtail/internal/store"
)

func (r *rig) state() folder { return folder{r.TB, r.config.StateDir} }

// The file is searched whole, because a free page keeps what it once held.
func TestTheStateHoldsNoContent(t *testing.T) {
	// The recordings' answers, reasoning, prompts, and tool arguments and results, as their scripts spell them.
	content := []string{canary, "word0", "word1", "idea0", "read the notes", "notes.txt", "scripted failure 400", `hello\n`}
	find := func(text string) int {
		return slices.IndexFunc(content, func(words string) bool { return strings.Contains(text, words) })
	}
	p := &player{rig: newRig(t), random: rand.New(rand.NewPCG(1, 0)), killEvery: 1000}
	p.isOffline, p.config.Signals.Requests = true, true
	var logs [][]write
	for _, c := range corpus.Cases(t, "") {
		if name := filepath.Base(c.Name); name == "tool-loop" || name == "failures" || name == "reset-then-400" {
			for _, log := range recording(t, c) {
				for i := range log {
					log[i].name = c.Name + "/" + log[i].name
				}
				logs = append(logs, log)
			}
		}
	}
	check := func() {
		p.look()
		if found := find(p.state().read(store.FileName)); found >= 0 {
			t.Fatalf("the state holds %q", content[found])
		}
	}
	writes, shown := schedule(logs, 0, p.random), 0
	p.clock = writes[0].at.UTC()
	for i, w := range writes {
		if shown += oneIf(find(w.text) >= 0); w.isWhole {
			p.replace(w.name, "")
		}
		p.append(w.name, w.text[:len(w.text)*9/10])
		if i%100 == 0 {
			check()
		}
		p.append(w.name, w.text[len(w.text)*9/10:])
	}
	c := newChat(1)
	p.append(c.name(), c.turn(p.clock, "a", 1)+c.failure(p.clock.Add(time.Second), 400))
	check()
	p.finish()
	check()
	if shown < 50 || !strings.Contains(p.state().read(store.FileName), ".llm_request") {
		t.Errorf("only %d writes had content, or the state has no requests", shown)
	}
}

func TestDamagedStateIsSetAsideAndIdsStay(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.talk(c, "a")
	r.look()
	r.kill()
	r.state().replace(store.FileName, r.state().read(store.FileName)[:9000])
	if health, err := Inspect(r.config.StateDir); err != nil || !strings.Contains(health.Problem, "damaged") {
		t.Errorf("got %+v, %v", health, err)
	}
	r.finish()
	r.expectLoggedOnce("has been set aside")
	r.expectRequests("a")
	r.expectCounted(0)
}

func TestInspect(t *testing.T) {
	r, c := newRig(t), newChat(1)
	inspect := func() Health {
		health, err := Inspect(r.config.StateDir)
		must(t, err)
		return health
	}
	if got := inspect(); got != (Health{}) {
		t.Errorf("with no state: %+v", got)
	}
	r.isOffline, r.config.QueueBytes = true, 1
	r.look()
	r.talkMany(c, "a", 2)
	(&statusFile{dir: r.config.StateDir}).update(r.daemon)
	if got := inspect(); !got.Running || !got.Created.Equal(epoch) || !strings.Contains(got.Problem, "queue is full") || got.QueueBytes == 0 {
		t.Errorf("while running: %+v", got)
	}
	r.kill()
	if got := inspect(); got.Running || !got.Created.Equal(epoch) || !got.Floor.Equal(epoch.Add(-oneDay)) || got.Problem != "" || got.QueueBytes == 0 || got.Format != store.Format {
		t.Errorf("when stopped: %+v", got)
	}
}

func TestDefaultStateDir(t *testing.T) {
	env := map[string]string{}
	for _, c := range [][3]string{
		{"OTHER", "x", ""},
		{"HOME", "/home/ann", "/home/ann/.local/state/llmtail"},
		{"XDG_STATE_HOME", "relative", "/home/ann/.local/state/llmtail"},
		{"XDG_STATE_HOME", "/state", "/state/llmtail"},
		{"STATE_DIRECTORY", "/var/lib/llmtail:/var/lib/other", "/var/lib/llmtail"},
	} {
		env[c[0]] = c[1]
		if got := DefaultStateDir(func(name string) string { return env[name] }); got != c[2] {
			t.Errorf("with %v: got %q, want %q", env, got, c[2])
		}
	}
}

var writeFixture = flag.Bool("write-fixture", false, "store this format's state in testdata; never for a format that was released")

// The fixture has one request sent, one queued, and one between its attempts. Its log is found under
// a new path, so receipts rather than read positions must keep the first two from counting again.
func TestAStateOfFormat1GoesOn(t *testing.T) {
	const fixture = "testdata/state-1.db.gz"
	r, c := newRig(t), newChat(1)
	parts := []string{
		c.turn(epoch.Add(time.Second), "sent", 1), c.turn(epoch.Add(2*time.Second), "queued", 1),
		c.prompt(epoch.Add(3*time.Second)) + c.failure(epoch.Add(4*time.Second), 503),
	}
	if *writeFixture {
		old := newRig(t)
		old.look()
		for i, part := range parts {
			old.isOffline = i > 0
			old.append(c.name(), part)
			old.look()
			old.wait(2 * time.Second)
		}
		old.kill()
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write([]byte(old.state().read(store.FileName)))
		must(t, writer.Close())
		must(t, os.WriteFile(fixture, packed.Bytes(), 0o600))
	}
	r.state().replace(store.FileName, string(corpus.Read(t, fixture)))
	r.wait(time.Minute)
	r.append(c.name(), parts[0]+parts[1]+c.answer(r.clock, "retried"))
	r.finish()
	r.expectRequests("queued", "retried")
	r.expectCounted(3)
	if retries := r.counted("llmtail.retries"); retries != 3 || r.log.Len() > 0 {
		t.Errorf("counted %d retries, want 3\n%s", retries, &r.log)
	}
	r.replace(c.name(), strings.Join(parts, "")+c.answer(epoch.Add(time.Minute), "retried"))
	want := describe(r.backfill())
	for item := range describe(&r.sent) {
		if !want[item] {
			t.Errorf("a backfill does not give %s", item)
		}
	}
}
