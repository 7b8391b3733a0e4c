package report

import (
	"cmp"
	"slices"
	"strings"

	"llmtail/correlate"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// mostSteps is how many steps of one level a terminal shows. The shorter ones are folded.
const mostSteps = 24

// Print shows the prompt's waterfall, where its time went, and why.
func (f *Found) Print(screen *terminal.Screen, agents []*parsers.Agent) error {
	p := f.Prompt
	f.printTitle(screen)
	screen.Line()
	f.printWaterfall(screen)
	if p.Split.Active() > 0 {
		screen.Line()
		printSplit(screen, &p.Split)
	}

	e := Explain(p, &f.Norms)
	screen.Heading("Why", "")
	screen.Paragraph(nil, terminal.Plain, e.Headline)
	for _, finding := range e.Findings {
		screen.Paragraph(terminal.Dim.Of("- "), terminal.Plain, finding)
	}
	if i := slices.IndexFunc(p.Requests, func(r timing.Request) bool { return r.ID == f.Request }); i >= 0 && len(p.Requests)+len(p.Tools) > 1 {
		screen.Heading("Request "+rows.ShortID(f.Request.String()), "  marked ▶ above")
		screen.Paragraph(nil, terminal.Plain, Explain(p.Requests[i].Alone(), &f.Norms).Headline)
	}
	if spots := BlindSpots(p, agents); len(spots) > 0 {
		screen.Heading("What the logs cannot tell", "")
		for _, spot := range spots {
			screen.Paragraph(terminal.Dim.Of("- "), terminal.Dim, spot)
		}
	}
	return screen.Err()
}

func (f *Found) printTitle(screen *terminal.Screen) {
	p := f.Prompt
	work := terminal.Counted(len(p.Requests), "request")
	if len(p.Tools) > 0 {
		work += ", " + terminal.Counted(len(p.Tools), "tool call")
	}
	if len(p.Subagents) > 0 {
		work += ", " + terminal.Counted(len(p.Subagents), "sub-agent")
	}
	if p.Split.Active() > 0 {
		work = terminal.Duration(p.Split.Active()) + ", " + work
	}
	screen.Line(terminal.Bold.Of("Prompt "+rows.ShortID(p.Trace.String())), terminal.Plain.Of("  "+work))
	about := []string{p.Start.UTC().Local().Format("2006-01-02 15:04:05"), strings.TrimSpace(p.Agent + " " + p.Version)}
	if p.Project != "" {
		about = append(about, "in "+p.Project+"/")
	}
	lines := []string{strings.Join(about, ", ")}
	if session := "session " + p.Session; p.Session != "" && len(lines[0]+", "+session) <= layoutWidth(screen) {
		lines[0] += ", " + session
	} else if p.Session != "" {
		lines = append(lines, session)
	}
	for _, line := range lines {
		footnote(screen, line)
	}
}

// waterfall draws steps on one prompt's axis.
type waterfall struct {
	table    *terminal.Table
	from, to fact.Time
	width    int
	marked   correlate.ID
	isFolded bool
}

func (f *Found) printWaterfall(screen *terminal.Screen) {
	w := waterfall{
		from: f.Prompt.Start, to: f.Prompt.End, marked: f.Request, isFolded: screen.IsTerminal,
		width: max((layoutWidth(screen)-34)*11/20, 10),
	}
	end := terminal.Duration(int64(w.to - w.from))
	axis := "0 " + strings.Repeat("─", max(w.width-len(end)-3, 0)) + " " + end
	w.table = screen.Table(terminal.Column{Title: "STEP", Shrink: 22}, terminal.Column{Title: "ID", Drop: 1, Optional: true},
		terminal.Column{Title: axis}, terminal.Column{Title: "TIME", Right: true}, terminal.Column{Shrink: min(layoutWidth(screen)/4+2, 40)})
	w.steps(Waterfall(f.Prompt), "")
	w.table.Flush()
}

func (w *waterfall) steps(steps []*Step, indent string) {
	shown := w.shown(steps)
	for len(steps) > 0 {
		run := slices.IndexFunc(steps, func(s *Step) bool { return shown == nil || shown[s] })
		if run < 0 {
			run = len(steps)
		}
		if run > 1 {
			w.row(folded(steps[:run]), indent)
			steps = steps[run:]
			continue
		}
		w.row(steps[0], indent)
		w.steps(steps[0].Steps, indent+"  ")
		steps = steps[1:]
	}
}

// shown picks the longest steps and the marked one, or is nil for all.
func (w *waterfall) shown(steps []*Step) map[*Step]bool {
	if !w.isFolded || len(steps) <= mostSteps {
		return nil
	}
	shown := map[*Step]bool{}
	longest := slices.SortedStableFunc(slices.Values(steps), func(a, b *Step) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	for rank, step := range longest {
		shown[step] = rank < mostSteps/2 || w.isMarked(step) || slices.ContainsFunc(step.Steps, w.isMarked)
	}
	return shown
}

func (w *waterfall) isMarked(s *Step) bool { return s.Kind == RequestStep && s.ID == w.marked }

func folded(steps []*Step) *Step {
	fold := &Step{Label: "… " + terminal.Counted(len(steps), "shorter step")}
	for _, step := range steps {
		fold.Start, fold.End = fact.Earlier(fold.Start, step.Start), max(fold.End, step.End)
		fold.Segments = append(fold.Segments, step.Segments...)
	}
	fold.Length = fold.End.Since(fold.Start)
	return fold
}

func (w *waterfall) row(s *Step, indent string) {
	style, id := terminal.Plain, ""
	switch {
	case w.isMarked(s):
		style, indent = terminal.Bold, indent+"▶ "
	case s.Kind == SubagentStep:
		style = terminal.Bold
	case s.Kind != RequestStep && s.Kind != ToolStep:
		style = terminal.Dim
	}
	if s.Kind == RequestStep {
		id = rows.ShortID(s.ID.String())
	}
	w.table.Row(style.Of(indent+s.Label), terminal.Dim.Of(id), w.bar(s), rows.Duration(s.Length), s.Note)
}

func (w *waterfall) bar(s *Step) terminal.Text {
	if s.Start == s.End && s.End != 0 {
		// A step of which only a moment is known gets a tick.
		cell := int64(w.width) * int64(s.End-w.from) / int64(w.to-w.from+1)
		return terminal.Dim.Of("|").PadLeft(int(min(cell, int64(w.width)-1)) + 1)
	}
	bar := rows.Bar(s.Segments, w.from, w.to, w.width)
	for i := range bar {
		if s.Kind == BackoffStep {
			bar[i].Text = strings.ReplaceAll(bar[i].Text, rows.Looks[timing.Retrying].Glyph, "~")
		}
	}
	return bar
}
