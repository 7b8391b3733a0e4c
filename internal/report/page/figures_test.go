package page_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

type jsonFigure struct{ Count, P50, P95, P99 float64 }

// jsonStats is a group of `report --format json`.
type jsonStats map[string]json.RawMessage

func field[T any](t testing.TB, stats jsonStats, name string) (value T) {
	t.Helper()
	if err := json.Unmarshal(stats[name], &value); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}

func asJSON(t testing.TB, r *report.Report) (total jsonStats, groups []jsonStats) {
	t.Helper()
	var out bytes.Buffer
	var whole jsonStats
	if err := cmp.Or(r.JSON(&out), json.Unmarshal(out.Bytes(), &whole)); err != nil {
		t.Fatal(err)
	}
	return field[jsonStats](t, whole, "total"), field[[]jsonStats](t, whole, "groups")
}

var fields = []string{"duration_ms", "ttft_ms", "first_output_ms", "first_byte_ms", "output_tokens_per_second"}

// spelt is p50, p95, p99 and n as the terminal spells them.
func spelt(t testing.TB, stats jsonStats, name string) (cells []string) {
	figure := field[jsonFigure](t, stats, name)
	for _, value := range []float64{figure.P50, figure.P95, figure.P99} {
		switch {
		case figure.Count == 0:
			cells = append(cells, "–")
		case strings.HasSuffix(name, "_ms"):
			cells = append(cells, terminal.Duration(int64(value)))
		default:
			cells = append(cells, rows.Rate(value))
		}
	}
	return append(cells, terminal.Count(int(figure.Count)))
}

func (b *tab) expectReport(r *report.Report) {
	b.Helper()
	total, groups := asJSON(b, r)
	b.expect("#request-count b", terminal.Count(r.Total.Requests))
	b.expect("#retry-rate small", terminal.Counted(r.Total.Retried.Total, "request"), "n = "+terminal.Count(r.Total.Retried.Count))
	b.expect("#time-basis", terminal.Duration(r.Total.Time.Active())+" in "+terminal.Counted(r.Total.Prompts, "prompt"))
	var retries, failures int
	for _, row := range b.rows("#statuses") {
		retries, failures = retries+int(number(b, row[1])), failures+int(number(b, row[2]))
	}
	if retries != r.Total.Retries || failures != r.Total.Failures {
		b.Errorf("the statuses have %d retries and %d failures, want %d and %d", retries, failures, r.Total.Retries, r.Total.Failures)
	}
	for _, name := range fields {
		if want := spelt(b, total, name); want[3] == "0" {
			continue
		} else if name != "first_byte_ms" {
			b.expect("#"+name+" :is(b, small)", want[0], "p95 "+want[1]+" · p99 "+want[2], "n = "+want[3])
		}
		b.click("label:has([value=" + name + "])")
		got := map[string][]string{}
		for _, row := range b.rows("#groups") {
			got[row[0]] = slices.Concat(row[1:3], row[5:])
		}
		for _, group := range groups {
			key := cmp.Or(field[string](b, group, "key"), "(not named)")
			want := append([]string{terminal.Count(field[int](b, group, "requests")), terminal.Count(field[int](b, group, "failures"))}, spelt(b, group, name)...)
			if !slices.Equal(got[key], want) {
				b.Errorf("%s of %s: got %q, want %q", name, key, got[key], want)
			}
		}
	}
}

