package main

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts the test binary on the PATH as llmtail.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"llmtail": main})
}

// llmtailCommand has an empty home folder and no variables but env, which may replace HOME.
func llmtailCommand(t testing.TB, env []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "llmtail", args...)
	cmd.Env = append([]string{"HOME=" + t.TempDir(), "TZ=UTC", "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}

// printed is what a finished llmtail wrote.
type printed struct{ stdout, stderr string }

// runLlmtail runs llmtailCommand to its end, and fails the test on another exit code.
func runLlmtail(t testing.TB, wantCode int, env []string, args ...string) printed {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := llmtailCommand(t, env, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	if code := cmd.ProcessState.ExitCode(); code != wantCode {
		t.Fatalf("llmtail %s exited with %d, want %d:\n%s", strings.Join(args, " "), code, wantCode, &stderr)
	}
	return printed{stdout.String(), stderr.String()}
}
