package main

import (
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/report/page"
	"llmtail/parsers/fact"
)

// slowestPrompts is how many prompts a report ends with.
const slowestPrompts = 10

func reportCommand() command {
	return command{
		name:        "report",
		summary:     "Show percentiles, retries and where the time went",
		description: "Sums up the requests, splits the time of their prompts into waiting, generating, retrying and tools, and ends with the slowest prompts and their causes.",
		examples: []example{
			{"--since 7d", "where last week's waiting went"},
			{"--since 7d --baseline previous", "has it become slower than the week before?"},
			{"--by day --model 'qwen3*'", "one family of models, day by day"},
			{"--since 30d --html report.html", "a page to explore or to send"},
			{"logs/ --format json", "a folder, for a script"},
		},
		action: printReport,
	}
}

func printReport(c *call) error {
	options, err := reportOptions(c)
	if err != nil {
		return err
	}
	in, err := c.load()
	if err != nil {
		return err
	}
	prompts, html := report.Prompts(in.Sessions(pipeline.Filter{Agents: c.Agents})), page.New(options.Filter, c.known)
	if c.HTML != "" {
		prompts = html.Watch(prompts)
	}
	r := report.Build(prompts, options)
	// An old page is worth more than an empty one from logs that could not be read.
	if c.HTML != "" && (r.Total.Requests > 0 || in.Err == nil) {
		if err := html.Save(c.HTML, r); err != nil {
			return err
		}
		defer c.tell("wrote " + c.HTML)
	}
	in.Negative += r.Negative
	if r.Total.Requests == 0 {
		c.noRequests(in)
	}
	if c.Format == "json" {
		err = r.JSON(c.stdout)
	} else if r.Total.Requests > 0 {
		err = r.Table(c.stdout)
	}
	if err != nil {
		return err
	}
	return in.Finish()
}

func reportOptions(c *call) (report.Options, error) {
	options := report.Options{Filter: c.filter(), By: c.By, Slowest: slowestPrompts}
	if c.Baseline == "" {
		return options, nil
	}
	period, err := c.BaselinePeriod(c.now)
	if err != nil {
		return options, wrongCall{err}
	}
	options.Baseline = new(c.filter())
	options.Baseline.Since, options.Baseline.Until = fact.TimeOf(period.From), fact.TimeOf(period.To)
	return options, nil
}
