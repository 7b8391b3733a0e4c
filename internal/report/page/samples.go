package page

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"llmtail/internal/report"
	"llmtail/parsers/fact"
)

const (
	// mostExact is how many requests a page can hold without rounding their values.
	mostExact = 20_000
	// mostBins bounds the histograms of all cells together.
	mostBins = 600_000
)

// histogram is pairs of numbers: how many levels lie between a bin and the one before, and the bin's count.
type histogram []int

// scale is the values that bins stand for.
type scale struct {
	Levels []int64 `json:"levels"`
	// Error is the largest relative error of a level, and 0 if none was rounded.
	Error float64 `json:"error"`
}

// rounded keeps a value's leading binary digits, and so is off by at most 2^-digits of it.
func rounded(value int64, digits int) int64 {
	dropped := bits.Len64(uint64(value)) - digits
	if dropped <= 0 {
		return value
	}
	return value>>dropped<<dropped | 1<<(dropped-1)
}

// fillSamples gives the cells their histograms, as precise as the page has room for.
func fillSamples(cells []*cell, requests int) scale {
	const allDigits, fine, coarse = 63, 7, 3
	for _, c := range cells {
		for _, values := range c.values {
			slices.Sort(values)
		}
	}
	if requests <= mostExact {
		levels, _ := binValues(cells, allDigits)
		return scale{Levels: levels}
	}
	for digits := fine; ; digits-- {
		if levels, bins := binValues(cells, digits); bins <= mostBins || digits == coarse {
			return scale{levels, math.Ldexp(1, -digits)}
		}
	}
}

func binValues(cells []*cell, digits int) (levels []int64, bins int) {
	ranks := map[int64]int{}
	for _, c := range cells {
		for _, values := range c.values {
			for _, value := range values {
				ranks[rounded(value, digits)] = 0
			}
		}
	}
	levels = slices.AppendSeq([]int64{}, maps.Keys(ranks))
	slices.Sort(levels)
	for rank, level := range levels {
		ranks[level] = rank
	}
	for _, c := range cells {
		for figure, values := range c.values {
			h, previous := histogram{}, 0
			for _, value := range values {
				if rank := ranks[rounded(value, digits)]; len(h) == 0 || rank != previous {
					h, previous = append(h, rank-previous, 0), rank
				}
				h[len(h)-1]++
			}
			c.Samples[figure], bins = h, bins+len(h)/2
		}
	}
	return levels, bins
}

// percentiles is p50, p95 and p99 of each figure. They mean nothing for a figure that no request has.
type percentiles [len(figures)][3]int64

// exactPercentiles covers all requests, as "all", and those of each one name, as "dimension:number".
// So the views that people quote agree with the terminal's even where histograms are rounded.
func exactPercentiles(cells []*cell) map[string]*percentiles {
	groups := map[string][]*cell{"all": cells}
	for _, c := range cells {
		for dimension, number := range c.Place {
			key := fmt.Sprintf("%d:%d", dimension, number)
			groups[key] = append(groups[key], c)
		}
	}
	exact := map[string]*percentiles{}
	for key, group := range groups {
		exact[key] = &percentiles{}
		for figure := range figures {
			var sample report.Sample
			for _, c := range group {
				for _, value := range c.values[figure] {
					sample.Add(fact.Some(value))
				}
			}
			exact[key][figure] = [3]int64{sample.Percentile(50).Value, sample.Percentile(95).Value, sample.Percentile(99).Value}
		}
	}
	return exact
}
