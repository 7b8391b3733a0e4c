package codex_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/codex"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestRecordingsAreUnderstoodAndKeepNoContent(t *testing.T) {
	for _, c := range corpus.Cases(t, "codex-") {
		for path, log := range c.Logs(t) {
			if strings.HasSuffix(path, ".zst") {
				continue
			}
			parsertest.Check(t, agents, path, log, "word0", "idea0", "filler", "notes.txt", "scripted failure 400")
			decoded := parsertest.Decode(t, agents, path, log)
			hasDrifted := slices.ContainsFunc(decoded.Formats, func(f parsers.Recognised) bool { return f.Yield.Drifted() })
			if len(decoded.Formats) == 0 || hasDrifted || slices.ContainsFunc(decoded.Skipped, parsers.Reading.IsLoss) {
				t.Errorf("%s %s: formats %v, skipped %v", c.Name, path, decoded.Formats, decoded.Skipped)
			}
		}
	}
}

func TestClaimsNoLineOfAnotherAgent(t *testing.T) {
	for _, prefix := range []string{"qwen-", "gemini-", "claude-", "pi-"} {
		for _, c := range corpus.Cases(t, prefix) {
			for path, log := range c.Logs(t) {
				if formats := parsertest.Decode(t, agents, path, log).Formats; len(formats) > 0 {
					t.Errorf("%s was taken for the %s format", path, formats[0].Format.Name)
				}
			}
		}
	}
}

func TestLocations(t *testing.T) {
	dir, moved, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	for settings, logDir := range map[string]string{
		"log_dir = '" + elsewhere + "' # absolute": elsewhere,
		`log_dir = "~/logs"`:                       filepath.Join(dir, "logs"),
		"model = \"x\"\r\nlog_dir = \"mine\"\r\n":  filepath.Join(moved, "mine"),
		"[other]\nlog_dir = \"mine\"":              filepath.Join(moved, "log"),
	} {
		got := codex.Agent.Locations(parsers.Home{
			Dir:    dir,
			Getenv: func(name string) string { return map[string]string{"CODEX_HOME": moved}[name] },
			ReadFile: func(path string) []byte {
				return []byte(map[string]string{filepath.Join(moved, "config.toml"): settings}[path])
			},
		})
		want := []string{filepath.Join(logDir, "codex-tui.log")}
		for _, root := range []string{filepath.Join(dir, ".codex"), moved} {
			want = append(want, filepath.Join(root, "sessions"), filepath.Join(root, "archived_sessions"), filepath.Join(root, "log", "codex-tui.log"))
		}
		if slices.Sort(want); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("%q: got %v, want %v", settings, got, want)
		}
	}
}

func TestDriftIsNoticed(t *testing.T) {
	log := mainRollout(turn(1), answer(900), record(901, "usage_v2", object{}), complete(902))[rolloutPath(mainThread)]
	if yield := parsertest.Decode(t, agents, "a.jsonl", []byte(log)).Formats[0].Yield; !yield.Drifted() || yield.Version != "0.177.4" {
		t.Errorf("yield is %+v", yield)
	}
}

type discard struct{}

func (discard) Fact(*parsers.Agent, *fact.Fact) {}
func (discard) Skipped(parsers.Reading)         {}

func decode(log []byte) *parsers.Decoder {
	decoder := parsers.NewDecoder(agents, os.DevNull, discard{})
	for line := range bytes.Lines(log) {
		decoder.Line(parsers.Line{Text: string(line[:len(line)-1])})
	}
	return decoder
}

func TestStateStaysBounded(t *testing.T) {
	stateAfter := func(n int) int {
		lines := []string{meta(0, mainThread, object{}), turn(1), worldState(1)}
		for i := range n {
			lines = append(lines, call(i, id(i), "shell"), eventMsg(i, "token_count", object{}))
		}
		for i := range n {
			lines = append(lines, strings.ReplaceAll(headers(i, 200), mainThread, id(i)))
		}
		state, err := decode([]byte(parsertest.Lines(lines...))).State()
		if err != nil {
			t.Fatal(err)
		}
		return len(state)
	}
	if early, late := stateAfter(300), stateAfter(900); late > early*11/10 {
		t.Errorf("the state grew from %d to %d bytes", early, late)
	}
}

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, codex.Agent) }

// A rollout's first line outgrows a seed of FuzzLogs, so this one starts from short records.
func FuzzRollout(f *testing.F) {
	path := rolloutPath(mainThread)
	f.Add([]byte(mainRollout(
		turn(1), worldState(2), opened(300, 200, object{"type": "AgentMessage"}), call(400, "c", "shell"), usageRecord(401, 100),
		result(500, "c", ""), tokenCount(501, 100, 100), tokenCount(600, 100, 100), answer(700), usageRecord(701, 50),
		record(702, "compacted", object{}), eventMsg(990, "turn_aborted", object{}),
	)[path]))
	f.Fuzz(func(t *testing.T, log []byte) { parsertest.Survive(t, codex.Agent, path, log) })
}

func BenchmarkRecordings(b *testing.B) {
	logs := map[string][][]byte{}
	for _, c := range corpus.Cases(b, "codex-") {
		for path, log := range c.Logs(b) {
			if strings.HasSuffix(path, ".jsonl") {
				logs["rollout"] = append(logs["rollout"], log)
			} else if strings.HasSuffix(path, "stderr.log") {
				logs["text-log"] = append(logs["text-log"], log)
			}
		}
	}
	for name, files := range logs {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(bytes.Join(files, nil))))
			b.ReportAllocs()
			for b.Loop() {
				for _, log := range files {
					decode(log)
				}
			}
		})
	}
}
