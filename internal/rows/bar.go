package rows

import (
	"strings"

	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Look is how a phase is shown. Each has its own glyph, so that a bar needs no colour.
type Look struct {
	Glyph string
	Style terminal.Style
	// Short heads a column, and Label is for a legend.
	Short, Label string
}

// Looks is by phase.
var Looks = [timing.PhaseCount]Look{
	timing.Retrying:     {"×", terminal.Red, "RETRY", "retrying"},
	timing.Waiting:      {"░", terminal.Yellow, "TTFT", "waiting for first token"},
	timing.BeforeOutput: {"▒", terminal.Yellow, "1ST OUT", "waiting or retrying"},
	timing.Generating:   {"█", terminal.Green, "GEN", "generating"},
	timing.Unsplit:      {"▓", terminal.Cyan, "UNSPLIT", "model, not split"},
	timing.Tools:        {"═", terminal.Magenta, "TOOLS", "tools"},
	timing.Untimed:      {"?", terminal.Dim, "UNTIMED", "untimed requests"},
	timing.Rest:         {"·", terminal.Dim, "REST", "the rest"},
	timing.Person:       {"_", terminal.Blue, "PERSON", "waiting for a person"},
}

// Phases lists the phases in the order in which they are shown. Person is last.
var Phases = []timing.Phase{
	timing.Retrying, timing.Waiting, timing.BeforeOutput, timing.Generating, timing.Unsplit,
	timing.Tools, timing.Untimed, timing.Rest, timing.Person,
}

// Cells repeats the glyph.
func (l Look) Cells(n int) terminal.Text { return l.Style.Of(strings.Repeat(l.Glyph, max(n, 0))) }

// Bar draws segments on an axis from one time to another. Each cell shows what covers most of it,
// so something too short for a cell of its own still shows where it is alone.
func Bar(segments []timing.Segment, from, to fact.Time, width int) terminal.Text {
	cells := make([]struct {
		cover float64
		look  *Look
	}, width)
	scale := float64(width) / float64(max(to-from, 1))
	for _, s := range segments {
		left, right := float64(s.Start-from)*scale, float64(s.End-from)*scale
		for i := max(int(left), 0); i < width && float64(i) < right; i++ {
			cover := min(right, float64(i+1)) - max(left, float64(i))
			// The sliver at either end of a longer segment would make neighbours look as if they overlapped.
			isSliver := cover < 0.5 && i != int((left+right)/2)
			if cover > cells[i].cover && !isSliver {
				cells[i].cover, cells[i].look = cover, &Looks[s.Phase]
			}
		}
	}
	var bar terminal.Text
	for start, end := 0, 0; start < width; start = end {
		for end < width && cells[end].look == cells[start].look {
			end++
		}
		look := Look{Glyph: " "}
		if cells[start].look != nil {
			look = *cells[start].look
		}
		bar = append(bar, look.Cells(end-start)...)
	}
	return bar
}

// printLegend prints what the glyphs of some phases mean, on as many lines as it takes.
func printLegend(screen *terminal.Screen, phases ...timing.Phase) {
	var line terminal.Text
	for _, phase := range phases {
		entry := terminal.Join(Looks[phase].Cells(1), terminal.Dim.Of(" "+Looks[phase].Label))
		if line != nil && screen.Width > 0 && line.Width()+entry.Width() > screen.Width {
			screen.Line(line)
			line = nil
		}
		line = terminal.Join(line, entry, terminal.Plain.Of("  "))
	}
	if line != nil {
		screen.Line(line[:len(line)-1])
	}
}
