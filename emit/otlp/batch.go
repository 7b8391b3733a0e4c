// Package otlp packs spans, log records and metric points into OTLP export requests of bounded size.
//
// It writes the protobuf wire format directly, because an export request is written once and
// never looked at again: a message tree would only be garbage. The rare jobs that need the tree,
// splitting and JSON, decode it with the Collector's pdata.
package otlp

import (
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Signal is one of OTLP's services. Its values are stored, and must not change.
type Signal byte

// The signals.
const (
	Traces Signal = iota
	Logs
	Metrics
	SignalCount
)

func (s Signal) String() string { return [...]string{"traces", "logs", "metrics"}[s] }

// Items is the plural noun for what a batch of the signal counts.
func (s Signal) Items() string { return [...]string{"spans", "log records", "metric points"}[s] }

// Batch is one export request.
type Batch struct {
	Signal Signal
	// Count is the number of spans, log records or metric points.
	Count int
	// Data is the request in protobuf.
	Data []byte
}

// JSON is the request in OTLP/JSON, on one line.
func (b Batch) JSON() ([]byte, error) {
	switch b.Signal {
	case Traces:
		return convert(b.Data, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONMarshaler).MarshalTraces)
	case Logs:
		return convert(b.Data, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONMarshaler).MarshalLogs)
	default:
		return convert(b.Data, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, new(pmetric.JSONMarshaler).MarshalMetrics)
	}
}

func convert[T any](data []byte, decode func([]byte) (T, error), encode func(T) ([]byte, error)) ([]byte, error) {
	tree, err := decode(data)
	if err != nil {
		return nil, err
	}
	return encode(tree)
}
