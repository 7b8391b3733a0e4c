package metrics

import (
	"strconv"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// instrument indexes instruments. Its values are stored, and must not change.
type instrument uint8

const (
	breakdown instrument = iota
	duration
	ttft
	firstOutput
	requests
	retries
	tokens
	instrumentCount
)

var instruments = [instrumentCount]struct {
	kind                    otlp.MetricKind
	name, unit, description string
	// partKey is the attribute that divides the instrument, if any.
	partKey string
}{
	breakdown:   {otlp.Histogram, "api.request.breakdown", "ms", "Time of a request, by phase.", "phase"},
	duration:    {otlp.ExponentialHistogram, "llmtail.request.duration", "s", "Time of a request, with all its attempts.", ""},
	ttft:        {otlp.ExponentialHistogram, "llmtail.request.ttft", "s", "Time from the final attempt's start to its first visible chunk.", ""},
	firstOutput: {otlp.ExponentialHistogram, "llmtail.request.first_output", "s", "Time from the first attempt's start to the first visible chunk.", ""},
	requests:    {otlp.Counter, "llmtail.requests", "{request}", "Requests that ended.", "outcome"},
	retries:     {otlp.Counter, "llmtail.retries", "{retry}", "Failed attempts that were retried.", "status_code"},
	tokens:      {otlp.Counter, "llmtail.tokens", "{token}", "Tokens. Input includes cached, and output includes reasoning.", "type"},
}

// name starts with the agent's for the breakdown, as in an agent's native telemetry.
func (i instrument) name(agent string) string {
	if i == breakdown {
		return agent + "." + instruments[i].name
	}
	return instruments[i].name
}

// inUnit converts milliseconds to a histogram's unit.
func (i instrument) inUnit(milliseconds int64) float64 {
	if i == breakdown {
		return float64(milliseconds)
	}
	return float64(milliseconds) / 1000
}

// measures says where each of a sample's values goes.
var measures = [...]struct {
	instrument instrument
	part       string
}{
	{breakdown, "request_preparation"}, {breakdown, "network_latency"}, {breakdown, "response_processing"},
	{duration, ""}, {ttft, ""}, {firstOutput, ""},
	{tokens, "input"}, {tokens, "cached"}, {tokens, "output"},
}

// sample is all that metrics need of one request or retry. A backfill may hold many, so it is small.
type sample struct {
	at      fact.Time
	subject *subject
	trace   correlate.TraceID
	id      correlate.ID
	// values is in the order of measures, and negative where unknown.
	values [len(measures)]int64
	// failure is a failed request's error type, or a retry's status code.
	failure string
	isRetry bool
}

func requestSample(r *correlate.Request, s *subject) sample {
	t := timing.Of(r)
	processing := t.Sampling
	if r.Flags.Has(fact.Unstreamed) && t.Duration.Known && t.Setup.Known {
		processing = processing.Or(fact.Some(t.Duration.Value - t.Setup.Value))
	}
	result := sample{at: r.End(), subject: s, trace: r.Trace, id: r.ID}
	for i, n := range [len(measures)]fact.Number{
		t.Setup, t.TTFT, processing,
		t.Duration, t.TTFT, t.FirstOutput,
		r.Tokens.Input, r.Tokens.Cached, r.Tokens.Output,
	} {
		result.values[i] = n.Or(fact.Some(-1)).Value
	}
	if !r.Success {
		result.failure = r.Final().Error.Class()
	}
	return result
}

func retrySample(r *correlate.Retry, s *subject) sample {
	status := "none"
	if r.Error.Status != 0 {
		status = strconv.Itoa(r.Error.Status)
	}
	return sample{at: r.At, subject: s, id: r.ID, failure: status, isRetry: true}
}

// each gives the sample's value for every series that it adds to.
func (s *sample) each(add func(seriesKey, int64)) {
	if s.isRetry {
		add(seriesKey{subject: s.subject, instrument: retries, part: s.failure}, 1)
		return
	}
	outcome := "success"
	if s.failure != "" {
		outcome = "failure"
	}
	add(seriesKey{subject: s.subject, instrument: requests, part: outcome}, 1)
	for i, measure := range measures {
		key := seriesKey{subject: s.subject, instrument: measure.instrument, part: measure.part}
		if measure.instrument == breakdown {
			key.errorType = s.failure
		}
		if s.values[i] >= 0 {
			add(key, s.values[i])
		}
	}
}
