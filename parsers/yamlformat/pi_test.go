package yamlformat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestPiSurvivesRestartsAndKeepsNoContent(t *testing.T) {
	agents := []*parsers.Agent{shipped(t, "pi")}
	for _, c := range corpus.Cases(t, "pi-") {
		for path, log := range c.Logs(t) {
			parsertest.Check(t, agents, path, log, "word0", "idea0", "notes", "hello", "failure 400", "/home/dev")
			got := parsertest.Decode(t, agents, path, log)
			if slices.Contains(got.Skipped, parsers.Foreign) || len(got.Formats) != 1 || got.Formats[0].Yield.Drifted() {
				t.Errorf("%s: skipped %v, recognised as %+v", path, got.Skipped, got.Formats)
			}
		}
	}
}

func piErrors(t *testing.T) (session, events string) {
	t.Helper()
	for path, log := range corpus.Cases(t, "pi-0.73.1/errors")[0].Logs(t) {
		if path == "container.log" {
			events = string(log)
		} else if strings.HasPrefix(path, "home/") {
			session = string(log)
		}
	}
	return session, events
}

func TestPiGivesEachToolAndPromptOnce(t *testing.T) {
	session, events := piErrors(t)
	for _, files := range []parsertest.Files{{"s": session}, {"e": events}, {"s": session, "e": events}} {
		got := parsertest.Result(t, shipped(t, "pi"), files)
		if len(got.Prompts) != 1 || len(got.Retries) != 2 || len(got.Tools) != 2 {
			t.Fatalf("got %d prompts, %d retries and %d tools", len(got.Prompts), len(got.Retries), len(got.Tools))
		}
		if tool := got.Tools[0]; tool.Name != "read" || !tool.Success || tool.End-tool.Start < 26 || tool.End-tool.Start > 32 {
			t.Errorf("got %+v", tool)
		}
	}
}

func TestPiEventsWithoutStampsAreSkippedAsUndated(t *testing.T) {
	_, events := piErrors(t)
	var plain strings.Builder
	for line := range strings.Lines(events) {
		_, record, _ := strings.Cut(line, " stdout F ")
		plain.WriteString(record)
	}
	agent := shipped(t, "pi")
	parsertest.Expect(t, parsertest.Rows(t, agent, parsertest.Files{"log": plain.String()}))
	if got := parsertest.Decode(t, []*parsers.Agent{agent}, "log", []byte(plain.String())); !slices.Contains(got.Skipped, parsers.Undated) {
		t.Errorf("skipped %v", got.Skipped)
	}
}

func TestPiInterruptIsFinal(t *testing.T) {
	session, _ := piErrors(t)
	session = strings.Replace(session, `"stopReason":"error"`, `"stopReason":"aborted"`, 1)
	rows := parsertest.Rows(t, shipped(t, "pi"), parsertest.Files{"s": session})
	parsertest.Expect(t, rows[:2], row{"success": false, "error_type": "interrupted", "input_tokens": nil}, row{"attempt": 1, "project": "project", "prompt_id": "c65c93cf"})
}

func TestPiDriftShows(t *testing.T) {
	session, _ := piErrors(t)
	got := parsertest.Decode(t, []*parsers.Agent{shipped(t, "pi")}, "log", []byte(strings.ReplaceAll(session, `"type":"message"`, `"type":"entry"`)))
	if !got.Formats[0].Yield.Drifted() {
		t.Errorf("got %+v", got.Formats[0].Yield)
	}
}

func TestPiLocations(t *testing.T) {
	env := map[string]string{"PI_CODING_AGENT_DIR": "~/moved", "PI_CODING_AGENT_SESSION_DIR": "relative"}
	home := parsers.Home{Dir: "/home/dev", Getenv: func(name string) string { return env[name] }}
	locations := shipped(t, "pi").Locations
	if got := locations(home); !slices.Equal(got, []string{"/home/dev/.pi/agent/sessions", "/home/dev/moved/sessions"}) {
		t.Errorf("got %v", got)
	}
	clear(env)
	if got := locations(home); len(got) != 1 {
		t.Errorf("with no variable set, got %v", got)
	}
}

func FuzzPi(f *testing.F) { parsertest.Fuzz(f, shipped(f, "pi")) }

func TestPiRunsThatShareALogAreNotMixed(t *testing.T) {
	line := func(ms int, record string) string {
		return fmt.Sprint(fact.Time(1_798_900_000_000+ms), " stdout F ", record)
	}
	header := func(ms int, id string) string {
		return line(ms, fmt.Sprintf(`{"type":"session","version":3,"id":%q,"cwd":"/p","timestamp":"%v"}`, id, fact.Time(1_798_900_000_000+ms)))
	}
	message := func(ms int, stage string, start int) string {
		return line(ms, fmt.Sprintf(`{"type":"message_%s","message":{"role":"assistant","stopReason":"stop","timestamp":%d}}`, stage, 1_798_900_000_000+start))
	}
	alone := []string{header(9000, "c"), message(9200, "start", 9100), message(9900, "end", 9100)}
	for name, lines := range map[string][]string{
		"answers overlap":        {header(0, "a"), header(5, "b"), message(200, "start", 100), message(300, "start", 150), message(800, "end", 100), message(900, "end", 150)},
		"a run begins meanwhile": {header(0, "a"), message(200, "start", 100), header(500, "b"), message(800, "end", 100)},
		"a run was killed":       {header(0, "a"), message(200, "start", 100)},
	} {
		t.Run(name, func(t *testing.T) {
			files := parsertest.Files{"log": parsertest.Lines(slices.Concat(lines, alone)...)}
			parsertest.Expect(t, parsertest.Rows(t, shipped(t, "pi"), files), corpus.Row{"session_id": "c", "duration_ms": 800})
		})
	}
}
