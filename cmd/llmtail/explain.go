package main

import (
	"errors"
	"os"
	"strings"

	"llmtail/internal/pipeline"
	"llmtail/internal/report"
)

func explainCommand() command {
	return command{
		name:        "explain",
		operand:     "ID|last|slowest",
		summary:     "Show one prompt's waterfall, and the cause in plain words",
		description: "ID is a request id, trace id or prompt id, and may be shortened. The cause is held against the model's usual figures in the same logs.",
		examples: []example{
			{"last", "the prompt that ended last"},
			{"slowest --since today", "today's slowest prompt"},
			{"3fa85f64 logs/", "an id from report or requests"},
		},
		action: explain,
	}
}

func explain(c *call) error {
	if _, err := os.Stat(c.operand); err == nil && strings.ContainsAny(c.operand, `./\`) {
		return wrongCallf("explain needs an id, last or slowest before the paths, as in `llmtail explain last %s`", c.operand)
	}
	in, err := c.load()
	if err != nil {
		return err
	}
	found, err := report.Find(report.Prompts(in.Sessions(pipeline.Filter{Agents: c.Agents})), c.filter(), c.operand)
	if errors.Is(err, report.ErrAmbiguous) {
		return wrongCall{err}
	} else if err != nil {
		return errors.Join(err, in.Finish())
	}
	for _, r := range found.Prompt.Requests {
		in.Negative += r.Timing.Negative
	}
	if err := found.Print(c.stdout, in.Unfound(c.known)); err != nil {
		return err
	}
	return in.Finish()
}
