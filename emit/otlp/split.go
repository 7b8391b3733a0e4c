package otlp

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Split halves a batch by count, and keeps its order.
func (b Batch) Split() ([]Batch, error) {
	first, err := b.slice(0, b.Count/2)
	if err != nil {
		return nil, err
	}
	second, err := b.slice(b.Count/2, b.Count)
	return []Batch{first, second}, err
}

// window counts items as they are visited, and tells which lie outside it.
type window struct{ from, to, visited int }

func outside[Item any](w *window) func(Item) bool {
	return func(Item) bool {
		w.visited++
		return w.visited <= w.from || w.visited > w.to
	}
}

func (b Batch) slice(from, to int) (part Batch, err error) {
	part = Batch{Signal: b.Signal, Count: to - from}
	w := &window{from: from, to: to}
	switch b.Signal {
	case Traces:
		part.Data, err = convert(b.Data, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, w.traces)
	case Logs:
		part.Data, err = convert(b.Data, new(plog.ProtoUnmarshaler).UnmarshalLogs, w.logs)
	default:
		part.Data, err = convert(b.Data, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, w.metrics)
	}
	return part, err
}

// A Builder gives each resource exactly one scope, which the methods below rely on.

func (w *window) traces(all ptrace.Traces) ([]byte, error) {
	all.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		spans := resource.ScopeSpans().At(0).Spans()
		spans.RemoveIf(outside[ptrace.Span](w))
		return spans.Len() == 0
	})
	return new(ptrace.ProtoMarshaler).MarshalTraces(all)
}

func (w *window) logs(all plog.Logs) ([]byte, error) {
	all.ResourceLogs().RemoveIf(func(resource plog.ResourceLogs) bool {
		records := resource.ScopeLogs().At(0).LogRecords()
		records.RemoveIf(outside[plog.LogRecord](w))
		return records.Len() == 0
	})
	return new(plog.ProtoMarshaler).MarshalLogs(all)
}

func (w *window) metrics(all pmetric.Metrics) ([]byte, error) {
	all.ResourceMetrics().RemoveIf(func(resource pmetric.ResourceMetrics) bool {
		metrics := resource.ScopeMetrics().At(0).Metrics()
		metrics.RemoveIf(func(metric pmetric.Metric) bool { return w.points(metric) == 0 })
		return metrics.Len() == 0
	})
	return new(pmetric.ProtoMarshaler).MarshalMetrics(all)
}

func (w *window) points(metric pmetric.Metric) (left int) {
	switch metric.Type() {
	case pmetric.MetricTypeSum:
		points := metric.Sum().DataPoints()
		points.RemoveIf(outside[pmetric.NumberDataPoint](w))
		return points.Len()
	case pmetric.MetricTypeHistogram:
		points := metric.Histogram().DataPoints()
		points.RemoveIf(outside[pmetric.HistogramDataPoint](w))
		return points.Len()
	default:
		points := metric.ExponentialHistogram().DataPoints()
		points.RemoveIf(outside[pmetric.ExponentialHistogramDataPoint](w))
		return points.Len()
	}
}
