package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/timing"
)

// pipedWidth lays out bars and side-by-side figures where lines may have any length.
const pipedWidth = 100

func layoutWidth(screen *terminal.Screen) int { return cmp.Or(screen.Width, pipedWidth) }

func footnote(screen *terminal.Screen, words string) { screen.Paragraph(nil, terminal.Dim, words) }

// Table prints the report for a person.
func (r *Report) Table(screen *terminal.Screen) error {
	screen.Line(terminal.Bold.Of(terminal.Counted(r.Total.Requests, "request")+" in "+terminal.Counted(r.Total.Prompts, "prompt")),
		terminal.Dim.Of(", "+span(r.First, r.Last)))
	if r.Total.Time.Active() > 0 {
		screen.Heading("Where the time went", "  "+terminal.Duration(r.Total.Time.Active())+" in all")
		printSplit(screen, &r.Total.Time)
		r.printSplitByGroup(screen)
	}
	r.printRequests(screen)
	r.printLatency(screen)
	if r.Baseline != nil {
		r.printChanges(screen)
	}
	r.printSlowest(screen)
	return screen.Err()
}

// eachRow visits the groups and then, if there are several, their total.
func (r *Report) eachRow(visit func(name terminal.Text, stats *Stats)) {
	for _, stats := range r.Groups {
		if stats.Key == "" {
			visit(terminal.Dim.Of("unknown"), stats)
		} else {
			visit(terminal.Plain.Of(stats.Key), stats)
		}
	}
	if len(r.Groups) > 1 {
		visit(terminal.Bold.Of("all"), &r.Total)
	}
}

func (r *Report) nameColumn() terminal.Column {
	return terminal.Column{Title: strings.ToUpper(r.by), Shrink: 16}
}

// printSplit lists the phases that took any time. It is also the legend of the bars.
func printSplit(screen *terminal.Screen, split *timing.Split) {
	table := screen.Table(terminal.Column{}, terminal.Column{Right: true}, terminal.Column{Right: true}, terminal.Column{Drop: 1})
	width := min(layoutWidth(screen)-42, 60)
	for _, phase := range rows.Phases {
		ms, look := split[phase], rows.Looks[phase]
		switch {
		case ms == 0:
		case phase == timing.Person:
			table.Row(terminal.Dim.Of(look.Label), terminal.Dim.Of(terminal.Duration(ms)), nil, terminal.Join(look.Cells(1), terminal.Dim.Of(" not counted")))
		default:
			cells := int(math.Round(float64(width) * float64(ms) / float64(split.Active())))
			table.Row(terminal.Plain.Of(look.Label), terminal.Plain.Of(terminal.Duration(ms)),
				terminal.Plain.Of(terminal.Percent(ms, split.Active())), look.Cells(max(cells, 1)))
		}
	}
	table.Flush()
}

func (r *Report) printSplitByGroup(screen *terminal.Screen) {
	groups := slices.DeleteFunc(slices.Clone(r.Groups), func(s *Stats) bool { return s.Prompts == 0 })
	if len(groups) < 2 {
		return
	}
	phases := slices.DeleteFunc(slices.Clone(rows.Phases), func(p timing.Phase) bool { return p == timing.Person || r.Total.Time[p] == 0 })
	columns := []terminal.Column{r.nameColumn(), {Title: "PROMPTS", Right: true, Drop: 2}, {Title: "TIME", Right: true}}
	for _, phase := range phases {
		// On a narrow screen the smallest shares go, since the list above has their totals.
		drop := 0
		if 20*r.Total.Time[phase] < r.Total.Time.Active() {
			drop = 1
		}
		columns = append(columns, terminal.Column{Title: rows.Looks[phase].Short, Right: true, Drop: drop})
	}
	screen.Line()
	table := screen.Table(append(columns, terminal.Column{Drop: 3})...)
	r.eachRow(func(name terminal.Text, s *Stats) {
		if !slices.Contains(groups, s) {
			return
		}
		cells := []terminal.Text{name, rows.Name(terminal.Count(s.Prompts)), rows.Name(terminal.Duration(s.Time.Active()))}
		for _, phase := range phases {
			cells = append(cells, quietIf(s.Time[phase] == 0, terminal.Percent(s.Time[phase], s.Time.Active())))
		}
		table.Row(append(cells, stackedBar(&s.Time, min(layoutWidth(screen)/5, 40)))...)
	})
	table.Flush()
}

func quietIf(isQuiet bool, text string) terminal.Text {
	if isQuiet {
		return terminal.Dim.Of(text)
	}
	return terminal.Plain.Of(text)
}

func stackedBar(split *timing.Split, width int) (bar terminal.Text) {
	var sum int64
	drawn := 0
	for _, phase := range rows.Phases {
		if phase != timing.Person && split[phase] > 0 {
			sum += split[phase]
			upTo := int(math.Round(float64(width) * float64(sum) / float64(split.Active())))
			bar, drawn = append(bar, rows.Looks[phase].Cells(upTo-drawn)...), upTo
		}
	}
	return bar
}

