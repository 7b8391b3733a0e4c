package tap_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"llmtail/internal/tap"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/parsers/qwen"
)

func prompt(second int) string {
	return fmt.Sprintf(`{"uuid":"%d","sessionId":"s","timestamp":"2027-01-02T00:00:%02[1]d.000Z","type":"user","cwd":"/p","version":"0.24.4",`+
		`"message":{"parts":[{"text":"hi"}]}}`+"\n", second)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTap(t *testing.T, out io.Writer, log string) *tap.Tap {
	path := filepath.Join(t.TempDir(), "chat.jsonl")
	must(t, os.WriteFile(path, []byte(log), 0o600))
	return &tap.Tap{
		Path: path, Agents: []*parsers.Agent{qwen.Agent},
		Screen: terminal.New(out, func(string) string { return "" }), Tell: func(remark string) { fmt.Fprintln(out, remark) },
	}
}

func TestEachLineShowsWhatItGave(t *testing.T) {
	var out strings.Builder
	must(t, newTap(t, &out, "hello\n"+prompt(1)+"\r\n"+`{"uuid":"cut`+"\n"+strings.TrimSpace(prompt(2))).Run(t.Context()))
	want := `     1  skipped  no known format has a line like this
     2  format   qwen-code chat
     2  prompt   at=2027-01-02T00:00:01.000Z session=s
     3  blank
     4  skipped  damaged: a cut or malformed record
     5  prompt   at=2027-01-02T00:00:02.000Z
5 lines gave 2 facts; skipped: 1 damaged
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAFileOfNoKnownFormatIsAnError(t *testing.T) {
	if err := newTap(t, io.Discard, "hello\n").Run(t.Context()); err == nil || !strings.Contains(err.Error(), "no line of") {
		t.Errorf("got %v", err)
	}
}

func TestItFollowsAppendsAndRotation(t *testing.T) {
	reader, writer := io.Pipe()
	follower := newTap(t, writer, prompt(1)+prompt(2)[:20])
	follower.Follow = true
	ctx, stop := context.WithCancel(t.Context())
	go func() { writer.CloseWithError(follower.Run(ctx)) }()
	lines := bufio.NewScanner(reader)
	await := func(want string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), want) {
				return
			}
		}
		t.Fatalf("it ended without %q: %v", want, lines.Err())
	}
	await("1  prompt   at=2027-01-02T00:00:01")

	file, err := os.OpenFile(follower.Path, os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteString(prompt(2)[20:])
	must(t, err)
	must(t, file.Close())
	await("2  prompt   at=2027-01-02T00:00:02")

	must(t, os.WriteFile(follower.Path+".new", []byte(prompt(3)), 0o600))
	must(t, os.Rename(follower.Path+".new", follower.Path))
	await("was replaced or truncated")
	await("1  prompt   at=2027-01-02T00:00:03")
	stop()
	await("3 lines gave 3 facts")
}
