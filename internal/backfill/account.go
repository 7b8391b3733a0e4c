package backfill

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"llmtail/emit/export"
	"llmtail/emit/metrics"
	"llmtail/emit/otlp"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
)

// Found tells in one line what the logs held.
func (s *Summary) Found() string {
	found := fmt.Sprintf("Found %s (%s failed) and %s", terminal.Counted(s.Requests, "request"), terminal.Count(s.Failures), terminal.Counted(s.Retries, "retry"))
	if s.Oldest != 0 {
		found += ", from " + terminal.Period(s.Oldest.UTC(), s.Newest.UTC())
	}
	return found + "."
}

// Account tells in a few lines what was found and what became of it.
func (j *Job) Account(s *Summary) []string {
	lines := []string{s.Found()}
	var counts []string
	var accepted int
	for _, signal := range j.Signals.OTLP() {
		d := &s.Deliveries[signal]
		count := items(d.Total, signal)
		if j.Destination != nil && d.Accepted < d.Total {
			count = terminal.Count(d.Accepted) + " of " + count
		}
		counts, accepted = append(counts, count), accepted+d.Accepted
	}
	switch list := strings.Join(counts, ", "); {
	case j.Destination == nil:
		lines = append(lines, "Dry run: would send "+list+".")
	case j.Destination.IsFile():
		lines = append(lines, fmt.Sprintf("Written to %s: %s.", j.Destination, list))
	default:
		lines = append(lines, fmt.Sprintf("Accepted by %s: %s.", j.Destination, list))
	}
	if j.Destination != nil && accepted == 0 {
		return lines
	}
	if s.OldestCounted != 0 && s.OldestCounted < j.Filter.Since {
		lines = append(lines, fmt.Sprintf("The metrics count from %s, so that a run over more days agrees with them.", metrics.DayStart(j.Filter.Since).UTC().Format(time.RFC3339)))
	}
	return append(lines, j.oldDataAdvice(s)...)
}

func items(n int, signal otlp.Signal) string {
	return terminal.Counted(n, strings.TrimSuffix(signal.Items(), "s"))
}

// How old data may be before common backends need a setting for it.
const (
	prometheusAge = time.Hour
	retentionAge  = 7 * 24 * time.Hour
)

// oldDataAdvice is needed because a collector may accept what the backend behind it then drops.
func (j *Job) oldDataAdvice(s *Summary) []string {
	age := j.age(s)
	var needs []string
	if age > prometheusAge && s.Deliveries[otlp.Metrics].Total > 0 {
		needs = append(needs,
			fmt.Sprintf("  Prometheus: storage.tsdb.out_of_order_time_window of %s or more, and a longer --storage.tsdb.retention.time", covering(age)),
			"  OpenTelemetry Collector: no batching on the metrics pipeline, which would hide a refusal")
	}
	if age > retentionAge && s.Deliveries[otlp.Logs].Total > 0 {
		needs = append(needs, fmt.Sprintf("  Loki: reject_old_samples_max_age, VictoriaLogs: -retentionPeriod, of %s or more", covering(age)))
	}
	if age > retentionAge && s.Deliveries[otlp.Traces].Total > 0 {
		needs = append(needs, fmt.Sprintf("  A trace store: a retention of %s or more", covering(age)))
	}
	if s.oldestSent() == 0 || needs == nil {
		return nil
	}
	return append([]string{fmt.Sprintf("The oldest data is from %s. To store it, backends need:", s.oldestSent().UTC().Format(time.RFC3339))}, needs...)
}

func (s *Summary) oldestSent() fact.Time { return fact.Earlier(s.Oldest, s.OldestCounted) }

// age allows for the points that come before the oldest request.
func (j *Job) age(s *Summary) time.Duration { return j.Now.Sub(s.oldestSent().UTC()) + 6*j.Step }

// covering rounds an age up, with room to change the setting and run again.
func covering(age time.Duration) string { return fmt.Sprintf("%dd", (age+time.Hour)/(24*time.Hour)+1) }

// Shortfall says what was not delivered, why, and what to do. It is nil if the destination accepted everything.
func (j *Job) Shortfall(s *Summary) error {
	if j.Destination == nil {
		return nil
	}
	var problems []error
	for _, signal := range j.Signals.OTLP() {
		d := &s.Deliveries[signal]
		if d.Refused > 0 {
			problems = append(problems, fmt.Errorf("%s refused by %w%s", items(d.Refused, signal), d.Refusal, j.cure(s, signal, d.Refusal)))
		}
		if missing := d.Total - d.Accepted - d.Refused; missing > 0 {
			problems = append(problems, fmt.Errorf("%s not delivered: %w%s", items(missing, signal), d.Failure, cmp.Or(failureCure(s, d), j.cure(s, signal, d.Failure))))
		}
	}
	if problems == nil {
		return nil
	}
	return fmt.Errorf("the backfill is incomplete. Running it again is safe: it sends the same ids and points.\n%w", errors.Join(problems...))
}

// cure goes by a backend's words, which a proxy in between may pass on under any status.
func (j *Job) cure(s *Summary, signal otlp.Signal, answer error) string {
	reason := strings.ToLower(answer.Error())
	says := func(words string) bool { return strings.Contains(reason, words) }
	isOld := says("too old") || says("out of bounds") || says("out of order") || says("out-of-order") || says("too far behind")
	switch {
	case signal == otlp.Metrics && says("duplicate sample"):
		return "\n  These days were sent before, from other logs or with other filters: choose a new --backfill-id."
	case signal == otlp.Metrics && isOld:
		return fmt.Sprintf("\n  The backend refuses old data. In Prometheus, set storage.tsdb.out_of_order_time_window to %s or more.", covering(j.age(s)))
	case signal == otlp.Metrics && strings.HasSuffix(reason, "responded with http status code 400"):
		// The OpenTelemetry Collector passes on only the status of a plain-text answer, which is what Prometheus gives.
		return fmt.Sprintf("\n  The Collector does not pass on the reason. Most likely its backend refuses old data: in Prometheus, set storage.tsdb.out_of_order_time_window to %s or more."+
			"\n  If these days were sent before, from other logs or with other filters, choose a new --backfill-id.", covering(j.age(s)))
	case isOld:
		return fmt.Sprintf("\n  The backend refuses old data. Raise its limit to %s or more; in Loki, that is reject_old_samples_max_age.", covering(j.age(s)))
	default:
		return ""
	}
}

func failureCure(s *Summary, d *Delivery) string {
	switch d.Verdict {
	case export.Unavailable:
		return "; --retry-for sets how long to wait"
	case export.Unsupported:
		for _, other := range s.Deliveries {
			if other.Accepted+other.Refused > 0 {
				return "; the destination lacks this signal, so leave it out of --signals"
			}
		}
		return "; check the endpoint and --protocol"
	default:
		return ""
	}
}
