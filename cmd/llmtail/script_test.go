package main

import (
	"bufio"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"llmtail/internal/corpus"
	"llmtail/internal/terminal"
	"llmtail/timing"
)

// TestScripts gives each script $LOGS, the recordings, and $STORM, a chat file of one retried request and two usual ones.
func TestScripts(t *testing.T) {
	l := &chatLog{model: "qwen3"}
	l.retryStorm(10 * 3_600_000)
	l.model = "other"
	l.usual(24*3_600_000-60_000, 2)
	storm := filepath.Join(l.save(t), "chat.jsonl")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "scripts"),
		Setup: func(env *testscript.Env) error {
			saveFile(t, filepath.Join(env.WorkDir, "home", ".config", "llmtail", "llmtail.yaml"), "")
			env.Vars = append(env.Vars, "HOME="+filepath.Join(env.WorkDir, "home"), "TZ=UTC", "GORACE=atexit_sleep_ms=0", "LOGS="+corpus.Dir(), "STORM="+storm)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits runs llmtail and demands an exit code, as in `exits 2 report --nope`.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("llmtail", args[1:]...)); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	logs := busyDays(t)
	chat := filepath.Join(logs, "chat.jsonl")
	for _, command := range []string{"requests", "requests --format jsonl", "requests --format csv", "report", "explain last", "doctor", "tap", "backfill"} {
		var stderr strings.Builder
		cmd := llmtailCommand(t, nil, append(strings.Fields(command), chat)...)
		cmd.Stderr = &stderr
		pipe, err := cmd.StdoutPipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(pipe.Close(), cmd.Run()); err != nil || stderr.Len() > 0 {
			t.Errorf("%s: error %v, and on stderr %q", command, err, &stderr)
		}
	}
}

func TestOutputFitsTheWidth(t *testing.T) {
	t.Parallel()
	logs := filepath.Join(corpus.Dir(), "*", "subagents")
	for _, width := range []int{60, 80, 160} {
		for _, command := range []string{"requests", "report --since 2027-01-02T17:50Z --baseline 1h", "explain slowest", "doctor", "backfill"} {
			out := runLlmtail(t, 0, []string{"COLUMNS=" + strconv.Itoa(width)}, append(strings.Fields(command), logs)...).stdout
			for lines := bufio.NewScanner(strings.NewReader(out)); lines.Scan(); {
				// A word is never broken, so that a path can be copied.
				if line := lines.Text(); terminal.Plain.Of(line).Width() > width && len(strings.Fields(line)) > 1 {
					t.Errorf("%s passes %d columns: %s", command, width, line)
				}
			}
		}
	}
}

func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	// One case in place of all the recordings keeps this quick.
	small := strings.NewReplacer("testdata/logs/", corpus.Dir()+"/", "testdata/logs", filepath.Join(corpus.Dir(), "qwen-code-0.24.4", "retry-429-500"))
	var manual string
	for _, page := range []string{"commands.md", "reports.md"} {
		text := string(corpus.Read(t, filepath.Join("..", "..", "docs", page)))
		for _, line := range regexp.MustCompile(`(?m)^(?:\$ )?llmtail (.*testdata/logs[^|>\n]*)`).FindAllStringSubmatch(text, -1) {
			args := regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line[1], -1)
			for i, arg := range args {
				args[i] = small.Replace(strings.Trim(arg, "'"))
			}
			runLlmtail(t, 0, nil, args...)
		}
		manual += text
	}
	for _, cmd := range newApp().Commands {
		if !strings.Contains(manual, "| `llmtail "+cmd.Name) {
			t.Errorf("docs/commands.md lacks the command %s", cmd.Name)
		}
	}
	for _, field := range timing.Columns {
		if !strings.Contains(manual, "`"+field+"`") {
			t.Errorf("docs/commands.md lacks the field %s", field)
		}
	}
}
