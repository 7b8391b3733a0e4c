package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
)

func (r *Report) printChanges(screen *terminal.Screen) {
	screen.Heading("Against the baseline", "  "+span(r.Baseline.Filter.Since, r.Baseline.Filter.Until))
	if r.Baseline.Total.Requests == 0 {
		footnote(screen, "No request ended in that period, so there is nothing to compare with.")
		return
	}
	screen.Paragraph(nil, terminal.Plain, r.verdicts())
	screen.Line()
	table := screen.Table(r.nameColumn(), terminal.Column{},
		terminal.Column{Over: "before", Right: true}, terminal.Column{Over: "before", Title: "n", Right: true},
		terminal.Column{Over: "now", Right: true}, terminal.Column{Over: "now", Title: "n", Right: true},
		terminal.Column{Title: "CHANGE", Right: true, Drop: 1}, terminal.Column{})
	r.eachRow(func(name terminal.Text, s *Stats) {
		changes := r.shownChanges(s)
		if len(r.Changes(s)) == 0 && s.Requests > 0 {
			table.Row(name, terminal.Dim.Of("not used before"), nil, sampleSize(0), nil, sampleSize(s.Requests), nil, nil)
		}
		for _, c := range changes {
			table.Row(name, terminal.Plain.Of(c.title), rows.Name(c.spell(c.Before)), sampleSize(c.CountBefore),
				rows.Name(c.spell(c.Now)), sampleSize(c.CountNow), c.difference(), c.verdict())
			name = nil
		}
	})
	table.Flush()
}

// shownChanges leaves out the figures that the report hides, and those that are 0 in both periods.
func (r *Report) shownChanges(s *Stats) []Change {
	return slices.DeleteFunc(r.Changes(s), func(c Change) bool {
		isHidden := c.Figure == figureNames[FirstOutput].field && !slices.Contains(r.shownFigures(), FirstOutput)
		return isHidden || c.Before == 0 && c.Now == 0
	})
}

// verdicts answers "has it become slower?". It goes by the groups, because a new mix of them moves the total too.
func (r *Report) verdicts() string {
	groups := r.Groups
	if r.by == "day" {
		groups = []*Stats{&r.Total}
	}
	changed := map[Verdict][]string{}
	for _, s := range groups {
		titles := map[Verdict][]string{}
		for _, c := range r.shownChanges(s) {
			titles[c.Verdict] = append(titles[c.Verdict], strings.TrimSuffix(c.title, " p50"))
		}
		name := cmp.Or(s.Key, "unknown")
		if s == &r.Total {
			name = "all"
		}
		for verdict, list := range titles {
			changed[verdict] = append(changed[verdict], name+" ("+strings.Join(list, ", ")+")")
		}
	}
	var sentences []string
	if changed[Worse] != nil {
		sentences = append(sentences, "Worse: "+listed(changed[Worse])+".")
	}
	if changed[Better] != nil {
		sentences = append(sentences, "Better: "+listed(changed[Better])+".")
	}
	switch {
	case sentences != nil:
		return strings.Join(sentences, " ")
	case changed[Similar] != nil:
		return "Nothing has changed by more than chance could explain."
	default:
		return "There are too few requests in both periods to tell."
	}
}

func (c *Change) difference() terminal.Text {
	switch {
	case c.isRate:
		return terminal.Plain.Sprintf("%+.1f pt", 100*(c.Now-c.Before))
	case c.Before == 0:
		return nil
	case c.Now >= 3*c.Before:
		return terminal.Plain.Sprintf("×%.1f", c.Now/c.Before)
	default:
		return terminal.Plain.Sprintf("%+.0f%%", 100*(c.Now/c.Before-1))
	}
}

func (c *Change) verdict() terminal.Text {
	switch c.Verdict {
	case Worse:
		return terminal.Red.Of("worse")
	case Better:
		return terminal.Green.Of("better")
	case TooFew:
		return terminal.Dim.Of("too few")
	}
	if math.Abs(c.Now-c.Before) > clearChange*c.Before {
		return terminal.Dim.Of("within noise")
	}
	return terminal.Dim.Of("similar")
}
