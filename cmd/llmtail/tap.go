package main

import (
	"llmtail/internal/tap"
)

func tapCommand() command {
	return command{
		name:        "tap",
		operand:     "FILE",
		summary:     "Follow one file and show what each line gave",
		description: "Reads the file from its start and then follows it like tail -F. Each line shows the facts that it gave or why it was skipped, and never its content. A compressed file and - are read to their end.",
		examples: []example{
			{"~/.qwen/debug/latest", "watch a log as it grows"},
			{"--no-follow --formats gateway.yaml gateway.log", "debug a format of your own"},
		},
		action: func(c *call) error {
			t := tap.Tap{
				Path: c.operand, Agents: c.known, Follow: !c.NoFollow, Screen: c.stdout, Tell: c.tell,
			}
			if t.Path == "-" {
				// A read of standard input cannot be interrupted, so a signal must end the process.
				return t.Run(c.ctx)
			}
			return t.Run(c.interruptible())
		},
	}
}
