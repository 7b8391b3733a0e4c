// Command llmtail tells why LLM calls were slow, from the logs that coding agents already write.
// This package holds flags and wiring only, with a file for each command.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"llmtail/internal/garbage"
	"llmtail/internal/terminal"
)

const (
	exitFailed    = 1
	exitWrongCall = 2
)

// wrongCall is a mistake in the arguments or settings, as opposed to work that failed.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

func main() {
	// A write to a closed pipe then returns an error, and the command ends in good order.
	signal.Ignore(syscall.SIGPIPE)
	garbage.Steady()
	cli.HelpPrinter = printHelp
	app := newApp()
	err := app.RunContext(context.Background(), flagsFirst(app, os.Args))
	if err == nil || isClosedPipe(err) {
		return
	}
	prefix := "llmtail: "
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, prefix+terminal.Clean(line))
		prefix = ""
	}
	if errors.As(err, new(wrongCall)) {
		os.Exit(exitWrongCall)
	}
	os.Exit(exitFailed)
}

// isClosedPipe means that the reader of stdout has seen enough. A broken connection is a failure.
func isClosedPipe(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}
