package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"sort"
	"strings"
	"time"

	"llmtail/correlate"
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
	if err := job.CheckOutput(c.ctx); err != nil {
		return err
	}
	progress := backfill.NewProgress(c.stderr, time.Now)
	job.Warn = func(message string) { progress.Aside(func() { c.warn(message) }) }
	from.Shard, from.Shards, from.Progress = shard.Index, shard.Count, progress.Reading
	in, err := intake.Load(c.ctx, c.known, from, job.Warn, nil)
	progress.Clear()
	if err != nil {
		return err
	}
	if job.Destination == nil && !c.DryRun {
		return c.printBackfill(in)
	}

	summary := job.Run(c.interruptible(), progress.Sending(in.Sessions(job.Reach())))
	progress.Aside(func() {
		if summary.Requests == 0 && in.Files > 0 {
			c.noRequests(in)
		}
		c.summarise(in, job.Account(summary))
	})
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
		Filter:  c.filter(), Step: c.Step, Rate: c.Rate, RetryFor: c.RetryFor, Now: c.now,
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
func (c *call) printBackfill(in *intake.Input) error {
	summary, strays := backfill.Count(in.Sessions(c.filter()))
	view, overview := rows.NewLive(c.stdout), backfill.Overview{}
	for request, numbers := range in.Timed(c.filter()) {
		due := sort.Search(len(strays), func(i int) bool { return strays[i].At > request.End() })
		if err := view.Print(&correlate.Result{Requests: []correlate.Request{*request}, Retries: strays[:due]}); err != nil {
			return err
		}
		strays = strays[due:]
		overview.Add(request, numbers)
	}
	if err := view.Print(&correlate.Result{Retries: strays}); err != nil {
		return err
	}
	if summary.Requests == 0 && in.Files > 0 {
		c.noRequests(in)
	}
	overview.Print(c.stderr)
	c.summarise(in, []string{summary.Found()})
	c.suggest(summary.Requests > 0)
	return in.Finish()
}

// suggest names the commands that a reader of the printed requests is likely to want next.
func (c *call) suggest(hasRequests bool) {
	fmt.Fprintln(c.stderr, "Nothing was sent: add --endpoint URL or --output FILE to export.")
	// Only a path that a shell takes as it is can be repeated.
	paths := strings.Join(append([]string{""}, c.Paths...), " ")
	if !hasRequests || strings.ContainsAny(strings.Join(c.Paths, ""), " '\"\\$`;&|<>()") || slices.Contains(c.Paths, "-") {
		return
	}
	printExamples(c.stderr, "llmtail", []example{{"explain slowest" + paths, "why the slowest prompt was slow"}, {"report" + paths, "percentiles, and where the time went"}})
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
		words := strings.TrimLeft(line, " ")
		c.stderr.Paragraph(terminal.Plain.Of(line[:len(line)-len(words)]), terminal.Plain, words)
	}
}
