package report

import (
	"math"
	"slices"

	"llmtail/parsers/fact"
)

// Sample keeps every value of one figure, in four bytes each, so that its percentiles are exact.
type Sample struct {
	small []uint32
	// large holds the few values that do not fit.
	large    []int64
	isSorted bool
}

// Add keeps a value if it is known. Values are never negative.
func (s *Sample) Add(n fact.Number) {
	switch {
	case !n.Known:
		return
	case n.Value <= math.MaxUint32:
		s.small = append(s.small, uint32(max(n.Value, 0)))
	default:
		s.large = append(s.large, n.Value)
	}
	s.isSorted = false
}

func (s *Sample) merge(other *Sample) {
	s.small, s.large, s.isSorted = append(s.small, other.small...), append(s.large, other.large...), false
}

// Len is how many requests had the figure.
func (s *Sample) Len() int { return len(s.small) + len(s.large) }

// at is the value of a rank, from 0.
func (s *Sample) at(rank int) int64 {
	if !s.isSorted {
		slices.Sort(s.small)
		slices.Sort(s.large)
		s.isSorted = true
	}
	if rank < len(s.small) {
		return int64(s.small[rank])
	}
	return s.large[rank-len(s.small)]
}

// Percentile is by nearest rank: the least value that this percentage of the values do not exceed.
func (s *Sample) Percentile(percent int) fact.Number {
	if s.Len() == 0 {
		return fact.Number{}
	}
	return fact.Some(s.at(max((percent*s.Len()+99)/100, 1) - 1))
}

// shift is the z score of the Mann-Whitney test. It is positive if the values tend to be larger than before.
func (s *Sample) shift(before *Sample) float64 {
	var wins float64
	less, notMore := 0, 0
	for rank := range s.Len() {
		value := s.at(rank)
		for less < before.Len() && before.at(less) < value {
			less++
		}
		for notMore < before.Len() && before.at(notMore) <= value {
			notMore++
		}
		wins += float64(less+notMore) / 2
	}
	n, m := float64(s.Len()), float64(before.Len())
	return (wins - n*m/2) / math.Sqrt(n*m*(n+m+1)/12)
}
