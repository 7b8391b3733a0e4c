package main

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"

	"llmtail/internal/corpus"
	"llmtail/internal/intake"
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/source"
	"llmtail/internal/tap"
	"llmtail/internal/terminal"
	"llmtail/parsers/builtin"
)

const secretWord = "CANARY"

var (
	// recordedContent is what the recordings' prompts, answers, tools and 400s say, wherever a log repeats it.
	recordedContent = strings.NewReplacer("word0", secretWord, "word1", secretWord, "idea0", secretWord, "notes.txt", secretWord,
		"the notes", secretWord, "hello", secretWord, "scripted failure 400", secretWord)
	// contentKeys are the endings of the JSON keys that hold content.
	contentKeys = strings.Fields("text content prompt output path preview _message thinking description subject result summary " +
		"command cmd delta partial_json arguments stdout stderr title pattern query")
)

// plantSecret adds the secret to all content but errors, some of whose text is rightly kept.
func plantSecret(log string) string {
	var planted strings.Builder
	for rest := recordedContent.Replace(log); ; {
		before, after, found := strings.Cut(rest, `":`)
		if planted.WriteString(before); !found {
			return planted.String()
		}
		key := strings.ToLower(before[strings.LastIndexByte(before, '"')+1:])
		planted.WriteString(`":`)
		if rest = after; !slices.ContainsFunc(contentKeys, func(ending string) bool { return strings.HasSuffix(key, ending) }) {
			continue
		}
		if after = strings.TrimPrefix(after, " "); !strings.HasPrefix(after, `"`) {
			continue
		}
		value := gjson.Parse(after)
		if isError := strings.Contains(strings.ToLower(key+value.Str), "error") || strings.Contains(value.Str, "scripted failure"); value.Str != "" && !isError {
			planted.WriteString(strings.TrimSuffix(value.Raw, `"`) + " " + secretWord + `"`)
			rest = after[len(value.Raw):]
		}
	}
}

// everyOutput runs each command that reads logs, in each of its formats. `run` ends once it has shown every request.
func everyOutput(t *testing.T, logs string) map[string]string {
	outputs, page := map[string]string{}, filepath.Join(t.TempDir(), "report.html")
	for _, command := range []string{
		"requests", "requests --format csv", "requests --format jsonl", "report --by project --html " + page, "report --format json", "explain slowest",
		"doctor", "backfill", "backfill --output - --signals traces,logs,metrics,requests",
	} {
		out := runLlmtail(t, 0, nil, append(strings.Fields(command), logs)...)
		outputs[command], outputs[command+" (stderr)"] = out.stdout, out.stderr
	}
	outputs["the page"] = string(corpus.Read(t, page))
	outputs["run"] = followUntil(t, strings.Count(outputs["requests --format jsonl"], "\n")/2, "run", "--since", "2020-01-01", logs)

	// A process for each prompt and each file would take too long.
	agents, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	var shown strings.Builder
	screen, tell := terminal.New(&shown, func(string) string { return "" }), func(string) {}
	var files []string
	in, err := intake.Load(t.Context(), agents, source.Input{Paths: []string{logs}}, tell, func(f *pipeline.File) { files = append(files, f.Origin.Path) })
	if err != nil {
		t.Fatal(err)
	}
	for p := range report.Prompts(in.Sessions(pipeline.Filter{})) {
		_ = (&report.Found{Prompt: p}).Print(screen, agents) // A builder takes everything.
	}
	outputs["explain"] = shown.String()
	shown.Reset()
	for _, file := range files {
		_ = (&tap.Tap{Path: file, Agents: agents, Screen: screen, Tell: tell}).Run(t.Context()) // Some files are no logs.
	}
	outputs["tap"] = shown.String()
	return outputs
}

// followUntil interrupts a command after some lines, and returns all that it printed.
func followUntil(t *testing.T, lines int, args ...string) string {
	cmd := llmtailCommand(t, nil, args...)
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for scanner := bufio.NewScanner(pipe); scanner.Scan(); {
		if out.WriteString(scanner.Text() + "\n"); lines == 0 {
			_ = cmd.Process.Signal(os.Interrupt) // Wait tells if it had ended.
		}
		lines--
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, &out)
	}
	return out.String()
}

