package correlate

import (
	"iter"
	"sort"

	"llmtail/parsers/fact"
)

// spanIndex finds the drafts that were running at a time.
type spanIndex struct {
	// drafts are ordered by beginning.
	drafts []*draft
	// reach[i] is the latest that any of drafts[:i+1] may run.
	reach []fact.Time
}

func indexSpans(drafts []*draft) spanIndex {
	index := spanIndex{drafts, make([]fact.Time, len(drafts))}
	var reach fact.Time
	for i, d := range drafts {
		reach = max(reach, d.until)
		index.reach[i] = reach
	}
	return index
}

// around yields the drafts that come within the window of from..to.
func (x spanIndex) around(from, to fact.Time, window fact.Millis) iter.Seq[*draft] {
	from, to = from.Add(-window), to.Add(window)
	return func(yield func(*draft) bool) {
		for i := sort.Search(len(x.drafts), func(i int) bool { return x.drafts[i].from > to }) - 1; i >= 0 && x.reach[i] >= from; i-- {
			if x.drafts[i].until >= from && !yield(x.drafts[i]) {
				return
			}
		}
	}
}
