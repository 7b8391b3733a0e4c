package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"llmtail/internal/config"
	"llmtail/internal/daemon"
	"llmtail/internal/intake"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
)

// call is one invocation of a command, with its settings resolved.
type call struct {
	*config.Config
	ctx context.Context
	// operand is the argument before the paths, for a command that has one.
	operand string
	// known is the built-in agents and those of --formats.
	known          []*parsers.Agent
	stdout, stderr *terminal.Screen
	// now is what relative times count from.
	now time.Time

	sources config.Sources
}

func newCall(c *cli.Context, cmd command) (*call, error) {
	home, _ := os.UserHomeDir() // Only the default locations need a home, and they say so.
	first := call{
		ctx: c.Context, stdout: terminal.New(os.Stdout, os.Getenv), stderr: terminal.New(os.Stderr, os.Getenv),
		sources: config.Sources{Command: cmd.name, Flags: map[string][]string{}, File: c.String("config"), Getenv: os.Getenv, Home: home},
	}
	args := c.Args().Slice()
	if cmd.operand != "" {
		if len(args) == 0 {
			return nil, wrongCallf("%s needs %s\nRun `llmtail %[1]s --help` for examples.", cmd.name, cmd.operand)
		}
		first.operand, args = args[0], args[1:]
	}
	for _, setting := range config.For(cmd.name) {
		switch name := setting.Name; {
		case name == config.PathsSetting && len(args) > 0:
			first.sources.Flags[name], args = args, nil
		case c.IsSet(name) && setting.Value.IsList:
			first.sources.Flags[name] = c.StringSlice(name)
		case c.IsSet(name):
			first.sources.Flags[name] = []string{c.String(name)}
		}
	}
	if len(args) > 0 && cmd.operand == "" {
		return nil, wrongCallf("%s takes no path, such as %q: set `paths` in the YAML file", cmd.name, args[0])
	}
	if len(args) > 0 {
		return nil, wrongCallf("%s takes one %s, but %q follows it", cmd.name, cmd.operand, args[0])
	}
	return first.reload()
}

// reload reads the configuration and the formats again, and leaves c as it was.
func (c *call) reload() (*call, error) {
	next := *c
	next.now = time.Now()
	var err error
	if next.Config, err = c.sources.Load(next.now); err != nil {
		return nil, wrongCall{err}
	}
	if next.known, err = builtin.Agents(next.Formats...); err != nil {
		return nil, wrongCall{err}
	}
	return &next, next.resolveAgents()
}

// resolveAgents completes a shortened name, such as claude, and refuses one that could only select nothing.
func (c *call) resolveAgents() error {
	var names []string
	for _, agent := range c.known {
		names = append(names, agent.Name)
	}
	for i, wanted := range c.Agents {
		wanted = strings.ToLower(strings.NewReplacer(" ", "-", "_", "-").Replace(wanted))
		fitting := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(strings.ToLower(name), wanted) })
		if exact := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Agents[i]) }); exact >= 0 {
			fitting = names[exact : exact+1]
		}
		if len(fitting) != 1 {
			return wrongCallf("%s: %q is not one of %s", c.Places["agent"], c.Agents[i], strings.Join(names, ", "))
		}
		c.Agents[i] = fitting[0]
	}
	return nil
}

func (c *call) filter() pipeline.Filter {
	return pipeline.Filter{Since: fact.TimeOf(c.Since), Until: fact.TimeOf(c.Until), Agents: c.Agents, Models: c.Models, Sessions: c.Sessions}
}

// input is the paths that were given or, marked Optional, where the agents write for the current user.
func (c *call) input() (source.Input, error) {
	if len(c.Paths) > 0 {
		return source.Input{Paths: c.Paths}, nil
	}
	home, err := intake.CurrentHome()
	if err != nil {
		return source.Input{}, wrongCallf("no path was given, and there is no home folder to look in: %w", err)
	}
	return source.Input{Paths: parsers.Locations(c.known, home), Optional: true}, nil
}

// hasHomes says that users' homes take the place of the current user's default locations.
func (c *call) hasHomes() bool { return c.AllUsers || len(c.Homes) > 0 }

// load reads the whole input. The caller ends with its Finish.
func (c *call) load() (*intake.Input, error) {
	in, err := c.input()
	if err != nil {
		return nil, err
	}
	return intake.Load(c.ctx, c.known, in, c.warn, nil)
}

// noRequests says why a result is empty.
func (c *call) noRequests(in *intake.Input) { c.warn(in.WhyEmpty()) }

func (c *call) warn(message string) { c.tell("warning: " + message) }

func (c *call) tell(message string) { fmt.Fprintln(c.stderr, "llmtail: "+terminal.Clean(message)) }

// stateDir is empty if none is set and there is no home folder.
func (c *call) stateDir() string { return cmp.Or(c.StateDir, daemon.DefaultStateDir(os.Getenv)) }

func (c *call) listenAddress() (string, error) {
	address, err := daemon.ParseListen(c.Listen)
	if err != nil {
		return "", wrongCallf("%s: %w", c.Places["listen"], err)
	}
	return address, nil
}

// interruptible returns a context that ends at the first SIGINT or SIGTERM. A second one kills.
func (c *call) interruptible() context.Context {
	ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
