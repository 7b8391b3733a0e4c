package claude_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/claude"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

var agents = []*parsers.Agent{claude.Agent}

func TestRecordingsAreUnderstoodAndKeepNoContent(t *testing.T) {
	for _, c := range corpus.Cases(t, "claude-code-") {
		for path, log := range c.Logs(t) {
			parsertest.Check(t, agents, path, log, "word0", "idea0", "ROOT-PROMPT", "filler", "notes.txt", "scripted failure 400")
			decoded := parsertest.Decode(t, agents, path, log)
			if len(decoded.Formats) != 1 || decoded.Formats[0].Yield.Drifted() || slices.ContainsFunc(decoded.Skipped, parsers.Reading.IsLoss) {
				t.Errorf("%s: formats %v, skipped %v", path, decoded.Formats, decoded.Skipped)
			}
		}
	}
}

// Any line may be the first, once a log's head has been rotated away.
func TestClaimsNoLineOfAnotherAgent(t *testing.T) {
	for _, prefix := range []string{"qwen-", "gemini-", "codex-", "pi-"} {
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
	dir, moved, log := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "claude.log")
	got := claude.Agent.Locations(parsers.Home{
		Dir:    dir,
		Getenv: func(name string) string { return map[string]string{"CLAUDE_CONFIG_DIR": moved}[name] },
		ReadFile: func(path string) []byte {
			if path != filepath.Join(moved, "settings.json") {
				return nil
			}
			return []byte(object{"env": object{"CLAUDE_CODE_DEBUG_LOGS_DIR": log}}.String())
		},
	})
	want := []string{
		filepath.Join(dir, ".claude", "projects"), filepath.Join(dir, ".claude", "debug"),
		filepath.Join(moved, "projects"), filepath.Join(moved, "debug"), log,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDriftIsNoticed(t *testing.T) {
	log := transcript(newer, nil, prompt(0), reply(1000, "m1").with("type", "model-output"))
	if yield := parsertest.Decode(t, agents, mainFile, []byte(log)).Formats[0].Yield; !yield.Drifted() || yield.Version != newer {
		t.Errorf("yield is %+v", yield)
	}
}

func TestStateStaysBounded(t *testing.T) {
	var records []object
	for i := range 400 {
		id := stamp(i)
		records = append(records, block(i, id, toolUse(id, "Bash"), "tool_use", 9).with("agentId", id))
	}
	stateAfter := func(n int) int {
		decoder := parsers.NewDecoder(agents, mainFile, discard{})
		for line := range bytes.Lines([]byte(transcript(older, nil, records[:n]...))) {
			decoder.Line(parsers.Line{Text: string(bytes.TrimSpace(line))})
		}
		state, err := decoder.State()
		if err != nil {
			t.Fatal(err)
		}
		return len(state)
	}
	if early, late := stateAfter(100), stateAfter(400); late > early*11/10 {
		t.Errorf("the state grew from %d to %d bytes", early, late)
	}
}

type discard struct{}

func (discard) Fact(*parsers.Agent, *fact.Fact) {}
func (discard) Skipped(parsers.Reading)         {}

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, claude.Agent) }

func BenchmarkTranscript(b *testing.B) {
	var records []object
	for i := range 1000 {
		id, ms := stamp(i), i*1000
		records = append(records, request(ms), block(ms+500, id, toolUse(id, "Bash"), "tool_use", 9), toolResult(ms+900, id))
	}
	log := []byte(transcript(newer, nil, records...))
	b.SetBytes(int64(len(log)))
	b.ReportAllocs()
	for b.Loop() {
		decoder := parsers.NewDecoder(agents, mainFile, discard{})
		for line := range bytes.Lines(log) {
			decoder.Line(parsers.Line{Text: string(line[:len(line)-1])})
		}
	}
}
