// Package intake takes the paths of a command that reads once and gives their facts,
// with an account of what was left out and why.
package intake

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// CurrentHome is the surroundings of the user who runs llmtail.
func CurrentHome() (parsers.Home, error) {
	dir, err := os.UserHomeDir()
	return parsers.Home{Dir: dir, Getenv: os.Getenv, ReadFile: func(path string) []byte {
		settings, _ := os.ReadFile(path) // Most settings files do not exist.
		return settings
	}}, err
}

// Input is the facts of some logs, and what became of the files.
type Input struct {
	*pipeline.Logs
	Survey
	// Negative counts the timings that were dropped so far.
	Negative int
	// Selected counts the requests that Timed has yielded.
	Selected int

	warn func(string)
}

// Load reads the input and warns of what it left out. each, if not nil, is told of every file.
// The Input is never nil. The error says that no log was recognised.
func Load(ctx context.Context, agents []*parsers.Agent, in source.Input, warn func(string), each func(*pipeline.File)) (*Input, error) {
	input := &Input{warn: warn}
	input.Logs = pipeline.Load(ctx, agents, in, func(f *pipeline.File) {
		if input.add(f); each != nil {
			each(f)
		}
	})
	if ctx.Err() != nil {
		return input, context.Cause(ctx)
	}
	for _, warning := range input.Warnings() {
		warn(warning)
	}
	// A shard may rightly be left without any of the logs.
	if input.Files == 0 && in.Shards <= 1 {
		return input, input.nothingFound(in)
	}
	return input, nil
}

func (in *Input) nothingFound(from source.Input) error {
	if in.Err != nil && in.Unknown == 0 {
		return in.Err
	}
	message := "no agent logs found"
	if in.Unknown > 0 {
		message += ", only " + terminal.Counted(in.Unknown, "other file")
	}
	message += ". Looked in:\n  " + strings.Join(from.Paths, "\n  ")
	if from.Optional {
		message += "\nIf the logs are elsewhere, name their file, folder or archive."
	}
	return errors.Join(in.Err, errors.New(message))
}

// Timed yields the selected requests by end time, with their numbers, which are only lent.
func (in *Input) Timed(filter pipeline.Filter) iter.Seq2[*correlate.Request, *timing.Timing] {
	return func(yield func(*correlate.Request, *timing.Timing) bool) {
		var t timing.Timing
		for r := range in.Requests(filter) {
			t = timing.Of(r)
			in.Selected++
			if in.Negative += t.Negative; !yield(r, &t) {
				return
			}
		}
	}
}

// WhyEmpty says why no request was selected, and what the logs hold instead.
func (in *Input) WhyEmpty() string {
	var first, last fact.Time
	count := 0
	for result := range in.Sessions(pipeline.Filter{}) {
		if n := len(result.Requests); n > 0 {
			first, last, count = fact.Earlier(first, result.Requests[0].End()), max(last, result.Requests[n-1].End()), count+n
		}
	}
	if count == 0 {
		return "no finished request in " + terminal.Counted(in.Files, "log") + "; `llmtail doctor` says what they hold"
	}
	return fmt.Sprintf("no request passes the filters; the logs hold %s, from %s", terminal.Counted(count, "request"), terminal.Period(first.UTC(), last.UTC()))
}

// NegativeWarning tells of timings that were dropped.
func NegativeWarning(n int) string {
	return "left out " + terminal.Counted(n, "timing") + " that came out negative; the clock of the agent's machine may have been set back"
}

// Finish warns of dropped timings, and returns an error if some input was unreadable. Call it after the work.
func (in *Input) Finish() error {
	if in.Negative > 0 {
		in.warn(NegativeWarning(in.Negative))
	}
	if in.Crowded {
		in.warn("a session has more than " + terminal.Count(pipeline.MaxOpenFacts) + " events at once, so it was read in parts; rows may be out of order, and a request that spans two parts may count twice")
	}
	if in.Err != nil {
		return fmt.Errorf("the result lacks what could not be read:\n%w", in.Err)
	}
	return nil
}
