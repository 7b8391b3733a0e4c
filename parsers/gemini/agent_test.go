package gemini_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/gemini"
	"llmtail/parsers/parsertest"
)

func TestInputIncludesCachedAndOutputIncludesReasoning(t *testing.T) {
	for _, log := range []string{
		lines(header(0), prompt(10), answer(1010)),
		lines(response(10, 1010)),
		lines(post(10, "a", canary), piece(1010, "a", 0, textEvent+lastEvent)),
	} {
		expect(t, files{"log": log}, row{"input_tokens": 100, "cached_input_tokens": 80, "output_tokens": 10})
	}
}

func TestRecordings(t *testing.T) {
	for _, c := range corpus.Cases(t, "") {
		for path, log := range c.Logs(t) {
			decoded := parsertest.Decode(t, agents, path, log)
			if !strings.HasPrefix(c.Name, "gemini-cli-") {
				if len(decoded.Formats) > 0 {
					t.Errorf("%s: %s is taken for a %s log", c.Name, path, decoded.Formats[0].Format.Name)
				}
				continue
			}
			if len(decoded.Formats) != 1 || decoded.Formats[0].Yield.Drifted() {
				t.Errorf("%s: %s gives the formats %+v", c.Name, path, decoded.Formats)
			}
			if i := slices.IndexFunc(decoded.Skipped, func(r parsers.Reading) bool { return r != parsers.Copied }); i >= 0 {
				t.Errorf("%s: %s has a %s record", c.Name, path, decoded.Skipped[i])
			}
			parsertest.Check(t, agents, path, log, "word0", "idea0", "notes.txt", "read the notes", "filler text", "scripted failure 400")
		}
	}
}

func TestLocations(t *testing.T) {
	home := t.TempDir()
	in := func(path string) string { return filepath.Join(home, path) }
	env := map[string]string{"GEMINI_CLI_HOME": in("moved"), "GEMINI_DEBUG_LOG_FILE": in("debug.log"), "GEMINI_CLI_ACTIVITY_LOG_TARGET": "relative.jsonl"}
	settings := map[string]string{in("moved/.gemini/settings.json"): "\uFEFF{\r\n  // \"telemetry\": {\"outfile\": \"/old\"}\r\n  \"telemetry\": {\"outfile\": \"$HOME/telemetry.log\"}\r\n}"}
	got := gemini.Agent.Locations(parsers.Home{
		Dir:      home,
		Getenv:   func(name string) string { return env[name] },
		ReadFile: func(path string) []byte { return []byte(settings[path]) },
	})
	want := []string{in("moved/.gemini/tmp/*/chats"), in("moved/.cache/.gemini/tmp/*/chats"), home + "/telemetry.log", in("debug.log")}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func FuzzLogs(f *testing.F) { parsertest.Fuzz(f, gemini.Agent) }
