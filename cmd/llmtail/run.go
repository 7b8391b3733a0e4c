package main

import "errors"

func runCommand() command {
	return command{
		name:     "run",
		summary:  "Follow the logs and export as they grow",
		examples: []example{{"--endpoint http://localhost:4317", "send to a local collector"}},
		action:   func(*call) error { return errors.New("run is not available yet") },
	}
}