func TestContentShowsInNoOutput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, c := range corpus.Cases(t, "") {
		isPlanted := false
		for path, log := range c.Logs(t) {
			text := string(log)
			if filepath.Ext(path) != ".zst" {
				text = plantSecret(text)
			}
			isPlanted = isPlanted || strings.Contains(text, secretWord)
			saveFile(t, filepath.Join(dir, c.Name, path), text)
		}
		if !isPlanted {
			t.Errorf("%s has no content to plant the secret in", c.Name)
		}
	}
	outputs := everyOutput(t, dir)
	for command, out := range outputs {
		for line := range strings.Lines(out) {
			if at := strings.Index(line, secretWord); at >= 0 {
				t.Errorf("%s shows content: %s", command, line[max(at-150, 0):min(at+50, len(line))])
				break
			}
		}
	}
	// The planted logs must still be understood, or their silence would prove nothing.
	rows := outputs["requests --format jsonl"]
	if got, want := strings.Count(rows, "\n"), len(requestRows(t, corpus.Dir())); got < want*95/100 || !strings.Contains(rows, `"status_code":400`) {
		t.Errorf("the planted logs give %d requests of %d, or no 400", got, want)
	}
}

func TestTextFromLogsStaysText(t *testing.T) {
	t.Parallel()
	attacks := []string{
		"\x1b]0;title\x07\x1b[2J", "\u009b31m", "a\rb\nc\bd\x7f", "\u202eevil\u2066", "<img src=x onerror=alert(1)>",
		`=HYPERLINK("x","y")`, "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1", "＝1", `",=1,"`,
	}
	l := &chatLog{}
	for i, attack := range attacks {
		at := i * 60_000
		l.model, l.thread = attack, ""
		l.prompt(at)
		l.failure(at, at+100, 503, attack)
		l.tool(l.answer(at+200, 100, 100, 5), at+9000, attack)
		l.thread = attack
		l.answer(at+500, 100, 100, 5)
	}
	dir, chat := t.TempDir(), strings.Join(l.chat, "\n")+"\n{\"cut\n"
	for i, attack := range attacks {
		quoted := strings.TrimSuffix(strings.TrimPrefix(jsonLine(jsonObject{"": attack}), `{"":"`), `"}`)
		log := strings.NewReplacer(chatSession, fmt.Sprint(quoted, i), "shop", quoted, "0.24.4", "0.24.4"+quoted).Replace(chat)
		saveFile(t, filepath.Join(dir, "home", attack, ".qwen", "chat.jsonl"), log)
	}
	outputs := everyOutput(t, dir)
	for command, out := range outputs {
		at := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) })
		if at >= 0 {
			t.Errorf("%s passes on a control character: %q", command, out[max(at-60, 0):min(at+20, len(out))])
		}
	}
	wantPhrases(t, outputs["requests"], `\x1b]0;title\a\x1b[2J`, `\u202eevil`, "<img src=x onerror=alert(1)>")

	table, err := csv.NewReader(strings.NewReader(outputs["requests --format csv"])).ReadAll()
	if err != nil || len(table)-1 != strings.Count(outputs["requests --format jsonl"], "\n") {
		t.Fatalf("%d rows of CSV, error %v", len(table), err)
	}
	for _, cell := range slices.Concat(table...) {
		if strings.IndexAny(strings.TrimSpace(cell), "=+-@＝") == 0 {
			t.Fatalf("a spreadsheet would evaluate %q", cell)
		}
	}
	models := map[any]bool{}
	for line := range strings.Lines(outputs["requests --format jsonl"]) {
		models[decodeJSON[jsonObject](t, line)["model"]] = true
	}
	for _, attack := range attacks {
		if !models[attack] {
			t.Errorf("JSON does not give the model %q as it was", attack)
		}
	}
}
