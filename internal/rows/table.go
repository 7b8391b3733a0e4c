package rows

import (
	"strconv"
	"strings"
	"time"

	"llmtail/correlate"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

// ShortID is the start of an id, which is enough for explain.
func ShortID(id string) string { return id[:min(len(id), 8)] }

// Table prints the main fields, and fewer of them on a narrow screen.
func Table(screen *terminal.Screen, requests Requests) error {
	table := screen.Table(
		terminal.Column{Title: "ENDED"},
		terminal.Column{Title: "ID"},
		terminal.Column{Title: "AGENT", Drop: 2},
		terminal.Column{Title: "MODEL", Shrink: 16},
		terminal.Column{Title: "SUB-AGENT", Shrink: 12, Drop: 7, Optional: true},
		terminal.Column{Title: "RESULT", Shrink: 6},
		terminal.Column{Title: "TRIES", Right: true, Drop: 1},
		terminal.Column{Title: "SETUP", Right: true, Drop: 6},
		terminal.Column{Title: "TTFT", Right: true},
		terminal.Column{Title: "1ST OUT", Right: true, Drop: 3},
		terminal.Column{Title: "DURATION", Right: true},
		terminal.Column{Title: "TOK/S", Right: true, Drop: 4},
		terminal.Column{Title: "IN", Right: true, Drop: 5},
		terminal.Column{Title: "OUT", Right: true, Drop: 5},
	)
	for r, t := range requests {
		speed := ""
		if rate, isKnown := t.TokensPerSecond(); isKnown {
			speed = Rate(rate)
		}
		table.Row(
			terminal.Plain.Of(r.End().UTC().Local().Format(time.DateTime)), terminal.Dim.Of(ShortID(r.ID.String())),
			terminal.Plain.Of(r.Agent), Name(r.Model), terminal.Plain.Of(r.Subagent), Outcome(r),
			Count(t.Attempt), Duration(t.Setup), Duration(t.TTFT), Duration(t.FirstOutput), Duration(t.Duration),
			Name(speed), Count(r.Tokens.Input), Count(r.Tokens.Output),
		)
		if screen.Err() != nil {
			break
		}
	}
	table.Flush()
	return screen.Err()
}

// Outcome is "ok", or the failure's name.
func Outcome(r *correlate.Request) terminal.Text {
	if r.Success {
		return terminal.Green.Of("ok")
	}
	return terminal.Red.Of(Failure(r.Final().Error))
}

// Failure names an error by its status, else by its type.
func Failure(e fact.Error) string {
	switch {
	case e.Status != 0:
		return strconv.Itoa(e.Status)
	case e.Type != "":
		return e.Type
	default:
		return "error"
	}
}

// Message is what an error says besides its name.
func Message(e fact.Error) string {
	if e.Status != 0 && fact.LeadingStatus(e.Message) == e.Status {
		return strings.TrimLeft(e.Message[len("503"):], ": ")
	}
	return e.Message
}

// Name is a cell for a name that may be unknown.
func Name(name string) terminal.Text {
	if name == "" {
		return terminal.Dim.Of(terminal.Unknown)
	}
	return terminal.Plain.Of(name)
}

// Duration is a cell for milliseconds that may be unknown.
func Duration(n fact.Number) terminal.Text { return number(n, terminal.Duration) }

// Count is a cell for a count that may be unknown.
func Count(n fact.Number) terminal.Text { return number(n, terminal.Count) }

func number(n fact.Number, spell func(int64) string) terminal.Text {
	if !n.Known {
		return Name("")
	}
	return Name(spell(n.Value))
}
