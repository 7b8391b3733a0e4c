package page

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"llmtail/timing"
)

const (
	mostCells = 8000
	day       = 24 * time.Hour
	// monday is where time slots count from, so that weeks begin on one.
	monday = int64(4 * day / time.Millisecond)
)

// slotLengths each divide the next, so that the page can merge short slots into long ones.
var slotLengths = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, day, 7 * day, 28 * day, 364 * day, 3640 * day, 36400 * day,
}

// cell sums up one series in one time slot. Every filter of the page selects whole cells.
type cell struct {
	cellKey
	Requests int `json:"requests"`
	Failures int `json:"failures"`
	// Retried counts among the Sighted requests, whose logs would show a retry.
	Sighted int `json:"sighted"`
	Retried int `json:"retried"`
	// Retries and Finals count failed attempts by status.
	Retries map[int]int  `json:"retries,omitempty"`
	Finals  map[int]int  `json:"finals,omitempty"`
	Prompts int          `json:"prompts"`
	Time    timing.Split `json:"time"`
	// Samples has a histogram for each figure.
	Samples [len(figures)]histogram `json:"samples"`

	values [len(figures)][]int64
}

type cellKey struct {
	Place coordinates `json:"place"`
	Slot  int64       `json:"slot"`
}

// grid cuts the records into cells.
type grid struct {
	*naming
	slotMillis int64
}

func (g grid) key(at moment) cellKey {
	since := at.clock - monday
	if since < 0 {
		since -= g.slotMillis - 1
	}
	return cellKey{g.places[at.series], since / g.slotMillis}
}

// finestGrid has the shortest slots that give few enough cells.
func (p *Page) finestGrid() grid {
	g := grid{naming: p.naming()}
	for _, length := range slotLengths {
		g.slotMillis = length.Milliseconds()
		keys := map[cellKey]bool{}
		for i := 0; i < len(p.requests) && len(keys) <= mostCells; i++ {
			keys[g.key(p.requests[i].moment)] = true
		}
		if len(keys) <= mostCells {
			break
		}
	}
	return g
}

// cells are ordered by time.
func (p *Page) cells(g grid) []*cell {
	cells := map[cellKey]*cell{}
	cellAt := func(at moment) *cell {
		key := g.key(at)
		if cells[key] == nil {
			cells[key] = &cell{cellKey: key, Retries: map[int]int{}, Finals: map[int]int{}}
		}
		return cells[key]
	}
	statusNumber := func(status int) int { return g.statuses.number(p.statuses.keys[status]) }
	for i := range p.requests {
		cellAt(p.requests[i].moment).add(&p.requests[i], statusNumber)
	}
	for i := range p.prompts {
		c := cellAt(p.prompts[i].moment)
		c.Prompts++
		c.Time.Add(&p.prompts[i].split)
	}
	sorted := slices.AppendSeq([]*cell{}, maps.Values(cells))
	slices.SortFunc(sorted, func(a, b *cell) int {
		return cmp.Or(cmp.Compare(a.Slot, b.Slot), slices.Compare(a.Place[:], b.Place[:]))
	})
	return sorted
}

func (c *cell) add(r *requestRecord, statusNumber func(int) int) {
	c.Requests++
	retries := r.errors
	if r.isFailed {
		c.Failures++
		c.Finals[statusNumber(retries[len(retries)-1])]++
		retries = retries[:len(retries)-1]
	}
	for _, status := range retries {
		c.Retries[statusNumber(status)]++
	}
	if r.showsRetries {
		c.Sighted++
		c.Retried += min(len(retries), 1)
	}
	for figure, value := range r.values {
		if value >= 0 {
			c.values[figure] = append(c.values[figure], value)
		}
	}
}
