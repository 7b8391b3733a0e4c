package page_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// patience only ends a test that hangs.
const patience = 3 * time.Minute

// browser starts Chromium once for all tests. chromedp turns its sandbox off only for root, who cannot have one.
var browser = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath(chromium())
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeFirstTab := chromedp.NewContext(allocator)
	stopBrowser = func() { closeFirstTab(); stop() }
	return ctx, chromedp.Do(ctx)
})

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	code := m.Run()
	stopBrowser()
	os.Exit(code)
}

// chromium is empty if the PATH has none.
func chromium() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}

type tab struct {
	*testing.T
	ctx context.Context

	mutex      sync.Mutex
	complaints []string
}

// open shows a page. The test fails if anything reaches the console or is requested.
func open(t *testing.T, path string) *tab {
	t.Helper()
	if chromium() == "" {
		t.Skip("the page's tests need chromium on the PATH")
	}
	parent, err := browser()
	if err != nil {
		t.Fatal(err)
	}
	b, address := &tab{T: t}, (&url.URL{Scheme: "file", Path: path}).String()
	ctx, closeTab := chromedp.NewContext(parent, chromedp.WithListener(func(event any) { b.hear(event, address) }))
	ctx, cancel := context.WithTimeout(ctx, patience)
	b.ctx = ctx
	t.Cleanup(func() {
		for _, complaint := range b.takeComplaints() {
			t.Error(complaint)
		}
		closeTab()
		cancel()
	})
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address), chromedp.WaitReady(chromedp.CSS("body[data-ready]")))
	return b
}

func (b *tab) hear(event any, address string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, fmt.Sprintf("exception: %+v", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		b.complaints = append(b.complaints, fmt.Sprint("console: ", e.Type))
	case *cdplog.EventEntryAdded:
		b.complaints = append(b.complaints, "log: "+e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if e.Request.URL != address {
			b.complaints = append(b.complaints, "request: "+e.Request.URL)
		}
	}
}

func (b *tab) takeComplaints() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	complaints := b.complaints
	b.complaints = nil
	return complaints
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func (b *tab) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector)
}

func (b *tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, `document.querySelector(%q).textContent`, selector)
}

func (b *tab) rows(table string) [][]string {
	b.Helper()
	return evaluate[[][]string](b, `[...document.querySelectorAll(%q)].map(row => [...row.cells].map(e => e.textContent))`, table+" tbody tr")
}

func (b *tab) expect(selector string, want ...string) {
	b.Helper()
	if got := b.texts(selector); !slices.Equal(got, want) {
		b.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

// await waits for a condition that a later event makes true.
func (b *tab) await(condition string) {
	b.Helper()
	evaluate[bool](b, `new Promise(function check(done) { (%s) ? done(true) : setTimeout(check, 10, done) })`, condition)
}

func (b *tab) choose(id, label string) {
	b.Helper()
	evaluate[bool](b, `{ const e = document.getElementById(%q); e.value = [...e.options].find(o => o.text === %q).value;
		e.dispatchEvent(new Event("input")); e.dispatchEvent(new Event("change")) }`, id, label)
}

func (b *tab) click(selector string) {
	b.Helper()
	at := evaluate[[2]float64](b, `{ const e = document.querySelector(%q); e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }`, selector)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *tab) press(keys ...string) {
	b.Helper()
	for _, key := range keys {
		b.do(chromedp.KeyEvent(key))
	}
}

// tabTo presses Tab until an element has the focus.
func (b *tab) tabTo(selector string) {
	b.Helper()
	for range 60 {
		if b.press("\t"); evaluate[bool](b, `document.activeElement.matches(%q)`, selector) {
			return
		}
	}
	b.Fatalf("Tab never reaches %s", selector)
}
