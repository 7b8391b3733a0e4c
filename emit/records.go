package emit

import (
	"cmp"
	"fmt"
	"strings"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// The fields of OTLP's LogRecord, and the one of AnyValue that its body uses.
const (
	recordTime         otlp.Field = 1
	recordSeverity     otlp.Field = 2
	recordSeverityText otlp.Field = 3
	recordBody         otlp.Field = 5
	recordAttributes   otlp.Field = 6
	recordFlags        otlp.Field = 8
	recordTrace        otlp.Field = 9
	recordSpan         otlp.Field = 10
	recordObserved     otlp.Field = 11
	recordEvent        otlp.Field = 12
	bodyString         otlp.Field = 1

	flagSampled = 1
)

type severity struct {
	number uint64
	text   string
}

var (
	severityInfo  = severity{9, "INFO"}
	severityWarn  = severity{13, "WARN"}
	severityError = severity{17, "ERROR"}
)

type record struct {
	event, body string
	severity    severity
	id          correlate.ID
	at          fact.Time
	// A record without a span has no trace either.
	trace correlate.TraceID
	span  correlate.ID
}

func (e *Encoder) beginRecord(r record) otlp.Attributes {
	w := e.records.Begin()
	w.Time(recordTime, r.at)
	// The log's time again, so that a record that is sent twice is the same record.
	w.Time(recordObserved, r.at)
	w.Varint(recordSeverity, r.severity.number)
	w.String(recordSeverityText, r.severity.text)
	w.String(recordEvent, r.event)
	body := w.Begin(recordBody)
	w.String(bodyString, r.body)
	w.End(body)
	if r.span != 0 {
		w.Fixed32(recordFlags, flagSampled)
		w.Bytes(recordTrace, r.trace[:])
		writeID(w, recordSpan, r.span)
	}
	a := w.Attributes(recordAttributes)
	a.Text("log.record.uid", r.id.String())
	a.Text("event.name", r.event)
	return a
}

// retryRecord writes an ApiRetryEvent.
func (e *Encoder) retryRecord(r *correlate.Retry) {
	speaker := e.speakerOf(&r.Place)
	a := e.beginRecord(record{
		event: speaker.retry, body: retryBody(r), severity: severityWarn, id: r.ID, at: r.At, trace: r.Trace, span: r.Parent,
	})
	a.Text("event.timestamp", r.At.String())
	describePlace(a, &r.Place)
	describeRetry(a, r.Model, r.Number, r.Error, r.Delay)
	e.records.Add(speaker.recordResource)
}

func describeRetry(a otlp.Attributes, model string, number fact.Number, failure fact.Error, delay fact.Number) {
	a.Text("model", model)
	a.Number("attempt_number", number)
	describeFailure(a, failure)
	a.Number("retry_delay_ms", delay)
	a.Number("duration_ms", delay)
}

func retryBody(r *correlate.Retry) string {
	var body strings.Builder
	fmt.Fprintf(&body, "API retry for %s: attempt", cmp.Or(r.Model, "a model call"))
	if r.Number.Known {
		fmt.Fprintf(&body, " %d", r.Number.Value)
	}
	body.WriteString(" failed")
	if r.Error.Status != 0 {
		fmt.Fprintf(&body, " with status %d", r.Error.Status)
	}
	if r.Delay.Known {
		fmt.Fprintf(&body, ", backing off %d ms", r.Delay.Value)
	}
	return body.String()
}

func (e *Encoder) requestRecord(r *correlate.Request, t *timing.Timing) {
	outcome, level := " succeeded", severityInfo
	if !r.Success {
		outcome, level = " failed", severityError
	}
	a := e.beginRecord(record{
		event: "llmtail.request", body: "Request to " + cmp.Or(r.Model, "a model") + outcome, severity: level,
		id: r.ID, at: r.End(), trace: r.Trace, span: r.ID,
	})
	describeRow(a, timing.Row(r, t))
	e.records.Add(e.speakerOf(&r.Place).recordResource)
}

func describeRow(a otlp.Attributes, row []timing.Field) {
	for _, field := range row {
		if field.Name == "project" {
			continue // a folder's name may be confidential
		}
		switch value := field.Value.(type) {
		case string:
			a.Text(field.Name, value)
		case bool:
			a.Bool(field.Name, value)
		case int64:
			a.Number(field.Name, fact.Some(value))
		case float64:
			a.Float(field.Name, value)
		case []string:
			a.Strings(field.Name, value)
		case [][]timing.Field:
			a.Maps(field.Name, len(value), func(i int, entries otlp.Attributes) { describeRow(entries, value[i]) })
		}
	}
}
