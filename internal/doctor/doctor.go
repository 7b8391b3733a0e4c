// Package doctor takes the logs, the state and the destination, and gives what works, what does not and what to switch on.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"llmtail/internal/intake"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/terminal"
	"llmtail/parsers"
)

// Level is how much a check's result matters.
type Level string

// Only a Failure makes the command fail.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Failure Level = "failure"
)

// Check is one finding.
type Check struct {
	Level Level  `json:"level"`
	Text  string `json:"text"`
	// Details are paths or commands, one to a line.
	Details []string `json:"details,omitempty"`
}

func checkf(level Level, format string, args ...any) Check {
	return Check{Level: level, Text: fmt.Sprintf(format, args...)}
}

func (c Check) with(details ...string) Check {
	c.Details = details
	return c
}

// Report is all that was found.
type Report struct {
	Agents      []*Agent `json:"agents"`
	Files       []Check  `json:"files"`
	State       []Check  `json:"state"`
	Destination []Check  `json:"destination"`
	Settings    []Check  `json:"settings"`
}

// Failures counts the checks that failed.
func (r *Report) Failures() (n int) {
	for _, check := range slices.Concat(r.Files, r.State, r.Destination, r.Settings) {
		if check.Level == Failure {
			n++
		}
	}
	return n
}

// Examine reads the logs, and fills in the agents and the files.
func Examine(ctx context.Context, known []*parsers.Agent, from source.Input, filter pipeline.Filter) *Report {
	return examine(ctx, known, from, from.Paths, filter)
}

// examine names places as where it looked.
func examine(ctx context.Context, known []*parsers.Agent, from source.Input, places []string, filter pipeline.Filter) *Report {
	census := census{}
	// The survey's warnings and errors are told below, and finding nothing is a finding.
	in, _ := intake.Load(ctx, known, from, func(string) {}, census.addFile)
	for result := range in.Sessions(filter) {
		census.addResult(result)
	}
	for _, agent := range known {
		if len(filter.Agents) > 0 && !slices.Contains(filter.Agents, agent.Name) {
			delete(census, agent.Name)
		}
	}
	return &Report{Agents: census.finish(known, in.Found), Files: checkFiles(in, places, from.Optional, census.negative())}
}

func checkFiles(in *intake.Input, places []string, areDefault bool, negative int) []Check {
	found := checkf(OK, "Read %s", terminal.Counted(in.Files, "log"))
	if in.Files == 0 {
		found = checkf(Failure, "Found no agent logs")
	}
	if in.Unknown > 0 {
		found.Text += ", and passed over " + terminal.Counted(in.Unknown, "file") + " in no known format"
	}
	found.Text += ". Looked in:"
	checks := []Check{found.with(places...)}
	if in.Files == 0 && areDefault {
		checks = append(checks, checkf(Note, "If the logs are elsewhere, name their file, folder or archive."))
	}
	if in.Err != nil {
		const mostErrors = 20
		lines := slices.Sorted(strings.SplitSeq(in.Err.Error(), "\n"))
		if extra := len(lines) - mostErrors; extra > 1 {
			lines = append(lines[:mostErrors], "and "+terminal.Count(extra)+" more")
		}
		checks = append(checks, checkf(Failure, "Could not read:").with(lines...))
	}
	for _, warning := range in.Warnings() {
		checks = append(checks, checkf(Warning, "%s", sentence(warning)))
	}
	if in.Files > 0 && intake.Losses(in.Skipped) == "" {
		checks = append(checks, checkf(OK, "No record was damaged or skipped."))
	}
	if negative > 0 {
		checks = append(checks, checkf(Warning, "%s", sentence(intake.NegativeWarning(negative))))
	}
	return checks
}

// sentence gives a message a capital and a full stop.
func sentence(message string) string {
	if message != "" && message[0] >= 'a' && message[0] <= 'z' && !strings.Contains(strings.Fields(message)[0], "/") {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	return strings.TrimSuffix(message, ".") + "."
}

// CheckSettings names the YAML file in use, which is empty if there is none.
func CheckSettings(file string) []Check {
	if file == "" {
		return []Check{checkf(Note, "No YAML file is in use, and none is needed.")}
	}
	return []Check{checkf(OK, "Read from %s", file)}
}
