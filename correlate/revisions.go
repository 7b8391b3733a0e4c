package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// identity is the same for every revision and copy of a fact.
func identity(f *fact.Fact) fact.Key {
	key := fact.KeyOf(f.Source, f.Thread).With(int64(f.Kind)).With(int64(f.Key))
	if f.Kind == fact.Tool {
		// Some servers give every tool call the same id.
		return key.With(int64(f.At))
	}
	return key
}

// latestRevisions keeps one revision of each dated fact, in time order.
func latestRevisions(facts []fact.Fact) []*fact.Fact {
	latest := make([]*fact.Fact, 0, len(facts))
	index := make(map[fact.Key]int32, len(facts))
	for i := range facts {
		f := &facts[i]
		if f.Earliest() == 0 {
			continue
		}
		id := identity(f)
		at, isKnown := index[id]
		switch {
		case !isKnown:
			index[id] = int32(len(latest))
			latest = append(latest, f)
		case f.Revision > latest[at].Revision || f.Revision == latest[at].Revision && !isRepeat(f, latest[at]):
			// A file that is rewritten whole starts its revisions anew.
			latest[at] = f
		}
	}
	slices.SortStableFunc(latest, func(a, b *fact.Fact) int { return cmp.Compare(recorded(a), recorded(b)) })
	return latest
}

// isRepeat reports whether a says nothing new, so that it must not prolong a wait.
func isRepeat(a, b *fact.Fact) bool {
	same := *a
	same.Seen, same.Origin = b.Seen, b.Origin
	return same == *b
}