func (r *Report) printRequests(screen *terminal.Screen) {
	screen.Heading("Requests", "  n is how many requests a figure rests on")
	table := screen.Table(r.nameColumn(), terminal.Column{Title: "REQUESTS", Right: true}, terminal.Column{Title: "FAILED", Right: true},
		terminal.Column{Title: "RETRIES", Right: true, Drop: 1},
		terminal.Column{Over: "retried", Title: "RATE", Right: true}, terminal.Column{Over: "retried", Title: "n", Right: true},
		terminal.Column{Over: "tokens/s", Title: "p50", Right: true}, terminal.Column{Over: "tokens/s", Title: "n", Right: true},
		terminal.Column{Title: "TOK IN", Right: true, Drop: 3}, terminal.Column{Title: "CACHED", Right: true, Drop: 4},
		terminal.Column{Title: "TOK OUT", Right: true, Drop: 2})
	r.eachRow(func(name terminal.Text, s *Stats) {
		if s.Requests == 0 {
			return
		}
		rate, retries := "", ""
		if s.Retried.Count > 0 {
			rate = spellShare(float64(s.Retried.Total) / float64(s.Retried.Count))
		}
		if s.Retried.Count > 0 || s.Retries > 0 {
			retries = terminal.Count(s.Retries)
		}
		table.Row(name, rows.Name(terminal.Count(s.Requests)), quietIf(s.Failures == 0, terminal.Count(s.Failures)), rows.Name(retries),
			rows.Name(rate), sampleSize(s.Retried.Count), Speed.cell(s.Figures[Speed].Percentile(50)), sampleSize(s.Figures[Speed].Len()),
			rows.Count(s.Input.Number()), rows.Count(s.Cached.Number()), rows.Count(s.Output.Number()))
	})
	table.Flush()
}

func sampleSize(n int) terminal.Text { return terminal.Dim.Of(terminal.Count(n)) }

// shownFigures leaves out a figure that would add nothing.
func (r *Report) shownFigures() []Figure {
	figures, total := []Figure{TTFT, Duration}, &r.Total.Figures
	if total[FirstOutput].Len() > total[TTFT].Len() {
		figures = append(figures, FirstOutput)
	}
	if total[FirstByte].Len() > 0 {
		figures = append(figures, FirstByte)
	}
	return figures
}

func (r *Report) printLatency(screen *terminal.Screen) {
	screen.Heading("Latency", "")
	figureWidth := 3*len("1m02s  ") + 3 + len(terminal.Count(r.Total.Requests)) + 2
	sideBySide, separator := max((layoutWidth(screen)-r.nameColumn().Shrink)/figureWidth, 1), false
	for figures := range slices.Chunk(r.shownFigures(), sideBySide) {
		if separator {
			screen.Line()
		}
		r.printPercentiles(screen, figures)
		separator = true
	}
	if without := r.Total.Requests - r.Total.Figures[TTFT].Len(); without > 0 {
		footnote(screen, terminal.Percent(without, r.Total.Requests)+" of the requests have no first token in the logs; see `llmtail doctor`.")
	}
}

func (r *Report) printPercentiles(screen *terminal.Screen, figures []Figure) {
	columns := []terminal.Column{r.nameColumn()}
	for _, figure := range figures {
		for _, title := range []string{"p50", "p95", "p99", "n"} {
			columns = append(columns, terminal.Column{Over: figureNames[figure].title, Title: title, Right: true})
		}
	}
	table := screen.Table(columns...)
	r.eachRow(func(name terminal.Text, s *Stats) {
		cells, values := []terminal.Text{name}, 0
		for _, f := range figures {
			sample := &s.Figures[f]
			cells = append(cells, f.cell(sample.Percentile(50)), f.cell(sample.Percentile(95)), f.cell(sample.Percentile(99)), sampleSize(sample.Len()))
			values += sample.Len()
		}
		if values > 0 {
			table.Row(cells...)
		}
	})
	table.Flush()
}

func (r *Report) printSlowest(screen *terminal.Screen) {
	if len(r.Slowest) == 0 {
		return
	}
	screen.Heading("Slowest prompts", "  `llmtail explain ID` shows one")
	table := screen.Table(terminal.Column{Title: "ID"}, terminal.Column{Title: "ENDED", Drop: 1}, terminal.Column{Title: "AGENT", Drop: 4},
		terminal.Column{Title: "MODEL", Shrink: 16, Drop: 2}, terminal.Column{Title: "PROJECT", Shrink: 12, Drop: 5, Optional: true},
		terminal.Column{Title: "TIME", Right: true}, terminal.Column{Drop: 3}, terminal.Column{Title: "CAUSE", Shrink: 28})
	for _, p := range r.Slowest {
		table.Row(terminal.Cyan.Of(rows.ShortID(p.Trace.String())), terminal.Plain.Of(p.End.UTC().Local().Format("Jan 02 15:04")), terminal.Plain.Of(p.Agent),
			rows.Name(p.Model()), terminal.Plain.Of(p.Project), terminal.Plain.Of(terminal.Duration(p.Split.Active())),
			stackedBar(&p.Split, 16), terminal.Plain.Of(Explain(p, &r.Norms).Brief))
	}
	table.Flush()
}
