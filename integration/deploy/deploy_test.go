//go:build integration && linux

// Package deploy tries llmtail's units, manifests, image and packages with the programs that will run them.
// It needs root, and each test names the programs that it wants on the PATH.
package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// checkout is the module's root.
var checkout, _ = filepath.Abs("../..")

func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatalf("this test needs %s on the PATH", program)
		}
	}
}

// command runs in a folder, with more variables.
func command(t *testing.T, folder string, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), env...)
	return cmd
}

// succeed returns both of a command's streams.
func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

func eventually(t *testing.T, what string, isTrue func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !isTrue(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// chatFile is where Qwen Code keeps a session, below the home folder.
func chatFile(session string) string { return ".qwen/projects/shop/chats/" + session + ".jsonl" }

// chat is a Qwen Code session of one request that ends now.
func chat(session string) string {
	const head = `{"uuid":"%[1]s-%[2]s","sessionId":"%[1]s","type":"%[2]s","timestamp":"%[3]s","cwd":"/shop","version":"0.24.4",`
	const stamp = "2006-01-02T15:04:05.000Z"
	now := time.Now().UTC()
	return fmt.Sprintf(head+`"message":{"parts":[{"text":"hi"}]}}`+"\n", session, "user", now.Add(-time.Second).Format(stamp)) +
		fmt.Sprintf(head+`"subtype":"ui_telemetry","systemPayload":{"uiEvent":{"event.name":"qwen-code.api_response","event.timestamp":"%[3]s",`+
			`"prompt_id":"%[1]s########0","response_id":"%[1]s","model":"qwen3","duration_ms":900,"ttft_ms":300,"response_text":"ok",`+
			`"input_token_count":9,"output_token_count":3}}}`+"\n", session, "system", now.Format(stamp))
}
