package metrics

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

// The fields of OTLP's three kinds of point, and of their Buckets and Exemplar.
const (
	pointStart otlp.Field = 2
	pointTime  otlp.Field = 3
	pointCount otlp.Field = 4
	pointSum   otlp.Field = 5

	numberValue      otlp.Field = 6
	numberAttributes otlp.Field = 7

	explicitCounts     otlp.Field = 6
	explicitBounds     otlp.Field = 7
	explicitExemplars  otlp.Field = 8
	explicitAttributes otlp.Field = 9

	exponentialAttributes otlp.Field = 1
	exponentialScale      otlp.Field = 6
	exponentialZeros      otlp.Field = 7
	exponentialPositive   otlp.Field = 8
	exponentialExemplars  otlp.Field = 11
	bucketsOffset         otlp.Field = 1
	bucketsCounts         otlp.Field = 2

	exemplarTime  otlp.Field = 2
	exemplarValue otlp.Field = 3
	exemplarSpan  otlp.Field = 4
	exemplarTrace otlp.Field = 5
)

// pointWriter writes series into batches.
type pointWriter struct {
	*resolved
	*otlp.Builder
	byAgent map[string]*[instrumentCount]*otlp.Metric
}

func newPointWriter(options *resolved, sink func(otlp.Batch)) *pointWriter {
	return &pointWriter{options, otlp.NewBuilder(otlp.Metrics, sink), map[string]*[instrumentCount]*otlp.Metric{}}
}

func (p *pointWriter) kindOf(i instrument) otlp.MetricKind {
	if kind := instruments[i].kind; kind != otlp.ExponentialHistogram || !p.ExplicitBuckets {
		return kind
	}
	return otlp.Histogram
}

func (p *pointWriter) metricOf(s *series) *otlp.Metric {
	agent := s.subject.Agent
	metrics := p.byAgent[agent]
	if metrics == nil {
		metrics = new([instrumentCount]*otlp.Metric)
		resource := p.Host.WriterResource(agent, p.Instance)
		for i := range instrumentCount {
			metrics[i] = resource.Metric(p.kindOf(i), i.name(agent), instruments[i].unit, instruments[i].description, p.isDelta)
		}
		p.byAgent[agent] = metrics
	}
	return metrics[s.instrument]
}

// zero writes the point that begins a series.
func (p *pointWriter) zero(s *series, at fact.Time) {
	w := p.Begin()
	p.encode(w, s, &value{})
	w.Time(pointStart, at)
	w.Time(pointTime, at)
	p.AddPoint(p.metricOf(s))
}

// cumulative writes the total. Most points only repeat the one before, so its encoding is kept.
func (p *pointWriter) cumulative(s *series, at fact.Time) {
	if len(s.encoded) == 0 {
		cache := otlp.Writer{Data: s.encoded}
		p.encode(&cache, s, &s.total)
		s.encoded = cache.Data
	}
	w := p.Begin()
	w.Raw(s.encoded)
	p.finish(w, s, s.start, at)
}

// delta writes what the total has gained over what was sent.
func (p *pointWriter) delta(s *series, from, at fact.Time) {
	w, gain := p.Begin(), s.total.since(&s.sent)
	p.encode(w, s, &gain)
	p.finish(w, s, from, at)
}

func (p *pointWriter) finish(w *otlp.Writer, s *series, start, at fact.Time) {
	w.Time(pointStart, min(start, at))
	w.Time(pointTime, at)
	if e := &s.exemplar; e.isNew {
		field, span := exponentialExemplars, e.span.Bytes()
		if p.ExplicitBuckets {
			field = explicitExemplars
		}
		mark := w.Begin(field)
		w.Time(exemplarTime, e.at)
		w.Double(exemplarValue, s.instrument.inUnit(e.milliseconds))
		w.Bytes(exemplarSpan, span[:])
		w.Bytes(exemplarTrace, e.trace[:])
		w.End(mark)
		e.isNew = false
	}
	p.AddPoint(p.metricOf(s))
}

func (p *pointWriter) encode(w *otlp.Writer, s *series, v *value) {
	kind, attributes := p.kindOf(s.instrument), s.attributes(p.mode)
	if kind == otlp.Counter {
		w.Attributes(numberAttributes).Texts(attributes)
		w.Fixed(numberValue, uint64(v.Sum))
		return
	}
	w.Fixed(pointCount, v.Count)
	w.Double(pointSum, s.instrument.inUnit(v.Sum))
	if kind == otlp.Histogram {
		w.Attributes(explicitAttributes).Texts(attributes)
		encodeExplicit(w, s.instrument, v)
	} else {
		w.Attributes(exponentialAttributes).Texts(attributes)
		encodeExponential(w, v)
	}
}

func encodeExplicit(w *otlp.Writer, i instrument, v *value) {
	counts := w.Begin(explicitCounts)
	for bucket := range len(bounds) + 1 {
		w.Data = binary.LittleEndian.AppendUint64(w.Data, v.explicit(bucket))
	}
	w.End(counts)
	ends := w.Begin(explicitBounds)
	for _, bound := range bounds {
		w.Data = binary.LittleEndian.AppendUint64(w.Data, math.Float64bits(i.inUnit(bound)))
	}
	w.End(ends)
}

func encodeExponential(w *otlp.Writer, v *value) {
	w.Varint(exponentialScale, protowire.EncodeZigZag(scale))
	w.Fixed(exponentialZeros, v.explicit(0))
	if len(v.Exponential) == 0 {
		return
	}
	buckets := w.Begin(exponentialPositive)
	w.Varint(bucketsOffset, protowire.EncodeZigZag(int64(v.Offset)))
	counts := w.Begin(bucketsCounts)
	for _, count := range v.Exponential {
		w.Data = binary.AppendUvarint(w.Data, count)
	}
	w.End(counts)
	w.End(buckets)
}
