package main

import (
	"fmt"

	"llmtail/internal/daemon"
	"llmtail/internal/doctor"
	"llmtail/internal/terminal"
)

func doctorCommand() command {
	return command{
		name:        "doctor",
		summary:     "Check the logs, the state and the destination",
		description: "Tells which logs were found, which fields they support, what to switch on for the rest, how the state is, and whether the destination answers. It changes nothing, and exits 1 if a check fails.",
		examples: []example{
			{"", "this user's logs, with the settings in use"},
			{"--since 1d --agent gemini", "did yesterday's switch add the missing fields?"},
			{"--endpoint http://localhost:4317", "does the collector answer?"},
			{"--all-users --state-dir /var/lib/llmtail", "as root: what the system service sees"},
		},
		action: examine,
	}
}

func examine(c *call) error {
	destination, _, err := c.destination()
	if err != nil {
		return err
	}
	if destination != nil {
		defer destination.Close()
	}
	r, err := c.examineLogs()
	if err != nil {
		return err
	}
	r.State = doctor.CheckState(c.stateDir())
	r.Settings = doctor.CheckSettings(c.File)
	if c.Output != "" {
		r.Destination = doctor.CheckOutput(c.Output)
	} else {
		r.Destination = doctor.CheckEndpoint(c.ctx, destination)
	}
	if c.Format == "json" {
		err = terminal.WriteJSON(c.stdout, r)
	} else {
		err = r.Print(c.stdout)
	}
	if failures := r.Failures(); err == nil && failures > 0 {
		return fmt.Errorf("%s failed", terminal.Counted(failures, "check"))
	}
	return err
}

func (c *call) examineLogs() (*doctor.Report, error) {
	if c.hasHomes() {
		return doctor.ExamineHomes(c.ctx, c.known, c.Paths, daemon.Accounts(c.AllUsers, c.Homes), c.filter()), nil
	}
	in, err := c.input()
	if err != nil {
		return nil, err
	}
	return doctor.Examine(c.ctx, c.known, in, c.filter()), nil
}
