package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// recorded is when a fact's first record was written.
func recorded(f *fact.Fact) fact.Time {
	if f.At != 0 {
		return f.At
	}
	return f.Earliest()
}

// after is the facts of a time-ordered list that were recorded at or after t.
func after(facts []*fact.Fact, t fact.Time) []*fact.Fact {
	i, _ := slices.BinarySearchFunc(facts, t, func(f *fact.Fact, t fact.Time) int { return cmp.Compare(recorded(f), t) })
	return facts[i:]
}

// apart is the distance between two times, if both are known.
func apart(a, b fact.Time) (distance fact.Millis, isKnown bool) {
	return fact.Millis(max(a-b, b-a)), a != 0 && b != 0
}

func isWithin(a, b fact.Time, window fact.Millis) bool {
	distance, isKnown := apart(a, b)
	return isKnown && distance <= window
}

// differ holds only if both values are known, since an unknown one contradicts nothing.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != b && a != unknown && b != unknown
}
