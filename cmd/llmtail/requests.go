package main

import "llmtail/internal/rows"

func requestsCommand() command {
	return command{
		name:        "requests",
		summary:     "List each request with its timings",
		description: "Prints one row for each request, by end time. The table shows the main fields; jsonl and csv have them all. What the logs do not support is left out, never shown as 0.",
		examples: []example{
			{"--since 2h", "the last two hours"},
			{"--format jsonl | jq 'select(.attempt > 1)'", "the requests that were retried"},
			{"logs.tar.gz --format csv > requests.csv", "an archive, for a spreadsheet"},
		},
		action: requests,
	}
}

func requests(c *call) error {
	in, err := c.load()
	if err != nil {
		return err
	}
	write := rows.Table
	switch c.Format {
	case "jsonl":
		write = rows.JSONL
	case "csv":
		write = rows.CSV
	}
	if err := write(c.stdout, in.Timed(c.filter())); err != nil {
		return err
	}
	if in.Selected == 0 {
		c.noRequests(in)
	}
	return in.Finish()
}
