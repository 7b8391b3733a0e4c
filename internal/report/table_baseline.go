package report

import (
	"slices"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
)

func (r *Report) printChanges(screen *terminal.Screen) {
	heading(screen, "Against the baseline", "  "+span(r.Baseline.Filter.Since, r.Baseline.Filter.Until))
	if r.Baseline.Total.Requests == 0 {
		footnote(screen, "No request ended in that period, so there is nothing to compare with.")
		return
	}
	var hidden []string
	for _, figure := range []Figure{FirstOutput, FirstByte} {
		if !slices.Contains(r.shownFigures(), figure) {
			hidden = append(hidden, figureNames[figure].field)
		}
	}
	table := screen.Table(r.nameColumn(), terminal.Column{},
		terminal.Column{Over: "before", Right: true}, terminal.Column{Over: "before", Title: "n", Right: true},
		terminal.Column{Over: "now", Right: true}, terminal.Column{Over: "now", Title: "n", Right: true},
		terminal.Column{Title: "CHANGE", Right: true, Drop: 1}, terminal.Column{})
	r.eachRow(func(name terminal.Text, s *Stats) {
		changes := r.Changes(s)
		if len(changes) == 0 && s.Requests > 0 {
			table.Row(name, terminal.Dim.Of("not used before"), nil, sampleSize(0), nil, sampleSize(s.Requests), nil, nil)
		}
		for _, c := range changes {
			if slices.Contains(hidden, c.Figure) || c.Before == 0 && c.Now == 0 {
				continue
			}
			table.Row(name, terminal.Plain.Of(c.title), rows.Name(c.spell(c.Before)), sampleSize(c.CountBefore),
				rows.Name(c.spell(c.Now)), sampleSize(c.CountNow), c.difference(), c.Verdict.cell())
			name = nil
		}
	})
	table.Flush()
}

func (c *Change) difference() terminal.Text {
	switch {
	case c.Before == 0:
		return nil
	case c.Now >= 3*c.Before:
		return terminal.Plain.Ofs("×%.1f", c.Now/c.Before)
	default:
		return terminal.Plain.Ofs("%+.0f%%", 100*(c.Now/c.Before-1))
	}
}

func (v Verdict) cell() terminal.Text {
	switch v {
	case Worse:
		return terminal.Red.Of("worse")
	case Better:
		return terminal.Green.Of("better")
	case TooFew:
		return terminal.Dim.Of("too few")
	default:
		return terminal.Dim.Of("similar")
	}
}
