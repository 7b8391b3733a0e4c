package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"llmtail/emit"
	"llmtail/internal/daemon"
	"llmtail/internal/rows"
	"llmtail/internal/source/follow"
)

func runCommand() command {
	return command{
		name:    "run",
		summary: "Follow the logs and export as they grow",
		description: "Delivers each request once, through restarts, rotations and outages. A first start exports the last 24 hours, or from --since. " +
			"With no destination, it shows each request and retry as it happens. SIGTERM drains and exits, and SIGHUP reloads the settings.",
		examples: []example{
			{"--since 10m", "watch your agents' requests"},
			{"--endpoint http://localhost:4317", "send to a local collector"},
			{"--listen 9464", "serve metrics to Prometheus"},
			{"/var/log/pods --output otlp.jsonl --state-dir /var/lib/llmtail", "a node's containers, to a file"},
		},
		action: run,
	}
}

func run(c *call) error {
	// Signals come first, so that an early one cannot kill a process that has opened its state.
	ctx, stop := context.WithCancel(c.interruptible())
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	live := rows.NewLive(c.stdout)
	config, err := c.daemonConfig(live)
	if err != nil {
		return err
	}
	for _, path := range c.Paths {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(path, "*?[{") {
			c.warn(path + " does not exist yet; it will be followed once it does")
		}
	}
	return daemon.Serve(ctx, config, hangups, func() (daemon.Config, error) {
		if c.stderr.IsTerminal && !term.IsTerminal(int(os.Stderr.Fd())) {
			// This SIGHUP is from a terminal that was closed.
			stop()
			return daemon.Config{}, ctx.Err()
		}
		next, err := c.reload()
		if err != nil {
			return daemon.Config{}, err
		}
		return next.daemonConfig(live)
	})
}

func (c *call) daemonConfig(live *rows.Live) (config daemon.Config, err error) {
	config = daemon.Config{
		Agents: c.known, Filter: c.filter(), Metrics: c.Metrics, QueueBytes: c.QueueSize,
		DrainTimeout: c.DrainTimeout, SettleOnExit: c.SettleOnExit, ScanEvery: c.ScanEvery, NoWatch: c.NoWatch,
		Now: time.Now, Log: daemon.NewLog(os.Stderr),
	}
	if config.Roots, err = c.roots(); err != nil {
		return config, err
	}
	if config.Host, err = emit.LocalHost(os.Getenv); err != nil {
		return config, wrongCall{err}
	}
	if config.Listen, err = c.listenAddress(); err != nil {
		return config, err
	}
	if config.Destination, config.Signals, err = c.destination(); err != nil {
		return config, err
	}
	if config.Destination == nil {
		config.Show = live.Print
	}
	switch {
	case config.Destination != nil || config.Listen != "":
		if config.StateDir = c.stateDir(); config.StateDir == "" {
			return config, wrongCallf("there is no home folder to keep the state in: give --state-dir")
		}
	case c.RequireDestination:
		return config, wrongCallf("no destination is set. Set one of these in %s, or as LLMTAIL_ENDPOINT, LLMTAIL_OUTPUT or LLMTAIL_LISTEN:\n"+
			"  endpoint: http://localhost:4317   (an OTLP collector)\n"+
			"  output: FILE                      (OTLP/JSON lines)\n"+
			"  listen: 9464                      (metrics for Prometheus)", cmp.Or(c.File, "llmtail.yaml"))
	default:
		config.SettleOnExit = true
	}
	return config, nil
}

// roots lists what to follow each time that it is called, because users come and their agents' settings change.
func (c *call) roots() (func() []follow.Root, error) {
	if slices.Contains(c.Paths, "-") {
		return nil, wrongCallf("run follows files, and cannot resume standard input: use `llmtail backfill -`, or write it to a file")
	}
	if _, err := c.input(); err != nil && !c.hasHomes() {
		return nil, err
	}
	return func() (roots []follow.Root) {
		paths := c.Paths
		if !c.hasHomes() {
			in, _ := c.input() // It has succeeded above.
			paths = in.Paths
		}
		for _, path := range paths {
			roots = append(roots, follow.Root{Path: path})
		}
		return append(roots, daemon.UserRoots(c.known, daemon.Accounts(c.AllUsers, c.Homes))...)
	}, nil
}
