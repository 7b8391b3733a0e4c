package main

import (
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"llmtail/internal/terminal"
)

const (
	pipedHelp    = 80
	widestHelp   = 110
	aboutPaths   = "A PATH is a file, folder, glob, archive or -. With none, llmtail looks where each agent writes for the current user."
	aboutSetting = "Flags beat LLMTAIL_* variables, such as LLMTAIL_SINCE, which beat the YAML file."
)

var firstExamples = []example{
	{"report --since 7d", "where last week's waiting went"},
	{"explain last", "why the last prompt took as long as it did"},
	{"doctor", "which logs were found, and what to switch on"},
	{"run", "watch requests and retries as they happen"},
	{"run --endpoint http://localhost:4317", "export them as OpenTelemetry"},
}

// printHelp stands in for the library's templates, which neither wrap nor know of examples.
func printHelp(out io.Writer, _ string, subject any) {
	screen := terminal.New(out, os.Getenv)
	screen.Width = min(cmp.Or(screen.Width, pipedHelp), widestHelp)
	if cmd, ok := subject.(*cli.Command); ok {
		printCommandHelp(screen, cmd)
		return
	}
	app := subject.(*cli.App)
	screen.Paragraph(nil, terminal.Plain, app.Usage+".")
	screen.Heading("Usage", "")
	screen.Line(terminal.Plain.Of("  llmtail COMMAND [FLAGS] [PATH...]"))
	screen.Heading("Commands", "")
	for _, cmd := range app.VisibleCommands() {
		screen.Paragraph(terminal.Cyan.Of("  "+cmd.Name).Pad(14), terminal.Plain, cmd.Usage)
	}
	printExamples(screen, "llmtail", firstExamples)
	screen.Line()
	screen.Paragraph(nil, terminal.Plain, aboutPaths+" `llmtail COMMAND --help` shows a command's flags, and `llmtail --version` the version.")
}

func printCommandHelp(screen *terminal.Screen, cmd *cli.Command) {
	screen.Paragraph(nil, terminal.Plain, cmd.Usage+". "+cmd.Description)
	screen.Heading("Usage", "")
	screen.Line(terminal.Plain.Sprintf("  llmtail %s [FLAGS] %s", cmd.Name, cmd.ArgsUsage))
	screen.Heading("Flags", "")
	var lines [][2]string
	width := 0
	for _, flag := range cmd.VisibleFlags() {
		name, usage := describeFlag(flag.(cli.DocGenerationFlag))
		lines, width = append(lines, [2]string{name, usage}), max(width, len(name))
	}
	for _, line := range lines {
		screen.Paragraph(terminal.Cyan.Of("  "+line[0]).Pad(width+4), terminal.Plain, line[1])
	}
	printExamples(screen, "llmtail "+cmd.Name, examplesOf(cmd.Name))
	if strings.Contains(cmd.ArgsUsage, "PATH") {
		screen.Line()
		screen.Paragraph(nil, terminal.Plain, aboutPaths+" "+aboutSetting)
	}
}

func describeFlag(flag cli.DocGenerationFlag) (name, usage string) {
	name, usage = "--"+flag.Names()[0], flag.GetUsage()
	if parts := strings.SplitN(usage, "`", 3); flag.TakesValue() && len(parts) == 3 {
		name, usage = name+" "+parts[1], strings.Join(parts, "")
	}
	if fallback := flag.GetDefaultText(); flag.TakesValue() && fallback != "" {
		usage += " (default " + fallback + ")"
	}
	return name, usage
}

func examplesOf(name string) []example {
	for _, cmd := range commands() {
		if cmd.name == name {
			return cmd.examples
		}
	}
	return nil
}

func printExamples(screen *terminal.Screen, prefix string, examples []example) {
	if len(examples) > 0 {
		screen.Heading("Examples", "")
	}
	for _, e := range examples {
		screen.Paragraph(terminal.Dim.Of("  # "), terminal.Dim, e.purpose)
		screen.Whole(terminal.Plain.Of("  " + prefix + " " + e.args))
	}
}
