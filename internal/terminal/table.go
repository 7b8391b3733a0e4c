package terminal

import (
	"slices"
	"strings"
)

// Column describes one column of a Table.
type Column struct {
	Title string
	// Over is a heading that neighbouring columns share.
	Over string
	// Right aligns the column as numbers are.
	Right bool
	// Shrink is how far a narrow screen may cut the cells. Zero is not at all.
	Shrink int
	// Drop orders the columns that a narrow screen loses, highest first. Zero always stays.
	Drop int
	// Optional columns are left out if every cell is empty.
	Optional bool
}

const (
	columnGap = 2
	// sampleRows is how many rows size the columns. The rest stream.
	sampleRows = 2000
	flushBytes = 32 << 10
)

// Table prints rows in aligned columns that fit the screen.
type Table struct {
	screen  *Screen
	columns []Column
	sample  [][]Text
	// widths has 0 for a column that is left out.
	widths  []int
	line    Text
	pending []byte
}

// Table starts a table. Nothing is printed for one without rows.
func (s *Screen) Table(columns ...Column) *Table { return &Table{screen: s, columns: columns} }

// Row adds a cell for each column.
func (t *Table) Row(cells ...Text) {
	if t.widths != nil {
		t.print(cells)
	} else if t.sample = append(t.sample, cells); len(t.sample) == sampleRows {
		// A later row may need the columns that are empty so far.
		for i := range t.columns {
			t.columns[i].Optional = false
		}
		t.Flush()
	}
}

// Flush prints the rows so far.
func (t *Table) Flush() {
	if len(t.sample) > 0 {
		t.measure()
		t.fit()
		t.printShared()
		if slices.ContainsFunc(t.columns, func(c Column) bool { return c.Title != "" }) {
			titles := make([]Text, len(t.columns))
			for i, column := range t.columns {
				titles[i] = Dim.Of(column.Title)
			}
			t.print(titles)
		}
		for _, cells := range t.sample {
			t.print(cells)
		}
		t.sample = nil
	}
	t.write()
}

func (t *Table) measure() {
	t.widths = make([]int, len(t.columns))
	for i, column := range t.columns {
		for _, cells := range t.sample {
			t.widths[i] = max(t.widths[i], cells[i].Width())
		}
		if t.widths[i] > 0 || !column.Optional {
			t.widths[i] = max(t.widths[i], columns(column.Title))
		}
	}
	for i := 0; i < len(t.columns); {
		over, width := t.columns[i].Over, -columnGap
		for ; i < len(t.columns) && t.columns[i].Over == over; i++ {
			width += t.widths[i] + columnGap
		}
		if over != "" {
			t.widths[i-1] += max(columns(over)-width, 0)
		}
	}
}

// fit drops columns until the rest can fit, and then cuts the widest of those that may shrink.
func (t *Table) fit() {
	if t.screen.Width == 0 {
		return
	}
	slack := func(i int) int {
		if t.columns[i].Shrink == 0 {
			return 0
		}
		return max(t.widths[i]-t.columns[i].Shrink, 0)
	}
	for {
		excess, allSlack, slackest, dropped := -columnGap-t.screen.Width, 0, 0, -1
		for i, width := range t.widths {
			if width == 0 {
				continue
			}
			excess, allSlack = excess+width+columnGap, allSlack+slack(i)
			if slack(i) > slack(slackest) {
				slackest = i
			}
			if drop := t.columns[i].Drop; drop > 0 && (dropped < 0 || drop >= t.columns[dropped].Drop) {
				dropped = i
			}
		}
		switch {
		case excess > allSlack && dropped >= 0:
			t.widths[dropped] = 0
		case excess > 0 && allSlack > 0:
			t.widths[slackest] -= min(max(excess/2, 1), max(slack(slackest)/2, 1))
		default:
			return
		}
	}
}

// printShared rules off each run of columns under its shared heading.
func (t *Table) printShared() {
	var line Text
	for i := 0; i < len(t.columns); {
		over, width := t.columns[i].Over, 0
		for ; i < len(t.columns) && t.columns[i].Over == over; i++ {
			if t.widths[i] > 0 {
				width += t.widths[i] + columnGap
			}
		}
		if over != "" && width > 0 {
			if rule := width - columnGap - columns(over) - 1; rule > 0 {
				over += " " + strings.Repeat("─", rule)
			}
			line = append(line, Dim.Of(over).Cut(width-columnGap).Pad(width)...)
		} else {
			line = append(line, spaces(width)...)
		}
	}
	if slices.ContainsFunc(line, func(s Span) bool { return s.Style == Dim }) {
		t.add(line[:len(line)-1])
	}
}

func (t *Table) print(cells []Text) {
	t.line = t.line[:0]
	for i, cell := range cells {
		width := t.widths[i]
		if width == 0 {
			continue
		}
		if t.columns[i].Shrink > 0 && t.screen.Width > 0 {
			cell = cell.Cut(width)
		}
		room := max(width-cell.Width(), 0)
		if t.columns[i].Right {
			t.line, room = append(t.line, spaces(room)...), 0
		}
		t.line = append(append(t.line, cell...), spaces(room+columnGap)...)
	}
	t.add(t.line[:len(t.line)-1])
}

func (t *Table) add(line Text) {
	if t.screen.Width > 0 {
		line = line.Cut(t.screen.Width)
	}
	if t.pending = t.screen.appendLine(t.pending, line); len(t.pending) > flushBytes {
		t.write()
	}
}

func (t *Table) write() {
	if len(t.pending) > 0 {
		_, _ = t.screen.Write(t.pending) // The screen keeps the error.
	}
	t.pending = t.pending[:0]
}
