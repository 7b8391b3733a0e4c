package main

import "errors"

func backfillCommand() command {
	return command{
		name:     "backfill",
		summary:  "Export the logs once and exit",
		examples: []example{{"--endpoint http://localhost:4317", "send to a local collector"}},
		action:   func(*call) error { return errors.New("backfill is not available yet") },
	}
}
