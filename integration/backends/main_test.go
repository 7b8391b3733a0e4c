//go:build integration && linux

// Package backends tries llmtail against a real OpenTelemetry Collector, Jaeger and Prometheus,
// each with its settings from configs/. integration/run puts those programs on the PATH.
package backends

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	checkout, _ = filepath.Abs("../..")
	// llmtail is built from the checkout.
	llmtail string
)

func TestMain(m *testing.M) {
	for _, program := range []string{"collector", "jaeger", "prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil {
			log.Fatalf("%s is not on the PATH: use integration/run, or add the folder that `tools/install collector jaeger prometheus` prints", program)
		}
	}
	bin, err := os.MkdirTemp("", "llmtail-backends")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	llmtail = filepath.Join(bin, "llmtail")
	if out, err := exec.Command("go", "build", "-C", checkout, "-o", llmtail, "./cmd/llmtail").CombinedOutput(); err != nil {
		log.Panicf("building llmtail: %v\n%s", err, out)
	}
	// The tests mostly wait, so more of them run at once than there are cores. -parallel still overrides this.
	_ = flag.Set("test.parallel", "10")
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until check finds nothing wrong.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(time.Second / 2)
	}
}

func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

func shipped(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, name))
	must(t, err)
	return string(text)
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(t, err)
	defer file.Close()
	_, err = file.WriteString(text)
	must(t, err)
}
