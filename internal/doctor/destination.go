package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"llmtail/emit/export"
	"llmtail/internal/patherr"
)

// CheckEndpoint sends an empty request for each signal, which stores nothing. The destination is nil if none is set.
func CheckEndpoint(ctx context.Context, destination *export.Destination) []Check {
	if destination == nil {
		return []Check{checkf(Note, "None is set, so nothing leaves this machine. --endpoint or --output sets one.")}
	}
	probes := destination.Probe(ctx)
	isAnyAccepted := slices.ContainsFunc(probes, func(p export.Check) bool { return !p.Outcome.Keep() })
	// Signals with the same answer share a line.
	var answers []Check
	signals := map[string][]string{}
	for _, probe := range probes {
		answer := judge(probe, isAnyAccepted)
		if signals[answer.Text] == nil {
			answers = append(answers, answer)
		}
		signals[answer.Text] = append(signals[answer.Text], probe.Signal.String())
	}
	for i, answer := range answers {
		answers[i].Text = strings.Join(signals[answer.Text], ", ") + ": " + answer.Text
	}
	return answers
}

func judge(probe export.Check, isAnyAccepted bool) Check {
	var check Check
	switch outcome := probe.Outcome; {
	case outcome.Verdict == export.Accepted:
		check = checkf(OK, "%s answers.", probe.Address)
	case outcome.Verdict == export.Refused:
		check = checkf(Warning, "the destination answers, but refuses an empty request: %v", outcome.Err)
	case outcome.Verdict == export.Unsupported && isAnyAccepted:
		check = checkf(Warning, "%v. The other signals still go; --signals leaves this one out.", outcome.Err)
	default:
		check = checkf(Failure, "%v", outcome.Err)
	}
	check.Text = strings.ReplaceAll(check.Text, "/v1/"+probe.Signal.String(), "")
	return check
}

// CheckOutput tells whether a file could be appended to, without making or changing it.
func CheckOutput(path string) []Check {
	if path == "-" {
		return []Check{checkf(OK, "Standard output.")}
	}
	if err := tryOutput(path); err != nil {
		return []Check{checkf(Failure, "Cannot write to %s: %v", path, patherr.Cause(err))}
	}
	return []Check{checkf(OK, "%s can be written.", path)}
}

func tryOutput(path string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		trial, err := os.CreateTemp(filepath.Dir(path), ".llmtail-*")
		if err != nil {
			return err
		}
		return errors.Join(trial.Close(), os.Remove(trial.Name()))
	case err != nil:
		return err
	case info.Mode()&fs.ModeNamedPipe != 0:
		// Opening a pipe would wait for its reader, and closing it would end that reader.
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return file.Close()
}
