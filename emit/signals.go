package emit

import (
	"fmt"
	"strings"

	"llmtail/emit/otlp"
)

// Signals says what to export.
type Signals struct {
	Traces bool
	// Logs is the ApiRetryEvent records.
	Logs    bool
	Metrics bool
	// Requests is one log record with each request's whole row.
	Requests bool
}

// ParseSignals reads names, which may be joined by commas. None means traces, logs and metrics.
func ParseSignals(lists []string) (Signals, error) {
	var s Signals
	for name := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "":
		case "traces":
			s.Traces = true
		case "logs":
			s.Logs = true
		case "metrics":
			s.Metrics = true
		case "requests":
			s.Requests = true
		default:
			return Signals{}, fmt.Errorf("unknown signal %q: choose from traces, logs, metrics and requests", name)
		}
	}
	if s == (Signals{}) {
		return Signals{Traces: true, Logs: true, Metrics: true}, nil
	}
	return s, nil
}

// OTLP lists the services that carry the signals.
func (s Signals) OTLP() []otlp.Signal {
	var list []otlp.Signal
	for signal, isOn := range [...]bool{otlp.Traces: s.Traces, otlp.Logs: s.Logs || s.Requests, otlp.Metrics: s.Metrics} {
		if isOn {
			list = append(list, otlp.Signal(signal))
		}
	}
	return list
}

// Within turns off the signals whose service is not carried, such as by a destination.
func (s Signals) Within(carries func(otlp.Signal) bool) Signals {
	return Signals{
		Traces:   s.Traces && carries(otlp.Traces),
		Logs:     s.Logs && carries(otlp.Logs),
		Metrics:  s.Metrics && carries(otlp.Metrics),
		Requests: s.Requests && carries(otlp.Logs),
	}
}
