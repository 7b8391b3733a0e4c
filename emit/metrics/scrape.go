package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"google.golang.org/protobuf/types/known/timestamppb"

	"llmtail/emit/otlp"
)

// Gather makes Totals a prometheus.Gatherer, with the names that Prometheus gives the same metrics over OTLP.
// The exponential histograms have both native and classic buckets, so that a plain text scrape can use them too.
func (t *Totals) Gather() ([]*dto.MetricFamily, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	families := map[string]*dto.MetricFamily{}
	for _, s := range t.all {
		metric, kind := &dto.Metric{Label: labels(s.attributes(t.mode))}, dto.MetricType_HISTOGRAM
		if instruments[s.instrument].kind == otlp.Counter {
			metric.Counter = &dto.Counter{Value: new(float64(s.total.Sum)), CreatedTimestamp: timestamppb.New(s.created.UTC())}
			kind = dto.MetricType_COUNTER
		} else {
			metric.Histogram = t.scrapedHistogram(s)
		}
		name := scrapedName(s)
		if families[name] == nil {
			families[name] = &dto.MetricFamily{Name: &name, Help: new(instruments[s.instrument].description), Type: &kind}
		}
		families[name].Metric = append(families[name].Metric, metric)
	}
	return slices.SortedFunc(maps.Values(families), func(a, b *dto.MetricFamily) int { return cmp.Compare(a.GetName(), b.GetName()) }), nil
}

func scrapedName(s *series) string {
	suffix := "_total"
	switch instruments[s.instrument].unit {
	case "ms":
		suffix = "_milliseconds"
	case "s":
		suffix = "_seconds"
	}
	return underscored(s.instrument.name(s.subject.Agent)) + suffix
}

func underscored(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, name)
}

func labels(attributes []otlp.Attribute) []*dto.LabelPair {
	var pairs []*dto.LabelPair
	for _, attribute := range attributes {
		if attribute.Value != "" {
			pairs = append(pairs, &dto.LabelPair{Name: new(underscored(attribute.Key)), Value: new(attribute.Value)})
		}
	}
	slices.SortFunc(pairs, func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return pairs
}

func (t *Totals) scrapedHistogram(s *series) *dto.Histogram {
	h := &dto.Histogram{
		SampleCount:      new(s.total.Count),
		SampleSum:        new(s.instrument.inUnit(s.total.Sum)),
		CreatedTimestamp: timestamppb.New(s.created.UTC()),
	}
	var soFar uint64
	for i, bound := range bounds {
		soFar += s.total.explicit(i)
		h.Bucket = append(h.Bucket, &dto.Bucket{CumulativeCount: new(soFar), UpperBound: new(s.instrument.inUnit(bound))})
	}
	if instruments[s.instrument].kind == otlp.ExponentialHistogram && !t.ExplicitBuckets {
		addNativeBuckets(h, &s.total)
	}
	if e := &s.exemplar; e.span != 0 {
		h.Exemplars = []*dto.Exemplar{{
			Label:     labels([]otlp.Attribute{{Key: "trace_id", Value: e.trace.String()}, {Key: "span_id", Value: e.span.String()}}),
			Value:     new(s.instrument.inUnit(e.milliseconds)),
			Timestamp: timestamppb.New(e.at.UTC()),
		}}
		if bucket, _ := slices.BinarySearch(bounds[:], e.milliseconds); bucket < len(bounds) {
			h.Bucket[bucket].Exemplar = h.Exemplars[0]
		}
	}
	return h
}

func addNativeBuckets(h *dto.Histogram, v *value) {
	h.Schema, h.ZeroThreshold, h.ZeroCount = new(int32(scale)), new(0.0), new(v.explicit(0))
	// Prometheus numbers a bucket by its upper end, and OpenTelemetry by its lower.
	h.PositiveSpan = []*dto.BucketSpan{{Offset: new(int32(v.Offset + 1)), Length: new(uint32(len(v.Exponential)))}}
	var previous int64
	for _, count := range v.Exponential {
		h.PositiveDelta = append(h.PositiveDelta, int64(count)-previous)
		previous = int64(count)
	}
}
