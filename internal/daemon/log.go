package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"

	"llmtail/internal/terminal"
)

// NewLog writes a line for each message, in the manner of llmtail's other commands. A journal or a container runtime adds the time.
func NewLog(out io.Writer) *slog.Logger { return slog.New(lineHandler{out: out}) }

type lineHandler struct {
	out   io.Writer
	fixed []slog.Attr
}

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h lineHandler) WithAttrs(attributes []slog.Attr) slog.Handler {
	return lineHandler{h.out, slices.Concat(h.fixed, attributes)}
}

func (h lineHandler) WithGroup(string) slog.Handler { return h }

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	switch {
	case record.Level >= slog.LevelError:
		line = "error: " + line
	case record.Level >= slog.LevelWarn:
		line = "warning: " + line
	}
	var details []string
	record.AddAttrs(h.fixed...)
	for attribute := range record.Attrs {
		details = append(details, attribute.Key+": "+attribute.Value.String())
	}
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	_, err := fmt.Fprintln(h.out, "llmtail: "+terminal.Clean(strings.ReplaceAll(line, "\n", " ")))
	return err
}
