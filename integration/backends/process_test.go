//go:build integration && linux

package backends

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// process is a program that ends with its test.
type process struct {
	*exec.Cmd
	outputPath string
}

// start gives the program an empty home, and no variables but env.
func start(t *testing.T, env []string, program string, args ...string) *process {
	t.Helper()
	home := t.TempDir()
	p := &process{exec.Command(program, args...), filepath.Join(t.TempDir(), "output")}
	output, err := os.Create(p.outputPath)
	must(t, err)
	defer output.Close()
	p.Dir, p.Env, p.Stdout, p.Stderr = home, append([]string{"HOME=" + home}, env...), output, output
	// A test that times out runs no cleanup.
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, p.Start())
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if text := p.output(); t.Failed() {
			t.Logf("%s ended with:\n%s", p, text[max(0, len(text)-1500):])
		}
	})
	return p
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.outputPath)
	return string(text)
}

// exitCode waits for the end.
func (p *process) exitCode() int {
	_ = p.Wait() // The code tells the same.
	return p.ProcessState.ExitCode()
}

func (p *process) stop(signal syscall.Signal) int {
	_ = p.Process.Signal(signal) // It may have ended.
	return p.exitCode()
}

// finish runs a program to its end, and returns both of its streams.
func finish(t *testing.T, wantCode int, program string, args ...string) string {
	t.Helper()
	p := start(t, nil, program, args...)
	if code := p.exitCode(); code != wantCode {
		t.Fatalf("%s: exit code %d, want %d", p, code, wantCode)
	}
	return p.output()
}

func backfill(t *testing.T, wantCode int, logs string, flags ...string) string {
	t.Helper()
	return finish(t, wantCode, llmtail, append([]string{"backfill", logs}, flags...)...)
}

// follow returns once llmtail has its state, because it counts only the requests that end after that.
func follow(t *testing.T, logs, state string, flags ...string) *process {
	t.Helper()
	p := start(t, nil, llmtail, append([]string{"run", logs, "--state-dir", state}, flags...)...)
	eventually(t, func() error { return contains(p.output(), "following") })
	return p
}

// drain ends a follower as a service manager would.
func (p *process) drain(t *testing.T) {
	t.Helper()
	if code := p.stop(syscall.SIGTERM); code != 0 {
		t.Fatalf("%s: exit code %d", p, code)
	}
}
