package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

	"llmtail/emit"
	"llmtail/emit/metrics"
	"llmtail/internal/backfill"
	"llmtail/internal/intake"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
)

func backfillCommand() command {
	return command{
		name:    "backfill",
		summary: "Export the logs once and exit",
		description: "Sends spans, log records and metrics at the logs' own times, and waits until they are acknowledged. " +
			"It keeps no state, and running it again sends the same ids and points. With no destination, it prints each request.",
		examples: []example{
			{"--endpoint http://localhost:4317", "your own logs, to a local collector"},
			{"ci-7.tar.gz --host ci-7 --output ci-7.jsonl", "another machine's logs, to a file"},
			{"/archive --shard 0/4 --dry-run", "what the first of four shards would send"},
		},
		action: runBackfill,
	}
}

func runBackfill(c *call) error {
	shard, err := backfill.ParseShard(c.Shard, os.Getenv("JOB_COMPLETION_INDEX"))
	if err != nil {
		return wrongCallf("--shard: %w", err)
	}
	job, err := c.backfillJob(shard)
	if err != nil {
		return err
	}
	from, err := c.input()
	if err != nil {
		return err
	}
	progress := backfill.NewProgress(c.stderr, time.Now)
	job.Warn = func(message string) { progress.Aside(func() { c.warn(message) }) }
	from.Shard, from.Shards, from.Progress = shard.Index, shard.Count, progress.Reading
	in, err := intake.Load(c.ctx, c.known, from, job.Warn, nil)
	progress.Aside(func() {})
	if err != nil {
		return err
	}
	if job.Destination == nil && !c.DryRun {
		return c.printBackfill(job, in)
	}

	summary := job.Run(c.ctx, progress.Sending(in.Sessions(c.filter())))
	progress.Aside(func() { c.summarise(in, job.Account(summary)) })
	in.Negative = summary.Negative
	err = errors.Join(job.Shortfall(summary), in.Finish())
	if job.Destination != nil {
		err = errors.Join(err, job.Destination.Close())
	}
	return err
}

func (c *call) backfillJob(shard backfill.Shard) (*backfill.Job, error) {
	if c.Step < time.Second || c.Step > 24*time.Hour || c.Step%time.Second != 0 {
		return nil, wrongCallf("--step: %v is not a whole number of seconds from 1s to 24h", c.Step)
	}
	// Only the default locations are known to have been written here.
	findHost, writer := emit.OtherHost, backfill.Writer{ID: c.BackfillID, Shard: shard}
	if len(c.Paths) == 0 {
		findHost, writer.User = emit.LocalHost, currentUser()
	}
	host, err := findHost(os.Getenv)
	if err != nil {
		return nil, wrongCall{err}
	}
	host.Name = cmp.Or(c.Host, host.Name)
	writer.Host = host.Name

	job := &backfill.Job{
		Metrics: metrics.Options{Settings: c.Metrics, Instance: writer.Instance(), Host: host},
		Step:    c.Step, Rate: c.Rate, RetryFor: c.RetryFor, Now: c.now,
	}
	c.Export.SyncAtClose = true
	if job.Destination, job.Signals, err = c.destination(); c.DryRun {
		job.Destination = nil // it has touched neither network nor disk
	}
	return job, err
}

func currentUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprint(os.Getuid())
}

// printBackfill shows the requests in place of sending them.
func (c *call) printBackfill(job *backfill.Job, in *intake.Input) error {
	view := rows.NewLive(c.stdout)
	for request := range in.Timed(c.filter()) {
		if err := view.Request(request); err != nil {
			return err
		}
	}
	job.Signals = emit.Signals{}
	account := job.Account(job.Run(c.ctx, in.Sessions(c.filter())))
	c.summarise(in, append(account, "Nothing was sent. --endpoint URL or --output FILE exports them."))
	return in.Finish()
}

func (c *call) summarise(in *intake.Input, account []string) {
	read := "Read " + terminal.Counted(in.Files, "log")
	if in.Unknown > 0 {
		read += "; passed over " + terminal.Counted(in.Unknown, "other file")
	}
	if losses := intake.Losses(in.Skipped); losses != "" {
		read += "; skipped records: " + losses
	}
	for _, line := range append([]string{read + "."}, account...) {
		fmt.Fprintln(c.stderr, terminal.Clean(line))
	}
}
