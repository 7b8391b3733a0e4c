package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"llmtail/emit/otlp"
	"llmtail/internal/patherr"
)

// maxLineBytes is the longest line that the Collector's otlpjsonfile receiver reads by default.
const maxLineBytes = 1 << 20

// fileTransport appends OTLP/JSON lines.
type fileTransport struct {
	path        string
	stdout      io.Writer
	syncAtClose bool

	mu sync.Mutex
	// file is opened on first use, and again after a failure or a rotation.
	file *os.File
	info os.FileInfo
}

func newFile(config *Config) *fileTransport {
	t := &fileTransport{path: config.Output, stdout: config.Stdout, syncAtClose: config.SyncAtClose}
	if t.stdout == nil {
		t.stdout = os.Stdout
	}
	return t
}

func (t *fileTransport) name() string {
	if t.path == "-" {
		return "standard output"
	}
	return t.path
}

func (t *fileTransport) send(_ context.Context, batch otlp.Batch) Outcome {
	var line []byte
	if batch.Count > 0 {
		text, err := batch.JSON()
		if err != nil {
			return Outcome{Verdict: Refused, Err: fmt.Errorf("a damaged batch: %w", err)}
		}
		if len(text) >= maxLineBytes && batch.Count > 1 {
			return Outcome{Verdict: tooLarge}
		}
		line = slices.Concat(text, []byte{'\n'})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.write(line); err != nil {
		return Outcome{Verdict: Misconfigured, Err: patherr.Cause(err)}
	}
	return Outcome{}
}

func (t *fileTransport) write(line []byte) error {
	if t.path == "-" {
		_, err := t.stdout.Write(line)
		return err
	}
	if err := t.open(); err != nil {
		return err
	}
	_, err := t.file.Write(line)
	if err == nil && !t.syncAtClose {
		err = t.sync()
	}
	if err != nil {
		_ = t.release() // the first error is the cause
	}
	return err
}

func (t *fileTransport) open() error {
	if current, err := os.Stat(t.path); t.file != nil && err == nil && os.SameFile(current, t.info) {
		return nil
	}
	if err := t.release(); err != nil {
		return err
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if t.info, err = file.Stat(); err == nil && t.endsMidLine() {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	t.file = file
	return nil
}

// endsMidLine finds the torn line of a crash or a full disk, which would spoil the next one.
func (t *fileTransport) endsMidLine() bool {
	if !t.info.Mode().IsRegular() || t.info.Size() == 0 {
		return false
	}
	file, err := os.Open(t.path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], t.info.Size()-1)
	return err == nil && last[0] != '\n'
}

func (t *fileTransport) sync() error {
	if !t.info.Mode().IsRegular() {
		return nil
	}
	return t.file.Sync()
}

func (t *fileTransport) release() error {
	if t.file == nil {
		return nil
	}
	err := errors.Join(t.sync(), t.file.Close())
	t.file = nil
	return err
}

func (t *fileTransport) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.release()
}
