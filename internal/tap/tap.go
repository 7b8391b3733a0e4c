// Package tap takes one log file and shows, line by line, the facts that it gave or why it was skipped.
// It shows no content.
package tap

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nxadm/tail"

	"llmtail/internal/source"
	"llmtail/internal/source/framing"
	"llmtail/internal/terminal"
	"llmtail/parsers"
)

// Tap shows one file.
type Tap struct {
	// Path is a file, which may be compressed, or "-".
	Path   string
	Agents []*parsers.Agent
	// Follow goes on at the end of a plain file, as tail -F does, until the context ends.
	Follow bool
	Screen *terminal.Screen
	// Tell gets remarks that are not about a line.
	Tell func(string)
}

// Run shows the file from its start. It is an error if a file that is read to its end holds no known format.
func (t *Tap) Run(ctx context.Context) error {
	absolute, err := filepath.Abs(t.Path)
	if err != nil {
		return err
	}
	v := newView(t.Screen, t.Agents, filepath.ToSlash(source.RotationOf(absolute).Live))
	end, canGrow, err := t.readExisting(ctx, v)
	if t.Follow && errors.Is(err, fs.ErrNotExist) {
		t.Tell(t.Path + " does not exist; waiting for it to appear")
		canGrow, err = true, nil
	}
	if err == nil && canGrow {
		err = t.follow(ctx, v, end)
	}
	if err != nil {
		return err
	}
	if len(v.decoder.Formats()) == 0 && !canGrow {
		return fmt.Errorf("no line of %s is in the log format of a known agent", t.Path)
	}
	t.Tell(v.summary())
	return nil
}

// readExisting uses the bounded scanner, because the tailer would hold a line of any length.
// It returns where to follow from, if the file is to be followed.
func (t *Tap) readExisting(ctx context.Context, v *view) (end framing.Cursor, canGrow bool, err error) {
	file := os.Stdin
	if t.Path != "-" {
		if file, err = os.Open(t.Path); err != nil {
			return end, false, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return end, false, err
	}
	if info.IsDir() {
		return end, false, fmt.Errorf("%s is a folder, and tap takes one file", t.Path)
	}
	raw := bufio.NewReader(file)
	magic, _ := raw.Peek(source.MagicBytes) // The scanner meets the same error.
	canGrow = t.Follow && t.Path != "-" && info.Mode().IsRegular() && !source.IsCompressed(magic)
	content, err := source.Decompress(raw)
	if err != nil {
		return end, false, fmt.Errorf("%s: %w", t.Path, err)
	}
	defer content.Close()
	text, isUTF16 := source.AsUTF8(bufio.NewReader(content))
	canGrow = canGrow && !isUTF16
	end, err = t.scan(ctx, v, text, canGrow)
	return end, canGrow, err
}

func (t *Tap) scan(ctx context.Context, v *view, content io.Reader, canGrow bool) (framing.Cursor, error) {
	scanner := framing.NewScanner(content, framing.Cursor{})
	defer scanner.Close()
	for ctx.Err() == nil && t.Screen.Err() == nil && scanner.Scan() {
		v.line(scanner.Bytes(), scanner.TooLarge())
	}
	end := scanner.Cursor()
	switch last := scanner.Tail(); {
	case ctx.Err() != nil || t.Screen.Err() != nil:
		return end, t.Screen.Err()
	case !canGrow:
		v.finish(last)
	case v.unterminated(last):
		end.Offset += int64(len(last))
	}
	if err := scanner.Err(); err != nil {
		return end, fmt.Errorf("%s: %w", t.Path, err)
	}
	return end, t.Screen.Err()
}

func (t *Tap) follow(ctx context.Context, v *view, from framing.Cursor) error {
	// Polling, because the library's inotify mode misses rotations and can end the process.
	tailer, err := tail.TailFile(t.Path, tail.Config{
		Location: &tail.SeekInfo{Offset: from.Offset},
		Follow:   true, ReOpen: true, Poll: true, CompleteLines: true, Logger: tail.DiscardingLogger,
	})
	if err != nil {
		return err
	}
	defer func() {
		tailer.Kill(nil)
		for line := range tailer.Lines {
			_ = line // The tailer ends only once its last line is taken.
		}
	}()
	for offset := from.Offset; t.Screen.Err() == nil; {
		select {
		case <-ctx.Done():
			return nil
		case line, isOpen := <-tailer.Lines:
			if !isOpen {
				return tailer.Wait()
			}
			if offset > 0 && line.SeekInfo.Offset == int64(len(line.Text))+1 {
				t.Tell(t.Path + " was replaced or truncated; reading it from its start")
				v.restart()
			} else if from.InLargeLine && offset == from.Offset {
				line.Text = ""
			}
			offset = line.SeekInfo.Offset
			v.line([]byte(line.Text), len(line.Text) > parsers.MaxRecordBytes)
		}
	}
	return t.Screen.Err()
}
