package main

import (
	"embed"
	"fmt"

	"github.com/urfave/cli/v2"
)

//go:embed completion
var completionScripts embed.FS

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "bash|zsh|fish", HideHelpCommand: true, OnUsageError: usageError,
		Usage:       "Print a shell's completion script",
		Description: "To load it in bash: source <(llmtail completion bash)",
		Action: func(c *cli.Context) error {
			script, err := completionScript(c.App, c.Args().First())
			if err == nil {
				_, err = fmt.Print(script)
			}
			return err
		},
	}
}

func completionScript(app *cli.App, shell string) (string, error) {
	if shell == "fish" {
		return app.ToFishCompletion()
	}
	script, err := completionScripts.ReadFile("completion/llmtail." + shell)
	if err != nil {
		return "", wrongCallf("completion needs one of bash, zsh and fish")
	}
	return string(script), nil
}

func manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", HideHelpCommand: true, OnUsageError: usageError,
		Usage:       "Print the manual page",
		Description: "To read it: llmtail man | man -l -",
		Action: func(*cli.Context) error {
			page, err := manual().ToManWithSection(1)
			if err == nil {
				_, err = fmt.Print(page)
			}
			return err
		},
	}
}

// manual is the app with its help folded into the parts that the library puts on the page.
func manual() *cli.App {
	app := newApp()
	app.UsageText = "llmtail COMMAND [FLAGS] [PATH...]"
	app.Description = aboutPaths + " " + aboutSetting + " The exit code is 0 on success, 1 if the work failed or input was unreadable, and 2 for a wrong call."
	for _, cmd := range app.Commands {
		cmd.Usage += ". " + cmd.Description
		cmd.UsageText = fmt.Sprintf("llmtail %s [FLAGS] %s\n", cmd.Name, cmd.ArgsUsage)
		for _, e := range examplesOf(cmd.Name) {
			cmd.UsageText += fmt.Sprintf("\n# %s\nllmtail %s %s", e.purpose, cmd.Name, e.args)
		}
	}
	return app
}
