package intake_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/internal/intake"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers/builtin"
)

var examples = filepath.Join("..", "..", "docs", "examples")

func read(t *testing.T, log string) (rows []corpus.Row, warnings string) {
	t.Helper()
	agents, err := builtin.Agents(examples)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "agent.log")
	if err := os.WriteFile(path, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	input, _ := intake.Load(t.Context(), agents, source.Input{Paths: []string{path}}, func(warning string) { warnings += warning + "\n" }, nil)
	for request := range input.Requests(pipeline.Filter{}) {
		rows = append(rows, corpus.RowOf(request))
	}
	return rows, warnings
}

func TestALogSavedAnotherWayGivesTheSameOrSaysWhy(t *testing.T) {
	var (
		chat      = filepath.Join(corpus.Dir(), "gemini-cli-0.61.0/bad-request/home/.gemini/tmp/project/chats/session-2027-01-02T17-54-3abe4ebe.jsonl")
		document  = filepath.Join(corpus.Dir(), "gemini-cli-0.36.0/tool-loop/home/.gemini/tmp/project/chats/session-2027-01-02T17-54-e709847a.json")
		container = filepath.Join(corpus.Dir(), "gemini-cli-0.61.0/retries/container.log")
		pi        = filepath.Join(corpus.Dir(), "pi-0.73.1/errors/home/.pi/agent/sessions/--home-dev-project--/2027-01-02T17-56-34-547Z_01a2d78b-d264-751f-9ba3-0becd956c043.jsonl")
		bot       = filepath.Join(examples, "bot.log")
		gateway   = filepath.Join(examples, "gateway.jsonl")
		requests  = filepath.Join(examples, "requests.jsonl")
	)
	for name, test := range map[string]struct{ path, pattern, replacement, warning string }{
		"CR":                    {container, `\n`, "\r", ""},
		"CR in text":            {bot, `\n`, "\r", ""},
		"trailing spaces":       {container, `\n`, "  \n", ""},
		"spaces after a brace":  {document, `\n`, " \n", ""},
		"numbers as text":       {document, `": (\d+)`, `": "$1"`, ""},
		"pi's numbers as text":  {pi, `":(\d+)([,}])`, `":"$1"$2`, ""},
		"arithmetic on text":    {gateway, `": ?([\d.]+)`, `":"$1"`, ""},
		"no-break spaces":       {bot, ` `, "\u00a0", ""},
		"colours":               {bot, `bot\.llm`, "\x1b[1m$0\x1b[0m", ""},
		"no zone":               {chat, `(\d)Z"`, `$1"`, "needs its zone"},
		"no zone in a YAML log": {requests, `(\d)Z"`, `$1"`, "have no zone"},
		"array":                 {requests, `(?s).+`, "[\n]", "one JSON array"},
		"kubectl's prefix":      {chat, `(?m)^.`, "[pod/web-0/agent] $0", "without --prefix"},
		"compose's prefix":      {chat, `(?m)^.`, "agent-1  | $0", "name of their source"},
		"journalctl's prefix":   {chat, `(?m)^.`, "Jan 02 18:00:00 box agent[7]: $0", "name of their source"},
		"a cut document":        {document, `\n}`, "", "cut or malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			clean := string(corpus.Read(t, test.path))
			changed := regexp.MustCompile(test.pattern).ReplaceAllString(clean, test.replacement)
			want, warnings := read(t, clean)
			if len(want) == 0 || warnings != "" || changed == clean {
				t.Fatalf("the clean log gave %d rows and %q, or the change was none", len(want), warnings)
			}
			got, warnings := read(t, changed)
			if !strings.Contains(warnings, test.warning) || test.warning == "" && (warnings != "" || !reflect.DeepEqual(got, want)) {
				t.Errorf("got %v with %q\nwant %v with %q", got, warnings, want, test.warning)
			}
		})
	}
}
