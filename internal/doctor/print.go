package doctor

import (
	"fmt"
	"slices"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
)

var marks = map[Level]terminal.Text{
	OK: terminal.Green.Of("✓ "), Note: terminal.Dim.Of("· "), Warning: terminal.Yellow.Of("! "), Failure: terminal.Red.Of("✗ "),
}

// Print shows the report to a person.
func (r *Report) Print(screen *terminal.Screen) error {
	screen.Line(terminal.Bold.Of("Files"))
	printChecks(screen, r.Files)
	if len(r.Agents) > 0 {
		r.printAgents(screen)
	}
	if agents := slices.DeleteFunc(slices.Clone(r.Agents), func(a *Agent) bool { return a.Requests == 0 }); len(agents) > 0 {
		printFields(screen, agents)
	}
	for _, agent := range r.Agents {
		agent.printAdvice(screen)
	}
	screen.Heading("State", "")
	printChecks(screen, r.State)
	screen.Heading("Destination", "")
	printChecks(screen, r.Destination)
	screen.Heading("Settings", "")
	printChecks(screen, r.Settings)
	return screen.Err()
}

func printChecks(screen *terminal.Screen, checks []Check) {
	for _, check := range checks {
		screen.Paragraph(marks[check.Level], terminal.Plain, check.Text)
		for _, detail := range check.Details {
			screen.Whole(terminal.Plain.Of("    " + detail))
		}
	}
}

func (r *Report) printAgents(screen *terminal.Screen) {
	screen.Heading("Agents", "")
	table := screen.Table(terminal.Column{Title: "AGENT", Shrink: 14}, terminal.Column{Title: "REQUESTS", Right: true},
		terminal.Column{Title: "LAST"}, terminal.Column{Title: "VERSIONS", Shrink: 16})
	for _, a := range r.Agents {
		last := ""
		if a.last != 0 {
			last = terminal.Minute(a.last.UTC())
		}
		const mostVersions = 3
		versions := strings.Join(a.Versions, ", ")
		if n := len(a.Versions); n > mostVersions {
			versions = fmt.Sprintf("%d, from %s to %s", n, a.Versions[0], a.Versions[n-1])
		}
		table.Row(terminal.Plain.Of(a.Name), rows.Name(terminal.Count(a.Requests)), rows.Name(last), rows.Name(versions))
	}
	table.Flush()
}

func printFields(screen *terminal.Screen, agents []*Agent) {
	screen.Heading("Fields", "  the share of requests that have each")
	for len(agents) > 0 {
		columns, width := []terminal.Column{{Title: "FIELD"}}, len("output_tokens_per_second")
		var shown []*Agent
		for _, a := range agents {
			if width += max(len(a.Name), len("100%")) + 2; screen.Width > 0 && width > screen.Width && shown != nil {
				break
			}
			columns, shown = append(columns, terminal.Column{Title: a.Name, Right: true}), append(shown, a)
		}
		table := screen.Table(columns...)
		for _, name := range fields {
			cells := []terminal.Text{terminal.Plain.Of(name)}
			for _, a := range shown {
				cells = append(cells, a.share(name))
			}
			table.Row(cells...)
		}
		table.Flush()
		if agents = agents[len(shown):]; len(agents) > 0 {
			screen.Line()
		}
	}
}

func (a *Agent) share(field string) terminal.Text {
	style := terminal.Yellow
	if a.Fields[field] == 0 {
		style = terminal.Dim
	} else if a.lacking[field] == 0 {
		style = terminal.Green
	}
	return style.Of(terminal.Percent(a.Fields[field], a.Requests))
}

func (a *Agent) printAdvice(screen *terminal.Screen) {
	if len(a.Logs)+len(a.Switches) == 0 {
		return
	}
	screen.Heading(a.Name, "  the logs found, their blind spots, and what to switch on")
	width := 0
	for _, log := range a.Logs {
		width = max(width, len(log.Format+terminal.Count(log.Files)))
	}
	for _, log := range a.Logs {
		lead := terminal.Join(marks[OK], terminal.Plain.Of(log.Format), terminal.Dim.Of(" ×"+terminal.Count(log.Files)))
		screen.Paragraph(lead.Pad(width+6), terminal.Dim, log.BlindSpots)
	}
	for _, s := range a.Switches {
		screen.Paragraph(terminal.Cyan.Of("+ "), terminal.Cyan, s.Setting)
		words := "Can add " + strings.Join(s.Adds, ", ")
		if s.Files > 0 {
			words += " where it is not on yet."
		} else {
			words += ". Log: " + s.Where
		}
		screen.Paragraph(terminal.Plain.Of("  "), terminal.Plain, words)
	}
}
