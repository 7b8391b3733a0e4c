package report

import (
	"fmt"
	"math"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

// value is a sample's number in the unit of the request's field.
func (f Figure) value(n int64) float64 {
	if f == Speed {
		return float64(n) / 100
	}
	return float64(n)
}

func (f Figure) spell(value float64) string {
	if f == Speed {
		return rows.Rate(value)
	}
	return terminal.Duration(int64(value))
}

func (f Figure) cell(n fact.Number) terminal.Text {
	if !n.Known {
		return rows.Name("")
	}
	return rows.Name(f.spell(f.value(n.Value)))
}

// spellShare keeps a decimal for the small rates that failures and retries usually have.
func spellShare(share float64) string {
	switch percent := 100 * share; {
	case percent == 0:
		return "0%"
	case percent < 0.05:
		return "<0.1%"
	case percent < 9.95:
		return fmt.Sprintf("%.1f%%", percent)
	default:
		return terminal.Percent(int64(math.Round(share*1e6)), 1e6)
	}
}

func minute(t fact.Time) string { return terminal.Minute(t.UTC()) }

func span(from, to fact.Time) string { return terminal.Period(from.UTC(), to.UTC()) }

// several counts in words up to nine.
func several(n int) string {
	if words := strings.Fields("no one two three four five six seven eight nine"); n < len(words) {
		return words[n]
	}
	return terminal.Count(n)
}

// listed joins as in "a, b and c".
func listed(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}
