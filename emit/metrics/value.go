package metrics

import (
	"math"
	"slices"

	"llmtail/emit/otlp"
)

// scale gives exponential buckets that are each 9% wider than the last.
const scale = 3

// bounds are the upper ends of the explicit buckets, in milliseconds. The first keeps the usual setup of 0 apart.
var bounds = [...]int64{
	0, 10, 25, 50, 100, 250, 500, 750, 1000, 1500, 2000, 3000, 5000, 7500,
	10_000, 15_000, 20_000, 30_000, 45_000, 60_000, 90_000, 120_000, 180_000, 300_000, 600_000,
}

// value is a counter's sum, or a histogram of milliseconds. An exponential histogram also keeps
// explicit buckets, for a plain scrape and so that the option can change between runs.
type value struct {
	Count uint64
	Sum   int64
	// Explicit has a count for each bound and one beyond, or is empty.
	Explicit []uint64 `json:",omitzero"`
	// Exponential counts seconds, from the bucket with the index Offset. Zeros are Explicit[0].
	Exponential []uint64 `json:",omitzero"`
	Offset      int      `json:",omitzero"`
}

func (v *value) add(kind otlp.MetricKind, n int64) {
	v.Count++
	v.Sum += min(n, math.MaxInt64-v.Sum)
	if kind == otlp.Counter {
		return
	}
	if len(v.Explicit) == 0 {
		v.Explicit = make([]uint64, len(bounds)+1)
	}
	bucket, _ := slices.BinarySearch(bounds[:], n)
	v.Explicit[bucket]++
	if kind == otlp.ExponentialHistogram && n > 0 {
		// A bucket includes its upper end. Log2 is exact at the powers of two, the only ends that a whole millisecond can hit.
		v.addExponential(int(math.Ceil(math.Log2(float64(n)/1000)*(1<<scale))) - 1)
	}
}

func (v *value) addExponential(index int) {
	if len(v.Exponential) == 0 {
		v.Offset = index
	}
	if missing := v.Offset - index; missing > 0 {
		v.Exponential, v.Offset = append(make([]uint64, missing, missing+len(v.Exponential)), v.Exponential...), index
	}
	if missing := index - v.Offset + 1 - len(v.Exponential); missing > 0 {
		v.Exponential = append(v.Exponential, make([]uint64, missing)...)
	}
	v.Exponential[index-v.Offset]++
}

// explicit is the count of one explicit bucket.
func (v *value) explicit(bucket int) uint64 {
	if len(v.Explicit) == 0 {
		return 0
	}
	return v.Explicit[bucket]
}

func (v *value) clone() value {
	return value{v.Count, v.Sum, slices.Clone(v.Explicit), slices.Clone(v.Exponential), v.Offset}
}

// since is what has been added to an earlier state of v.
func (v *value) since(earlier *value) value {
	delta := v.clone()
	delta.Count -= earlier.Count
	delta.Sum -= earlier.Sum
	for i, count := range earlier.Explicit {
		delta.Explicit[i] -= count
	}
	for i, count := range earlier.Exponential {
		delta.Exponential[earlier.Offset-v.Offset+i] -= count
	}
	return delta
}

// covers reports whether v can have grown from earlier, as since requires.
func (v *value) covers(earlier *value) bool {
	return len(earlier.Explicit) <= len(v.Explicit) && (len(earlier.Exponential) == 0 ||
		v.Offset <= earlier.Offset && earlier.Offset+len(earlier.Exponential) <= v.Offset+len(v.Exponential))
}
