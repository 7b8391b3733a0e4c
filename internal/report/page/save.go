package page

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"llmtail/internal/patherr"
	"llmtail/internal/report"
)

const doctype = "<!doctype html"

// Save writes the page to a file. An older page stays whole until the new one is.
func (p *Page) Save(path string, r *report.Report) error {
	html, err := p.HTML(r)
	if err == nil {
		err = replace(path, html)
	}
	if err != nil {
		// The temporary file's name would only confuse.
		return fmt.Errorf("cannot write the page to %s: %w", path, patherr.Cause(err))
	}
	return nil
}

func replace(path string, content []byte) error {
	old, err := os.Stat(path)
	switch {
	case err != nil:
		return writeBeside(path, content, 0o666)
	case !old.Mode().IsRegular():
		return os.WriteFile(path, content, 0o666)
	case old.Size() > 0 && !isPage(path):
		// `--html logs/*` takes the first log for the file to write.
		return errors.New("that would replace a file that is not an HTML page; give --html a name such as report.html")
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return writeBeside(path, content, old.Mode().Perm())
}

func isPage(path string) bool {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".html" || extension == ".htm" {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(doctype))
	_, err = io.ReadFull(file, head)
	return err == nil && bytes.EqualFold(head, []byte(doctype))
}

func writeBeside(path string, content []byte, mode os.FileMode) error {
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".llmtail-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if _, err = file.Write(content); err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err != nil || closeErr != nil {
		return errors.Join(err, closeErr)
	}
	return os.Rename(file.Name(), path)
}
