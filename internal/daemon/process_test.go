//go:build linux

package daemon

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var binaryDir string

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(binaryDir)
}

// buildBinary builds llmtail as it is released, so that a kill or a measurement meets nothing of the test's.
var buildBinary = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "llmtail-test-"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "llmtail")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "llmtail/cmd/llmtail")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// transcript gathers a process's output.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// process is one `llmtail run`.
type process struct {
	testing.TB
	cmd    *exec.Cmd
	output transcript
}

// launch gives llmtail the folder for a home, and no variables but env.
func (f folder) launch(env []string, args ...string) *process {
	f.Helper()
	path, err := buildBinary()
	must(f, err)
	p := &process{TB: f.TB, cmd: exec.Command(path, append([]string{"run"}, args...)...)}
	p.cmd.Env, p.cmd.Dir = append([]string{"HOME=" + f.dir}, env...), f.dir
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	must(f, p.cmd.Start())
	f.Cleanup(p.kill)
	return p
}

// run also waits until llmtail is following.
func (f folder) run(args ...string) *process {
	f.Helper()
	p := f.launch(nil, args...)
	p.await(greeting)
	return p
}

const greeting = "following the logs"

func (p *process) eventually(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatalf("waited in vain for %s:\n%s", what, &p.output)
		}
	}
}

func (p *process) await(words string) {
	p.Helper()
	p.eventually(words, func() bool { return strings.Contains(p.output.String(), words) })
}

func (p *process) signal(s syscall.Signal) { p.Helper(); must(p, p.cmd.Process.Signal(s)) }

func (p *process) kill() {
	if p.cmd.ProcessState == nil {
		_, _ = p.cmd.Process.Kill(), p.cmd.Wait()
	}
}

func (p *process) expectExit(code int, words string) {
	p.Helper()
	_ = p.cmd.Wait()
	if got := p.cmd.ProcessState.ExitCode(); got != code || !strings.Contains(p.output.String(), words) {
		p.Fatalf("exited with %d, want %d and %q:\n%s", got, code, words, &p.output)
	}
}

func (p *process) stop() {
	p.Helper()
	p.signal(syscall.SIGTERM)
	p.expectExit(0, "")
}

// get asks the listener, and returns its 200 answer.
func (p *process) get(path string) string {
	p.Helper()
	answer, err := http.Get(regexp.MustCompile(`metrics are at (\S+)/metrics`).FindStringSubmatch(p.output.String())[1] + path)
	must(p, err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	if must(p, err); answer.StatusCode != http.StatusOK {
		p.Fatalf("%s: %s: %s", path, answer.Status, body)
	}
	return string(body)
}

// notifySocket stands in for systemd's.
func notifySocket(t *testing.T) (variable string, messages *transcript) {
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "notify")
	must(t, err)
	socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "s"))
	must(t, err)
	t.Cleanup(func() { _, _ = socket.Close(), os.RemoveAll(dir) })
	messages = &transcript{}
	go func() { _, _ = io.Copy(messages, socket.(*net.UnixConn)) }()
	return "NOTIFY_SOCKET=" + socket.LocalAddr().String(), messages
}
