package page

import (
	"cmp"
	"maps"
	"slices"

	"llmtail/internal/terminal"
)

const (
	// mostSeries and mostStatuses bound the page. Beyond them, the rarest names share one entry.
	mostSeries   = 300
	mostStatuses = 40
	// longestText is in columns.
	longestText = 400
)

// shown makes a log's text safe to read: short, and unable to reorder what stands beside it.
func shown(text string) string { return plain(terminal.Plain.Of(text)) }

func plain(text terminal.Text) (words string) {
	for _, span := range text.Cut(longestText) {
		words += terminal.Clean(span.Text)
	}
	return words
}

// vocabulary numbers names from the most frequent. Those from kept on share the number kept.
type vocabulary struct {
	names []string
	ranks map[string]int
	kept  int
}

func newVocabulary(counts map[string]int, most int) *vocabulary {
	v := &vocabulary{ranks: map[string]int{}, kept: min(len(counts), most)}
	v.names = slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for rank, name := range v.names {
		v.ranks[name] = rank
	}
	return v
}

func (v *vocabulary) number(name string) int { return min(v.ranks[name], v.kept) }

func (v *vocabulary) labels() []string {
	labels := []string{}
	for _, name := range v.names[:v.kept] {
		labels = append(labels, cmp.Or(shown(name), "(not named)"))
	}
	if others := len(v.names) - v.kept; others > 0 {
		labels = append(labels, "("+terminal.Counted(others, "other")+")")
	}
	return labels
}

// coordinates is a series by the numbers of its names.
type coordinates [len(series{})]int

// naming is the names that the page knows.
type naming struct {
	dimensions [len(series{})]*vocabulary
	statuses   *vocabulary
	// places has the coordinates of each of the page's series.
	places []coordinates
}

func (p *Page) naming() *naming {
	requests, errors := make([]int, len(p.series.keys)), map[string]int{}
	for i := range p.requests {
		requests[p.requests[i].series]++
		for _, status := range p.requests[i].errors {
			errors[p.statuses.keys[status]]++
		}
	}
	n := &naming{statuses: newVocabulary(errors, mostStatuses), places: make([]coordinates, len(requests))}
	for d := range n.dimensions {
		counts := map[string]int{}
		for i, names := range p.series.keys {
			counts[names[d]] += requests[i]
		}
		n.dimensions[d] = newVocabulary(counts, mostSeries)
	}
	for n.place(p.series.keys) > mostSeries {
		largest := slices.MaxFunc(n.dimensions[:], func(a, b *vocabulary) int { return cmp.Compare(a.kept, b.kept) })
		largest.kept = largest.kept * 9 / 10
	}
	return n
}

// place returns how many series stay apart.
func (n *naming) place(all []series) int {
	var distinct index[coordinates]
	for i, names := range all {
		for d, name := range names {
			n.places[i][d] = n.dimensions[d].number(name)
		}
		distinct.of(n.places[i])
	}
	return len(distinct.keys)
}
