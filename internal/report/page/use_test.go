package page_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/report"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

func TestSortingPutsUnknownValuesLast(t *testing.T) {
	path, r := saved(t, recorded(t))
	b := open(t, path)
	for _, direction := range []string{"descending", "ascending"} {
		b.click("#requests th:nth-child(5) button")
		b.expect("#requests [aria-sort="+direction+"]", "First token")
		for !evaluate[bool](b, `document.getElementById("more").hidden`) {
			b.click("#more")
		}
		cells, known := b.texts("#requests td:nth-child(5)"), r.Total.Figures[report.TTFT].Len()
		if len(cells) != r.Total.Requests || slices.Index(cells, "–") != known {
			t.Fatalf("%s: %d rows, unknown from %d, want %d and %d", direction, len(cells), slices.Index(cells, "–"), r.Total.Requests, known)
		}
		if direction == "descending" {
			slices.Reverse(cells[:known])
		}
		if !slices.IsSortedFunc(cells[:known], func(x, y string) int { return cmp.Compare(number(t, x), number(t, y)) }) {
			t.Errorf("not %s: %q", direction, cells)
		}
	}
	b.choose("outcome", "Failed")
	if listed := b.text("#listed"); !strings.HasPrefix(listed, terminal.Count(r.Total.Failures)+" found") {
		t.Errorf("the list has %q, want %d failures", listed, r.Total.Failures)
	}
}

func TestTheKeyboardFindsARequestAndOpensItsWaterfall(t *testing.T) {
	var retried timing.Request
	var whole *timing.Prompt
	for p := range month(300, nil) {
		if i := slices.IndexFunc(p.Requests, func(r timing.Request) bool { return len(r.Attempts) == 2 && r.Success }); i > 0 {
			whole = p.Clone()
			retried = whole.Requests[i]
		}
	}
	path, r := saved(t, month(300, nil))
	b := open(t, path)
	b.tabTo("#requests tbody button")
	b.press(kb.ArrowDown, kb.Enter, kb.ArrowRight, kb.Escape)
	b.await(`document.activeElement.closest("tr")?.sectionRowIndex === 2`)

	// chromedp types the slash even though the page has taken the key.
	b.press("/", kb.Backspace, retried.ID.String()[:8])
	b.expect("#listed", "1 found among all 300 requests")
	b.tabTo("#requests tbody button")
	b.press(kb.Enter)
	b.expect("dialog[open] h2 small", retried.ID.String())
	b.expect("#story .headline", report.Explain(retried.Alone(), &r.Norms).Headline)
	b.expect("#story h3:first-of-type + p", report.Explain(whole, &r.Norms).Headline)
	own := "#story > div:first-of-type [role=listitem] > "
	b.expect(own+":first-child", retried.Model, "attempt 1", "backoff", "first token", "generating")
	var lengths []string
	for _, ms := range []fact.Number{
		retried.Timing.Duration, retried.Attempts[0].End.Since(retried.Start()), retried.Timing.RetryTotalDelay, retried.Timing.TTFT, retried.Timing.Sampling,
	} {
		lengths = append(lengths, terminal.Duration(ms.Value))
	}
	b.expect(own+":nth-child(3)", lengths...)
	b.expect("#story [aria-current] > :nth-child(3)", lengths[0])
}

func TestDraggingZoomsIn(t *testing.T) {
	path, _ := saved(t, month(300, nil))
	b := open(t, path)
	const y = 350
	b.do(chromedp.MouseEvent("mousePressed", 400, y, chromedp.ButtonLeft, chromedp.ClickCount(1)), chromedp.MouseEvent("mouseMoved", 800, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", 800, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	if left := number(t, b.text("#request-count b")); left == 0 || left >= 300 || !strings.HasPrefix(b.text("#period :checked"), "2026-03-") {
		t.Errorf("%v requests are left in %q", left, b.text("#period :checked"))
	}
	b.press(kb.Escape)
	b.expect("#request-count b", "300")
}

func TestAStormOfAttemptsIsFolded(t *testing.T) {
	path, _ := saved(t, month(1, func(result *correlate.Result) {
		r := &result.Requests[0]
		r.Attempts = r.Attempts[len(r.Attempts)-1:]
		for range 500 {
			r.Attempts = slices.Insert(r.Attempts, 0, correlate.Attempt{Start: r.Start() - 1000, End: r.Start() - 900, Delay: fact.Some(900)})
		}
	}))
	b := open(t, path)
	b.click("#requests tbody tr")
	b.expect("#story .folded > span", "… 970 more steps", "8m05s", "")
	if labels := b.texts("#story [role=listitem] > :first-child"); len(labels) != 34 || labels[30] != "attempt 500" {
		t.Errorf("the steps are %q", labels)
	}
}

func TestMarkupInLogsStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.title=1"><!--{{data}}&amp;`
	const hostile, shown = markup + "\u202e\x1b[2J", markup + `\u202e\x1b[2J`
	input := month(8, func(result *correlate.Result) {
		for i := range result.Requests {
			r := &result.Requests[i]
			r.Agent, r.Model, r.Project, r.Session, r.Subagent = hostile, hostile, hostile, hostile, hostile
			r.Attempts = slices.Insert(r.Attempts, 0, correlate.Attempt{Start: r.Start() - 9, End: r.Start(), Error: fact.Error{Type: hostile, Message: hostile}})
		}
		for i := range result.Tools {
			result.Tools[i].Name = hostile
		}
	})
	p, r := watched(input, pipeline.Filter{Models: []string{"*", hostile}})
	path := t.TempDir() + "/report.html"
	if err := p.Save(path, r); err != nil {
		t.Fatal(err)
	}
	b := open(t, path)
	b.click("#requests tbody tr")
	for _, selector := range []string{"#scope", "#agent", "#model", "#project", "#groups", "#statuses", "#requests", "#detail-title", "#story .attempt", "#story .tool"} {
		if text := b.text(selector); !strings.Contains(text, shown) {
			t.Errorf("%s shows %q", selector, text)
		}
	}
	b.expect("img, title", "llmtail report")
}

func TestThePolicyForbidsLoadingAnything(t *testing.T) {
	path, _ := saved(t, month(0, nil))
	b := open(t, path)
	directive := evaluate[string](b, `new Promise(done => {
		addEventListener("securitypolicyviolation", event => done(event.effectiveDirective));
		fetch("data:,").then(() => done("allowed"), () => {});
	})`)
	if complaints := b.takeComplaints(); directive != "connect-src" || len(complaints) == 0 {
		t.Errorf("a fetch gave %q, and the console %q", directive, complaints)
	}
	b.do(chromedp.Navigate("about:blank"))
	b.takeComplaints()
}

func TestThemesAndANarrowScreen(t *testing.T) {
	path, _ := saved(t, recorded(t))
	b := open(t, path)
	for theme, want := range map[string]string{"Dark": "rgb(14, 17, 22)", "Light": "rgb(245, 246, 248)"} {
		b.choose("theme", theme)
		if got := evaluate[string](b, `getComputedStyle(document.body).backgroundColor`); got != want {
			t.Errorf("%s has the background %s, want %s", theme, got, want)
		}
	}
	b.do(chromedp.EmulateViewport(375, 700))
	b.await(`innerWidth === 375`)
	b.click("#requests tbody tr")
	overflowing := evaluate[[]string](b, `[...document.querySelectorAll("html, section, dialog[open]")]
		.filter(e => e.scrollWidth > e.clientWidth).map(e => e.tagName + " " + e.textContent.trim().slice(0, 20))`)
	if len(overflowing) > 0 {
		t.Errorf("too wide for the screen: %q", overflowing)
	}
}
