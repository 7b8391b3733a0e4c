package main

import (
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"llmtail/internal/config"
)

// command is one of llmtail's jobs. Its flags are its rows in config.Settings.
type command struct {
	name, summary, description string
	// operand names an argument that comes before any paths.
	operand  string
	examples []example
	action   func(*call) error
}

type example struct{ args, purpose string }

func commands() []command {
	return []command{reportCommand(), explainCommand(), requestsCommand(), runCommand(), serviceCommand(), backfillCommand(), doctorCommand(), tapCommand()}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:                      "llmtail",
		HelpName:                  "llmtail",
		Usage:                     "Tells why an LLM call was slow, from the logs that coding agents already write",
		Version:                   buildVersion(),
		EnableBashCompletion:      true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		HideHelpCommand:           true,
		// main alone picks the exit code.
		ExitErrHandler: func(*cli.Context, error) {},
		Action: func(c *cli.Context) error {
			if name := c.Args().First(); name != "" {
				return unknownCommand(c, name)
			}
			return cli.ShowAppHelp(c)
		},
	}
	for _, cmd := range commands() {
		app.Commands = append(app.Commands, cmd.declare())
	}
	app.Commands = append(app.Commands, completionCommand(), manCommand())
	return app
}

func (cmd command) declare() *cli.Command {
	declared := &cli.Command{
		Name: cmd.name, Usage: cmd.summary, Description: cmd.description, ArgsUsage: cmd.operand,
		HideHelpCommand: true, OnUsageError: usageError,
		Action: func(c *cli.Context) error {
			call, err := newCall(c, cmd)
			if err != nil {
				return err
			}
			return cmd.action(call)
		},
	}
	for _, setting := range config.For(cmd.name) {
		if setting.Name == config.PathsSetting {
			declared.ArgsUsage = strings.TrimSpace(cmd.operand + " [PATH...]")
		} else {
			declared.Flags = append(declared.Flags, flagOf(setting))
		}
	}
	declared.Flags = append(declared.Flags, &cli.StringFlag{Name: "config", Usage: "read settings from the YAML `FILE`", TakesFile: true})
	return declared
}

func flagOf(s config.Setting) cli.Flag {
	switch {
	case s.Value.IsToggle:
		return &cli.BoolFlag{Name: s.Name, Usage: s.Usage, DisableDefaultText: true}
	case s.Value.IsList:
		return &cli.StringSliceFlag{Name: s.Name, Usage: s.Usage, DefaultText: s.Default, KeepSpace: true}
	default:
		return &cli.StringFlag{Name: s.Name, Usage: s.Usage, DefaultText: s.Default}
	}
}

func unknownCommand(c *cli.Context, name string) error {
	if _, err := os.Stat(name); err == nil {
		return wrongCallf("a command must come before the path, as in `llmtail report %s`", name)
	}
	var names []string
	for _, cmd := range c.App.VisibleCommands() {
		names = append(names, cmd.Name)
	}
	return wrongCallf("unknown command %q%s\nRun `llmtail --help` for the commands.", name, config.Suggest(name, names))
}

func usageError(c *cli.Context, err error, _ bool) error {
	message := err.Error()
	if name, found := strings.CutPrefix(message, "flag provided but not defined: -"); found {
		var names []string
		for _, flag := range c.Command.Flags {
			names = append(names, "--"+flag.Names()[0])
		}
		message = "unknown flag --" + name + config.Suggest("--"+name, names)
	} else if name, found := strings.CutPrefix(message, "flag needs an argument: -"); found {
		message = "--" + name + " needs a value"
	}
	return wrongCallf("%s\nRun `%s --help` for the flags.", message, c.Command.HelpName)
}

// flagsFirst puts the command first, then its flags, then the rest, because the parser stops at the first path.
func flagsFirst(app *cli.App, args []string) []string {
	if args[len(args)-1] == "--generate-bash-completion" {
		return args
	}
	var flags, rest []string
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			rest = append(rest, arg)
		case !takesValue(app, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 < len(args):
			flags, i = append(flags, arg, args[i+1]), i+1
		default:
			// The parser must find the value missing.
			return slices.Concat(args[:1], rest[:min(len(rest), 1)], flags, []string{arg})
		}
	}
	if len(rest) > 0 && rest[0] == "help" {
		flags, rest = []string{"--help"}, rest[1:]
	}
	switch {
	case slices.Equal(rest, []string{"version"}):
		return []string{args[0], "--version"}
	case len(rest) == 0:
		return slices.Concat(args[:1], flags)
	case app.Command(rest[0]) == nil:
		return []string{args[0], rest[0]}
	case slices.Contains(flags, "--help") || slices.Contains(flags, "-h"):
		return []string{args[0], rest[0], "--help"}
	default:
		return slices.Concat(args[:1], rest[:1], flags, []string{"--"}, rest[1:])
	}
}

func takesValue(app *cli.App, name string) bool {
	for _, cmd := range app.Commands {
		for _, flag := range cmd.Flags {
			if _, isToggle := flag.(*cli.BoolFlag); !isToggle && slices.Contains(flag.Names(), name) {
				return true
			}
		}
	}
	return false
}
