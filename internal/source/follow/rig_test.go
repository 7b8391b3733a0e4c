package follow

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// chain states each record's id with the id before it, so a fact shows whether parser state was carried rightly.
type chain struct{ Last string }

func (c *chain) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	id := r.JSON.Get("id").Name()
	if text, ok := strings.CutPrefix(r.Text, "note "); ok {
		id = r.Keep(text)
	}
	if r.JSON.Get("answer").Exists() {
		out.Answer("9.9")
	} else if id != "" {
		out.Emit(&fact.Fact{Kind: fact.Attempt, Outcome: fact.Success, At: 1, ResponseID: id, Name: c.Last})
		c.Last = id
	}
	return parsers.Understood
}

var testAgents = []*parsers.Agent{{Agent: fact.Agent{Name: "test"}, Formats: []*parsers.Format{
	{Name: "chain", WithStderr: true, New: func() parsers.Parser { return &chain{} },
		Recognise: func(r *parsers.Record) bool { return r.JSON.Get("id").Exists() }},
	{Name: "notes", Text: true, New: func() parsers.Parser { return &chain{} },
		Recognise: func(r *parsers.Record) bool { return strings.HasPrefix(r.Text, "note ") }},
	{Name: "useless", Recognise: func(r *parsers.Record) bool { return r.JSON.Get("useless").Exists() }},
}}}

// rig plays the daemon: it steps a follower over real files, and commits facts and checkpoints together.
type rig struct {
	testing.TB
	*Follower
	dir     string
	clock   time.Time
	options Options
	saved   map[string][]byte
	// staged facts are lost in a restart, and committed ones wait for want.
	staged, committed []fact.Fact
	warnings          bytes.Buffer
}

// newRig follows a new folder by scans alone, unless configure says otherwise.
func newRig(tb testing.TB, configure ...func(*rig)) *rig {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	r := &rig{TB: tb, dir: dir, clock: time.Now(), saved: map[string][]byte{}}
	r.must(err)
	r.options = Options{Agents: testAgents, Roots: []Root{{Path: r.dir}}, NoWatch: true,
		Now: func() time.Time { return r.clock }, Logger: slog.New(slog.NewTextHandler(&r.warnings, nil))}
	for _, change := range configure {
		change(r)
	}
	r.restart()
	tb.Cleanup(func() { r.Close() })
	return r
}

// watching needs a system on which folders are watched.
func watching(r *rig) {
	if runtime.GOOS != "linux" {
		r.Skip("watches are tested on Linux")
	}
	r.options.NoWatch = false
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart() {
	if r.Follower != nil {
		r.Close()
	}
	r.staged = nil
	r.Follower = New(r.options, r.saved, func(_ *parsers.Agent, f *fact.Fact) { r.staged = append(r.staged, *f) })
}

func (r *rig) commit() {
	for _, change := range r.Changes() {
		if r.saved[change.Key] = change.Value; change.Value == nil {
			delete(r.saved, change.Key)
		}
	}
	r.committed, r.staged = append(r.committed, r.staged...), nil
}

func (r *rig) drain() {
	r.Helper()
	for polls := 0; !r.Poll(1 << 20); polls++ {
		if polls > 100_000 {
			r.Fatal("never caught up")
		}
	}
	r.commit()
}

func (r *rig) catchUp() {
	r.Helper()
	r.Rescan()
	r.drain()
}

func (r *rig) pass(d time.Duration) {
	r.clock = r.clock.Add(d)
	r.drain()
}

// take spells the committed facts as "previous>id", or "id" for a parser's first.
func (r *rig) take() []string {
	var links []string
	for _, f := range r.committed {
		links = append(links, strings.TrimPrefix(f.Name+">"+f.ResponseID, ">"))
	}
	r.committed = nil
	return links
}

// want catches up, and compares all the facts since the last call.
func (r *rig) want(links string) {
	r.Helper()
	r.catchUp()
	if got := strings.Join(r.take(), " "); got != links {
		r.Fatalf("got %q, want %q\n%s", got, links, &r.warnings)
	}
}

func (r *rig) wantSet(links string) {
	r.Helper()
	r.catchUp()
	if got := strings.Join(slices.Sorted(slices.Values(r.take())), " "); got != links {
		r.Fatalf("got %q, want %q\n%s", got, links, &r.warnings)
	}
}

// await polls only when a watch says so. The clock stands still, so no scan helps.
func (r *rig) await(links string) {
	r.Helper()
	var got []string
	for timeout := time.After(20 * time.Second); strings.Join(got, " ") != links; got = append(got, r.take()...) {
		select {
		case <-r.Wake():
			r.drain()
		case <-timeout:
			r.Fatalf("got %q, want %q\n%s", got, links, &r.warnings)
		}
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) open(name string, flags int) *os.File {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	handle, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|flags, 0o644)
	r.must(err)
	return handle
}

func (r *rig) put(handle *os.File, text string) {
	r.Helper()
	_, err := handle.WriteString(text)
	r.must(err)
}

func (r *rig) add(name, text string) {
	handle := r.open(name, os.O_APPEND)
	defer handle.Close()
	r.put(handle, text)
}

// write replaces a file's content and keeps its inode.
func (r *rig) write(name, text string) {
	handle := r.open(name, os.O_TRUNC)
	defer handle.Close()
	r.put(handle, text)
}

func (r *rig) read(name string) string {
	data, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(data)
}

func (r *rig) rename(from, to string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(to)), 0o755))
	r.must(os.Rename(r.path(from), r.path(to)))
}

func (r *rig) remove(name string) { r.must(os.RemoveAll(r.path(name))) }

func (r *rig) backdate(name string, age time.Duration) {
	r.must(os.Chtimes(r.path(name), time.Time{}, time.Now().Add(-age)))
}

func (r *rig) compress(name string) {
	r.write(name+".gz", gzipped(r.read(name)))
	r.remove(name)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func zstandard(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

// records has one line for each id.
func records(ids string) string { return padded(ids, 0) }

func padded(ids string, padding int) string {
	var text strings.Builder
	for id := range strings.FieldsSeq(ids) {
		fmt.Fprintf(&text, "{\"id\":%q,\"pad\":\"%s\"}\n", id, strings.Repeat("x", padding))
	}
	return text.String()
}

// liveAndRestarted runs a scenario on one follower, and again with a restart wherever it calls pause.
func liveAndRestarted(t *testing.T, scenario func(r *rig, pause func())) {
	t.Run("live", func(t *testing.T) { scenario(newRig(t), func() {}) })
	t.Run("quiet", func(t *testing.T) {
		r := newRig(t)
		scenario(r, func() { r.pass(2 * quietAfter) })
	})
	t.Run("restarted", func(t *testing.T) {
		r := newRig(t)
		scenario(r, r.restart)
	})
}
