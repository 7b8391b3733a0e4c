package backfill

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

const (
	redrawEvery = 100 * time.Millisecond
	barCells    = 24
)

// Progress keeps one line of a terminal up to date, and does nothing on any other screen. It is safe for concurrent use.
type Progress struct {
	screen *terminal.Screen
	now    func() time.Time

	mu           sync.Mutex
	began, drawn time.Time
	isShown      bool
}

// NewProgress begins the first stage. Work that ends at once is never shown.
func NewProgress(screen *terminal.Screen, now func() time.Time) *Progress {
	return &Progress{screen: screen, now: now, began: now(), drawn: now()}
}

// Reading shows how many bytes have been read. total is 0 if unknown.
func (p *Progress) Reading(done, total int64) {
	p.show("Reading", done, total, func(n int64) string { return humanize.Bytes(uint64(n)) })
}

// Sending passes the sessions on, and shows how many of their requests have been taken.
func (p *Progress) Sending(sessions pipeline.Results) pipeline.Results {
	if !p.screen.IsTerminal {
		return sessions
	}
	return func(yield func(*correlate.Result, fact.Time) bool) {
		var done, total int64
		for result := range sessions {
			total += int64(len(result.Requests))
		}
		p.Aside(func() { p.began = p.now() })
		for result, horizon := range sessions {
			if !yield(result, horizon) {
				return
			}
			done += int64(len(result.Requests))
			p.show("Sending", done, total, func(n int64) string { return terminal.Counted(n, "request") })
		}
	}
}

// Clear takes the line away until there is more progress.
func (p *Progress) Clear() { p.Aside(func() {}) }

// Aside takes the line away and lets write use the screen.
func (p *Progress) Aside(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isShown {
		fmt.Fprint(p.screen, "\r\x1b[K")
		p.isShown = false
	}
	write()
}

func (p *Progress) show(stage string, done, total int64, spell func(int64) string) {
	if !p.screen.IsTerminal {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if now.Sub(p.drawn) < redrawEvery || done <= 0 || !now.After(p.began) {
		return
	}
	perSecond := float64(done) / now.Sub(p.began).Seconds()
	line := fmt.Sprintf("%s %s, %s/s", stage, spell(done), spell(int64(perSecond)))
	if total >= done {
		filled := int(barCells * done / total)
		line = fmt.Sprintf("%s [%s%s] %s, %s/s, %s left", stage, strings.Repeat("#", filled), strings.Repeat("-", barCells-filled),
			terminal.Percent(done, total), spell(int64(perSecond)), terminal.Duration(int64(1000*float64(total-done)/perSecond)))
	}
	if width := p.screen.Width; width > 0 {
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(p.screen, "\r"+line+"\x1b[K")
	p.drawn, p.isShown = now, true
}