// number reads a count, or a duration in milliseconds.
func number(t testing.TB, text string) float64 {
	t.Helper()
	if duration, err := time.ParseDuration(text); err == nil {
		return float64(duration.Milliseconds())
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func selected(input prompts, by string, filter pipeline.Filter) *report.Report {
	return report.Build(input, report.Options{By: by, Filter: filter})
}

func TestFiguresEqualTheReports(t *testing.T) {
	path, r := saved(t, recorded(t))
	b := open(t, path)
	b.expectReport(r)
	b.choose("by", "agent")
	b.expectReport(selected(recorded(t), "agent", pipeline.Filter{}))
	b.choose("by", "model")
	b.choose("agent", "claude-code")
	b.expectReport(selected(recorded(t), "model", pipeline.Filter{Agents: []string{"claude-code"}}))
	b.click("#reset")
	b.expect("#request-count b", terminal.Count(r.Total.Requests))
}

func TestFiltersCoverRequestsThatAreNotListed(t *testing.T) {
	input := month(9000, nil)
	path, _ := saved(t, input)
	b := open(t, path)
	b.expect("#listed", "the slowest 2,000 of 9,000 requests")
	b.choose("agent", "qwen-code")
	b.expectReport(selected(input, "model", pipeline.Filter{Agents: []string{"qwen-code"}}))

	b.tabTo("#timeline")
	b.press(kb.End, kb.Home, kb.ArrowRight, kb.ArrowRight)
	b.do(chromedp.KeyEvent(kb.ArrowRight, chromedp.KeyModifiers(chromedp.ModifierShift)))
	b.press(kb.Enter)
	b.expect("#period :checked", "2026-03-04 to 2026-03-05")
	zoomed := selected(input, "model", pipeline.Filter{
		Agents: []string{"qwen-code"}, Since: fact.TimeOf(firstDay.AddDate(0, 0, 2)), Until: fact.TimeOf(firstDay.AddDate(0, 0, 4)),
	})
	total, _ := asJSON(t, zoomed)
	want := spelt(t, total, "duration_ms")
	b.expect("#duration_ms :is(b, small)", want[0], "p95 "+want[1]+" · p99 "+want[2], "n = "+want[3])
}

func TestTheCallsFiltersApply(t *testing.T) {
	p, r := watched(recorded(t), pipeline.Filter{Models: []string{"qwen*"}})
	path := t.TempDir() + "/report.html"
	if err := p.Save(path, r); err != nil {
		t.Fatal(err)
	}
	b := open(t, path)
	b.expectReport(r)
	if scope := b.text("#scope"); !strings.HasSuffix(scope, "--model qwen*") {
		t.Errorf("the page says that it covers %q", scope)
	}
}

func expectSmall(t *testing.T, path string) {
	t.Helper()
	const most = 2_500_000
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if t.Logf("%d bytes", info.Size()); info.Size() > most {
		t.Errorf("the page is larger than %d bytes", most)
	}
}

func TestALargeInputGivesASmallPageThatMarksWhatIsApproximate(t *testing.T) {
	input := month(200_000, nil)
	path, r := saved(t, input)
	expectSmall(t, path)
	b := open(t, path)
	b.expectReport(r)
	b.expect("#listed", "the slowest 2,000 of 200,000 requests")
	b.expect("#requests tbody tr:first-child td:nth-child(3)", terminal.Duration(r.Total.Figures[report.Duration].Percentile(100).Value))

	b.choose("agent", "qwen-code")
	b.choose("model", "qwen3-coder-plus")
	want := &r.Groups[slices.IndexFunc(r.Groups, func(s *report.Stats) bool { return s.Key == "qwen3-coder-plus" })].Figures[report.TTFT]
	b.expect("#ttft_ms small:last-child", "n = "+terminal.Count(want.Len()))
	median, isMarked := strings.CutPrefix(b.text("#ttft_ms b"), "≈")
	stated := number(t, regexp.MustCompile(`within (\S+)%`).FindStringSubmatch(b.text("#precision"))[1]) / 100
	const lastDigit = 5
	if exact := float64(want.Percentile(50).Value); !isMarked || math.Abs(number(t, median)-exact) > stated*exact+lastDigit {
		t.Errorf("the median shows as %s, want %v ms marked as approximate and within %v", b.text("#ttft_ms b"), exact, stated)
	}
}

func TestRareNamesShareARowAndStillCount(t *testing.T) {
	path, r := saved(t, month(12_000, func(result *correlate.Result) {
		for i := range result.Requests {
			request := &result.Requests[i]
			request.Model, request.Project = request.Session, request.ID.String()
			request.Final().Error, request.Success = fact.Error{Type: fmt.Sprint("error", request.ID)}, false
		}
	}))
	expectSmall(t, path)
	b := open(t, path)
	b.expect("#request-count :is(b, small)", "12,000", "12,000 failed (100%)")
	groups, sum := b.rows("#groups"), 0.0
	for _, row := range groups {
		sum += number(t, row[1])
	}
	if others := fmt.Sprintf("(%s others)", terminal.Count(len(r.Groups)-len(groups)+1)); sum != 12_000 || groups[0][0] != others {
		t.Errorf("%d rows hold %v requests and begin with %q, want 12,000 and %q", len(groups), sum, groups[0][0], others)
	}
}

func TestNoRequests(t *testing.T) {
	path, _ := saved(t, month(0, nil))
	if notice := open(t, path).text("#notice:not([hidden])"); !strings.HasPrefix(notice, "No requests.") {
		t.Errorf("the page says %q", notice)
	}
}

func TestUnknownIsNeverZero(t *testing.T) {
	path, _ := saved(t, month(1, func(result *correlate.Result) {
		r := &result.Requests[0]
		*r = correlate.Request{Place: r.Place, Success: true, Flags: fact.Blind, Attempts: []correlate.Attempt{{End: r.End()}}}
	}))
	b := open(t, path)
	b.expect("#tiles b", "1", "–", "–", "–", "–", "–")
	b.click("#requests tbody tr")
	b.expect("#story .facts dd", "–", "–", "–", "–", "–", "–", "–", "–", "–", "ok")
}

func BenchmarkHTML(b *testing.B) {
	for _, requests := range []int{2000, 20_000, 200_000, 2_000_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			p, r := watched(month(requests, nil), pipeline.Filter{})
			for b.Loop() {
				html, err := p.HTML(r)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(html))/1e6, "MB/page")
			}
		})
	}
}
