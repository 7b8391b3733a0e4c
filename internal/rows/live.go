package rows

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"llmtail/correlate"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Live prints a line for each request and each retry as it comes.
type Live struct {
	screen *terminal.Screen
	// day is the one that the last line was in.
	day string
}

// NewLive prints nothing until there is something to show.
func NewLive(screen *terminal.Screen) *Live { return &Live{screen: screen} }

// Print shows a result's requests and retries in the order of their times.
func (l *Live) Print(result *correlate.Result) error {
	retries := slices.Clone(result.Retries)
	slices.SortStableFunc(retries, func(a, b correlate.Retry) int { return cmp.Compare(a.At, b.At) })
	for i := range result.Requests {
		for len(retries) > 0 && retries[0].At <= result.Requests[i].End() {
			l.retry(&retries[0])
			retries = retries[1:]
		}
		if err := l.request(&result.Requests[i]); err != nil {
			return err
		}
	}
	for i := range retries {
		l.retry(&retries[i])
	}
	return l.screen.Err()
}

func (l *Live) request(request *correlate.Request) error {
	r := &timing.Request{Request: request, Timing: timing.Of(request)}
	width := l.barWidth()
	bar := Bar(r.AppendSegments(nil), r.Began(), r.End(), barLength(int64(r.End()-r.Began()), width))
	l.screen.Line(l.lead(r.End(), ShortID(r.ID.String()), &r.Place, r.Model),
		bar.Pad(width), Duration(r.Timing.Duration).PadLeft(7), terminal.Plain.Of("  "), Summary(r))
	return l.screen.Err()
}

func (l *Live) retry(r *correlate.Retry) {
	words := "retry"
	if r.Number.Known {
		words = fmt.Sprintf("retry %d", r.Number.Value)
	}
	words += " after " + Failure(r.Error)
	if r.Delay.Known {
		words += ", backoff " + terminal.Duration(r.Delay.Value)
	}
	l.screen.Line(l.lead(r.At, "", &r.Place, r.Model), terminal.Red.Of(words), terminal.Dim.Of("  "+Message(r.Error)))
}

func (l *Live) isWide() bool { return l.screen.Width == 0 || l.screen.Width >= 120 }

func (l *Live) barWidth() int {
	if l.screen.Width == 0 {
		return 20
	}
	return min(max((l.screen.Width-40)/4, 6), 40)
}

// lead is the start of a line. It first prints the legend and the date if they are due.
func (l *Live) lead(at fact.Time, id string, place *correlate.Place, model string) terminal.Text {
	if l.day == "" {
		printLegend(l.screen, Phases[:5]...)
	}
	local := at.UTC().Local()
	if day := local.Format("Mon 2006-01-02"); day != l.day {
		l.day = day
		l.screen.Line(terminal.Bold.Of(day))
	}
	lead := terminal.Dim.Of(local.Format(time.TimeOnly) + " " + id).Pad(18)
	name := Name(model)
	switch {
	case l.screen.Width == 0:
	case l.isWide():
		name = name.Cut(26)
	default:
		return terminal.Join(lead, name.Cut(16).Pad(17))
	}
	return terminal.Join(lead, terminal.Plain.Of(place.Agent+" ").Pad(12), name.Pad(26), terminal.Plain.Of(" "))
}

// barLength grows with the logarithm of the time, from one cell at 100 ms to the full width at two minutes.
func barLength(ms int64, width int) int {
	share := math.Log(float64(max(ms, 100))/100) / math.Log(1200)
	return min(1+int(share*float64(width-1)), width)
}

// Summary tells what matters most about a request first, so that a narrow screen cuts the least.
func Summary(r *timing.Request) terminal.Text {
	var text terminal.Text
	add := func(style terminal.Style, words string) {
		if text != nil {
			words = ", " + words
		}
		text = append(text, terminal.Span{Style: style, Text: words, IsExtra: text != nil})
	}
	if !r.Success {
		add(terminal.Red, "failed: "+Failure(r.Final().Error))
	}
	if retries := len(r.Attempts) - 1; retries > 0 {
		add(terminal.Red, terminal.Counted(retries, "retry"))
	}
	if r.Stalled() {
		add(terminal.Yellow, "stall "+terminal.Duration(r.Timing.MaxChunkGap.Value))
	}
	if r.Timing.TTFT.Known {
		add(terminal.Plain, "ttft "+terminal.Duration(r.Timing.TTFT.Value))
	} else if r.Timing.FirstOutput.Known {
		add(terminal.Plain, "1st out "+terminal.Duration(r.Timing.FirstOutput.Value))
	}
	if r.Tokens.Output.Known {
		add(terminal.Plain, terminal.Count(r.Tokens.Output.Value)+" tok")
	}
	if rate, isKnown := r.Timing.TokensPerSecond(); isKnown {
		add(terminal.Plain, Rate(rate)+"/s")
	}
	if r.Subagent != "" {
		add(terminal.Dim, "sub-agent "+r.Subagent)
	}
	return text
}

// Rate spells tokens per second, with a decimal only where it matters.
func Rate(rate float64) string {
	if rate < 10 {
		return strings.TrimSuffix(fmt.Sprintf("%.1f", rate), ".0")
	}
	return terminal.Count(int64(math.Round(rate)))
}
