package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"llmtail/parsers/fact"
)

const stamp = "2027-01-02T03:04:05.678901234Z "

func TestFamilies(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"a\":\"é\"}\r\nb\r\n")
	must(t, err)
	for name, c := range map[string]struct {
		files []entry
		want  string
	}{
		"numbered": {[]entry{{"a.log", "4\n"}, {"a.log.1", "3\n"}, {"a.log.2.gz", gz("2\n")}, {"a.log.10.zst", zst("1\n")}}, "1|2|3|4"},
		"dated":    {[]entry{{"a.log", "3\n"}, {"a.log-20270102", "2\n"}, {"a.log-20261231.gz", gz("1\n")}}, "1|2|3"},
		"a line cut by kubelet's rotation": {[]entry{
			{"a.log", stamp + "stdout F \xa9\n" + stamp + "stdout P end\n"},
			{"a.log.20270102-030405", stamp + "stdout P caf\xc3\n" + stamp + "stderr F x\n"},
			{"a.log.20270102-030405.tmp", "half"},
		}, "x|café|end"},
		"twins":                      {[]entry{{"a.log", "1\n2"}, {"a.log.gz", gz("1\n2")}, {"a.log.zst", zst("1\n2")}}, "1|2"},
		"a twin that has grown":      {[]entry{{"a.log", "1\n23\n4\n"}, {"a.log.zst", zst("1\n2")}}, "1|23|4"},
		"a twin still being written": {[]entry{{"a.log", "1\n2"}, {"a.log.zst", zst("1\n23\n4\n")}}, "1|23|4"},
		"a name used again":          {[]entry{{"a.log", "new\n"}, {"a.log.gz", gz("old\n")}}, "old|new"},
		"no final newline":           {[]entry{{"a.log", "2"}, {"a.log.1", "1"}}, "1|2"},
		"compression told by magic":  {[]entry{{"a.log", gz(zst("2\n"))}, {"a.log.1.gz", "1\n"}}, "1|2"},
		"joined and padded gzip":     {[]entry{{"a.log.gz", gz("1\n") + gz("") + gz("2\n") + "\x00\x00\x00"}}, "1|2"},
		"BOM and CRLF":               {[]entry{{"a.log", "\uFEFF" + stamp + "stdout F 1\r\n2\r\n"}}, "1|2"},
		"UTF-16":                     {[]entry{{"a.log", utf16}}, `{"a":"é"}|b`},
		"declined":                   {[]entry{{"a.log", "3\n"}, {"a.log.1", "1\nenough\n2"}}, "1|enough"},
		"empty":                      {[]entry{{"a.log", ""}}, ""},
	} {
		t.Run(name, func(t *testing.T) { expectInEveryForm(t, c.files, map[string]string{"a.log": c.want}) })
	}
}

func TestNamedFiles(t *testing.T) {
	root := folderOf(t, entry{"a.log", "3\n"}, entry{"a.log.1", "2\n"}, entry{"a.log.2", "1\n"}, entry{"[b].tmp", "b\n"})
	at := func(name string) string { return filepath.Join(root, name) }
	readPaths(t, at("a.log.1")).expect(t, root, map[string]string{"a.log": "2"})
	readPaths(t, at("a.log"), at("a.log.2")).expect(t, root, map[string]string{"a.log": "1|3"})
	readPaths(t, at("[b].tmp")).expect(t, root, map[string]string{"[b].tmp": "b"})

	if log := readPaths(t, root, at("a.log")).logs[0]; !log.named {
		t.Error("a file that is both named and in a folder does not count as named")
	}
	if log := readAll(t, Input{Paths: []string{at("a.log")}, Optional: true}).logs[0]; log.named {
		t.Error("a default location counts as named")
	}
}

func TestGlobs(t *testing.T) {
	root := folderOf(t, entry{"x/.a/1.jsonl", "1\n"}, entry{"x/2.jsonl", "2\n"}, entry{"y/3.txt", "3\n"})
	readPaths(t, root+"/**/*.jsonl").expect(t, root, map[string]string{"x/.a/1.jsonl": "1", "x/2.jsonl": "2"})
	readPaths(t, root+"/{y,z}").expect(t, root, map[string]string{"y/3.txt": "3"})
	readPaths(t, root+"/**", root, root+"/x/../y").expect(t, root, map[string]string{"x/.a/1.jsonl": "1", "x/2.jsonl": "2", "y/3.txt": "3"})
}

func TestMissingPaths(t *testing.T) {
	root := folderOf(t, entry{"a", "1\n"})
	for _, missing := range []string{"nothing", "*.nothing"} {
		in := Input{Paths: []string{filepath.Join(root, missing), root}}
		got := readAll(t, in)
		got.expectError(t, fs.ErrNotExist, missing)
		got.expectText(t, root, map[string]string{"a": "1"})
		in.Optional, in.Paths = true, append(in.Paths, filepath.Join(root, "a", "below"))
		readAll(t, in).expect(t, root, map[string]string{"a": "1"})
	}
}

