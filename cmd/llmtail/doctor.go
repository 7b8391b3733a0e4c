package main

import (
	"cmp"
	"fmt"
	"os"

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
		},
		action: examine,
	}
}

func examine(c *call) error {
	in, err := c.input()
	if err != nil {
		return err
	}
	destination, _, err := c.destination()
	if err != nil {
		return err
	}
	if destination != nil {
		defer destination.Close()
	}
	r := doctor.Examine(c.ctx, c.known, in, c.filter())
	r.State = doctor.CheckState(cmp.Or(c.StateDir, daemon.DefaultStateDir(os.Getenv)))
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
