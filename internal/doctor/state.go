package doctor

import (
	"github.com/dustin/go-humanize"

	"llmtail/internal/daemon"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

// CheckState looks at the state of `llmtail run` in a folder, and changes nothing.
func CheckState(dir string) []Check {
	if dir == "" {
		return []Check{checkf(Note, "There is no home folder to keep a state in; --state-dir names another.")}
	}
	health, err := daemon.Inspect(dir)
	switch {
	case err != nil:
		return []Check{checkf(Failure, "Could not read the state in %s: %v", dir, err)}
	case !health.Exists:
		return []Check{checkf(Note, "None in %s, where `llmtail run` keeps it once it exports. --state-dir names another.", dir)}
	}
	use := "`llmtail run` is not running"
	if health.Running {
		use = "`llmtail run` is running"
	}
	checks := []Check{checkf(OK, "%s in %s; %s.", size(health.Size), dir, use)}
	if health.Problem != "" {
		checks[0].Level = Note
		checks = append(checks, checkf(Failure, "%s", sentence(health.Problem)))
	}
	if health.QueueBytes > 0 {
		checks = append(checks, checkf(Warning, "%s still wait for the destination.", size(health.QueueBytes)))
	}
	if !health.Created.IsZero() {
		checks = append(checks, checkf(Note, "Live metrics began at %s. To add what came before:", terminal.Minute(health.Created)).
			with("llmtail backfill --until "+fact.TimeOf(health.Created).Add(1).String())) // --until leaves its own moment out.
	}
	return checks
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