func TestBinaryFilesAreDropped(t *testing.T) {
	junk := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk)
	const record = `{"type":"x"}`
	root := folderOf(t, entry{"image.png", string(junk)}, entry{"damaged.jsonl", string(junk) + "\n" + record},
		entry{"hole", strings.Repeat("\x00", 100_000) + record}, entry{"a.tar.xz", "\xfd7zXZ\x00" + string(junk)})
	got := readPaths(t, root).text(root)
	if got["image.png"] != "" || !strings.HasSuffix(got["damaged.jsonl"], "|"+record) || got["hole"] != "\x00|"+record || len(got) != 4 {
		t.Errorf("got %.40q", got)
	}
	if err := readPaths(t, filepath.Join(root, "a.tar.xz")).err; err == nil || !strings.Contains(err.Error(), "xz -dc") {
		t.Errorf("a named xz file gave %v", err)
	}
}

func TestStdinFromAFile(t *testing.T) {
	file, err := os.Open(fileOf(t, "a", "seen\n1\n"))
	must(t, err)
	defer file.Close()
	_, err = file.Read(make([]byte, len("seen\n")))
	must(t, err)
	defer func(before *os.File) { os.Stdin = before }(os.Stdin)
	os.Stdin = file
	readPaths(t, "-", "-").expect(t, "", map[string]string{"-": "1"})
}

func TestCancellingEndsASilentPipe(t *testing.T) {
	_, err := pipeToStdin(t).WriteString(strings.Repeat("line\n", 100))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	err = Read(ctx, Input{Paths: []string{"-"}}, func(fact.Origin, bool) Log { return &countingLog{} })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestProgressReachesTheTotal(t *testing.T) {
	data := logOf(noise(rand.New(rand.NewPCG(1, 1)), 20_000))
	files := []entry{
		{"plain", data}, {"declined", "enough\n" + data}, {"a.zip", zipOf(8, entry{"a", data})},
		{"twice.tar.gz", gz(tarOf(entry{"a", data}, entry{"a.1", data}))},
	}
	var want int64
	for _, f := range files {
		want += int64(len(f.data))
	}
	var reports []int64
	readAll(t, Input{Paths: []string{folderOf(t, files...)}, Progress: func(done, total int64) {
		if reports = append(reports, done); total != want {
			t.Errorf("total is %d, want %d", total, want)
		}
	}})
	if len(reports) < 4 || !slices.IsSorted(reports) || reports[len(reports)-1] != want {
		t.Errorf("got %v, want steps up to %d", reports, want)
	}
}

func TestShards(t *testing.T) {
	var origins [][]string
	for i := range 6 {
		uid := fmt.Sprintf("%08d-0000-4000-8000-000000000000", i)
		home, host := fmt.Sprintf("h%d/home/ann/", i), fmt.Sprintf("copies/c%d/", i)
		origins = append(origins,
			[]string{home + ".qwen/chats/a.jsonl", home + "logs/debug.log", home + "src/.qwen/telemetry.log", home + "src/home/x/y"},
			[]string{host + ".claude/projects/a.jsonl", host + ".claude/debug/a.txt", host + "stderr.log"},
			[]string{fmt.Sprintf("boxes/b%d/home/.gemini/a.json", i), fmt.Sprintf("boxes/b%d/container.log", i)},
			[]string{"pods/ns_pod_" + uid + "/agent/0.log", "pods/ns_pod_" + uid + "/agent/1.log", "kubelet/pods/" + uid + "/volumes/k/home/.pi/a"},
			[]string{fmt.Sprintf("archives/%d.tar/a", i), fmt.Sprintf("archives/%d.tar/b", i)})
	}
	var files []entry
	for _, names := range origins {
		if archive, ok := strings.CutSuffix(names[0], ".tar/a"); ok {
			files = append(files, entry{archive + ".tar", tarOf(entry{"a", "x"}, entry{"b", "x"})})
			continue
		}
		for _, name := range names {
			files = append(files, entry{name, "x"})
		}
	}
	const shards = 3
	root, otherMount := folderOf(t, files...), folderOf(t, files...)
	var all []string
	for shard := range shards {
		paths := sortedPaths(readAll(t, Input{Paths: []string{root}, Shard: shard, Shards: shards}).logs, root)
		other := sortedPaths(readAll(t, Input{Paths: []string{otherMount + "/*"}, Shard: shard, Shards: shards}).logs, otherMount)
		if len(paths) < len(files)/shards/3 || !slices.Equal(paths, other) {
			t.Errorf("shard %d has %q, and %q under another mount", shard, paths, other)
		}
		for _, names := range origins {
			for _, name := range names {
				if slices.Contains(paths, name) != slices.Contains(paths, names[0]) {
					t.Errorf("%s and %s are in different shards", name, names[0])
				}
			}
		}
		all = append(all, paths...)
	}
	slices.Sort(all)
	if want := sortedPaths(readPaths(t, root).logs, root); !slices.Equal(all, want) {
		t.Errorf("the shards gave %q, one run %q", all, want)
	}
	if readAll(t, Input{Paths: []string{root}, Shard: shards, Shards: shards}).err == nil {
		t.Error("a shard beyond the last was accepted")
	}
}

func TestOneHomeIsOneShard(t *testing.T) {
	root := folderOf(t, entry{".qwen/chats/a", "x"}, entry{".qwen/debug/a", "x"}, entry{".qwen/logs/a", "x"}, entry{"logs/a", "x"}, entry{"a", "x"})
	for path, want := range map[string]int{root: 5, root + "/.qwen": 3} {
		for shard := range 5 {
			if got := len(readAll(t, Input{Paths: []string{path}, Shard: shard, Shards: 5}).logs); got != 0 && got != want {
				t.Errorf("shard %d has %d of the %d files of %s", shard, got, want, path)
			}
		}
	}
}
