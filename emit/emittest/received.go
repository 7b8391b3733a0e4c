package emittest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"llmtail/emit/otlp"
)

// Attributes holds strings, bools, int64s, float64s, []any and map[string]any.
type Attributes = map[string]any

// Span is one span. Ids are hex, and empty where there is none.
type Span struct {
	Name, Scope          string
	Trace, ID, Parent    string
	Start, End           time.Time
	Failed               bool
	Attributes, Resource Attributes
}

// Record is one log record.
type Record struct {
	Event, Body, Severity string
	Trace, Span           string
	Time                  time.Time
	Attributes, Resource  Attributes
}

// Point is one point of a counter or histogram.
type Point struct {
	Metric, Unit string
	Start, Time  time.Time
	IsDelta      bool
	// Count is a histogram's count or a counter's value.
	Count int64
	Sum   float64
	// Buckets goes with Bounds or, in an exponential histogram, with Scale, Offset and Zeros.
	Buckets       []uint64
	Bounds        []float64
	Scale, Offset int
	Zeros         uint64
	// Exemplar is the span id of the exemplar, if there is one.
	Exemplar             string
	Attributes, Resource Attributes
}

// Series identifies the point's series.
func (p Point) Series() string { return fmt.Sprint(p.Metric, p.Attributes, p.Resource) }

// Received is decoded telemetry, in order of arrival.
type Received struct {
	Spans   []Span
	Records []Record
	Points  []Point
}

// Named lists the spans whose name ends so, such as ".llm_request".
func (r *Received) Named(suffix string) []Span {
	var spans []Span
	for _, span := range r.Spans {
		if strings.HasSuffix(span.Name, suffix) {
			spans = append(spans, span)
		}
	}
	return spans
}

// Total sums the last Count of each cumulative series of a metric that has the given attribute names and values.
func (r *Received) Total(metric string, attributes ...string) (total int64) {
	last := map[string]int64{}
	for _, point := range r.Points {
		matches := point.Metric == metric
		for i := 0; i+1 < len(attributes); i += 2 {
			matches = matches && point.Attributes[attributes[i]] == attributes[i+1]
		}
		if matches {
			last[point.Series()] = point.Count
		}
	}
	for _, count := range last {
		total += count
	}
	return total
}

// ParseLines decodes a file of OTLP/JSON lines.
func ParseLines(lines []byte) (*Received, error) {
	var r Received
	keys := [otlp.SignalCount]string{`{"resourceSpans"`, `{"resourceLogs"`, `{"resourceMetrics"`}
	for line := range bytes.Lines(lines) {
		batch, err := otlp.Batch{}, errors.New("not an export request")
		for signal, key := range keys {
			if bytes.HasPrefix(line, []byte(key)) {
				batch.Signal = otlp.Signal(signal)
				batch.Data, err = fromJSON(batch.Signal, line)
			}
		}
		if err = errors.Join(err, r.Add(batch)); err != nil {
			return nil, fmt.Errorf("line %.40q: %w", line, err)
		}
	}
	return &r, nil
}

// Add decodes a batch.
func (r *Received) Add(batch otlp.Batch) error {
	switch batch.Signal {
	case otlp.Traces:
		return r.addSpans(batch.Data)
	case otlp.Logs:
		return r.addRecords(batch.Data)
	default:
		return r.addPoints(batch.Data)
	}
}

func (r *Received) addSpans(data []byte) error {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err != nil {
		return err
	}
	for _, resource := range traces.ResourceSpans().All() {
		attributes := resource.Resource().Attributes().AsRaw()
		for _, scope := range resource.ScopeSpans().All() {
			for _, s := range scope.Spans().All() {
				r.Spans = append(r.Spans, Span{
					Name: s.Name(), Scope: scope.Scope().Name(),
					Trace: s.TraceID().String(), ID: s.SpanID().String(), Parent: s.ParentSpanID().String(),
					Start: s.StartTimestamp().AsTime(), End: s.EndTimestamp().AsTime(),
					Failed:     s.Status().Code() == ptrace.StatusCodeError,
					Attributes: s.Attributes().AsRaw(), Resource: attributes,
				})
			}
		}
	}
	return nil
}

func (r *Received) addRecords(data []byte) error {
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(data)
	if err != nil {
		return err
	}
	for _, resource := range logs.ResourceLogs().All() {
		attributes := resource.Resource().Attributes().AsRaw()
		for _, scope := range resource.ScopeLogs().All() {
			for _, l := range scope.LogRecords().All() {
				r.Records = append(r.Records, Record{
					Event: l.EventName(), Body: l.Body().AsString(), Severity: l.SeverityNumber().String(),
					Trace: l.TraceID().String(), Span: l.SpanID().String(), Time: l.Timestamp().AsTime(),
					Attributes: l.Attributes().AsRaw(), Resource: attributes,
				})
			}
		}
	}
	return nil
}

func (r *Received) addPoints(data []byte) error {
	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(data)
	if err != nil {
		return err
	}
	for _, resource := range metrics.ResourceMetrics().All() {
		attributes := resource.Resource().Attributes().AsRaw()
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				r.addMetric(metric, attributes)
			}
		}
	}
	return nil
}

type dataPoint interface {
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
	Attributes() pcommon.Map
	Exemplars() pmetric.ExemplarSlice
}

func (r *Received) addMetric(metric pmetric.Metric, resource Attributes) {
	add := func(p Point, from dataPoint, temporality pmetric.AggregationTemporality) {
		p.Metric, p.Unit, p.IsDelta = metric.Name(), metric.Unit(), temporality == pmetric.AggregationTemporalityDelta
		p.Start, p.Time = from.StartTimestamp().AsTime(), from.Timestamp().AsTime()
		p.Attributes, p.Resource = from.Attributes().AsRaw(), resource
		for _, exemplar := range from.Exemplars().All() {
			p.Exemplar = exemplar.SpanID().String()
		}
		r.Points = append(r.Points, p)
	}
	switch metric.Type() {
	case pmetric.MetricTypeSum:
		for _, p := range metric.Sum().DataPoints().All() {
			add(Point{Count: p.IntValue()}, p, metric.Sum().AggregationTemporality())
		}
	case pmetric.MetricTypeHistogram:
		for _, p := range metric.Histogram().DataPoints().All() {
			add(Point{Count: int64(p.Count()), Sum: p.Sum(), Buckets: p.BucketCounts().AsRaw(), Bounds: p.ExplicitBounds().AsRaw()},
				p, metric.Histogram().AggregationTemporality())
		}
	case pmetric.MetricTypeExponentialHistogram:
		for _, p := range metric.ExponentialHistogram().DataPoints().All() {
			add(Point{
				Count: int64(p.Count()), Sum: p.Sum(), Buckets: p.Positive().BucketCounts().AsRaw(),
				Scale: int(p.Scale()), Offset: int(p.Positive().Offset()), Zeros: p.ZeroCount(),
			}, p, metric.ExponentialHistogram().AggregationTemporality())
		}
	}
}
