package daemon

import (
	"strings"

	dto "github.com/prometheus/client_model/go"

	"llmtail/parsers"
)

// gather lists the request metrics and llmtail's own.
func (d *Daemon) gather() []*dto.MetricFamily {
	var m ownMetrics
	// Totals that are not committed could fall after a restart, which a scraper would count twice.
	if d.commitErr == nil {
		m, _ = d.totals.Gather() // It only reads memory.
	}
	if d.Signals.Metrics && !d.Destination.IsFile() {
		markPushed(m)
	}
	files := d.follower.Stats()
	m.add("files", "Files in view.", files.Files)
	m.add("files_recognised", "Logs that hold a known format.", files.Recognised)
	m.add("files_open", "Descriptors held on logs.", files.Open)
	m.add("files_unreadable", "Files and folders that cannot be read.", files.Unreadable)
	m.add("files_drifted", "Logs that show answers but yield no requests.", files.Drifted)
	m.add("folders_unwatched", "Folders that rely on scans alone.", files.Unwatched)
	m.addWide("behind_bytes", "Bytes known to exist and not read yet.", files.BytesBehind)
	m.addWide("read_bytes_total", "Bytes read from logs.", files.BytesRead)
	m.addWide("abandoned_bytes_total", "Bytes that vanished before they could be read.", files.BytesAbandoned)
	for reason := parsers.Understood + 1; reason < parsers.ReadingCount; reason++ {
		m.addWide("skipped_records_total", "Records that were skipped.", files.Skipped[reason], "reason", reason.String())
	}
	m.add("sessions_active", "Sessions that are unsettled or had facts in the last hour.", len(d.sessions.inUse))
	m.add("settled_requests_total", "Requests that this process gave out, old ones included.", d.counts.requests)
	m.add("late_facts_total", "Evidence about requests that had already left.", d.counts.late)
	m.add("copied_requests_total", "Requests left out as copies of others.", d.counts.copies)
	m.add("series", "Series of the request metrics.", d.totals.Series())
	m.add("state_commits_total", "Transactions written to the state.", d.counts.commits)
	m.add("state_errors_total", "Transactions that could not be written.", d.counts.commitErrors)
	m.add("paused", "1 while reading has paused.", oneIf(d.commitErr != nil), "reason", "state")
	m.add("paused", "", oneIf(d.queue.isPaused), "reason", "queue")
	m.addWide("queue_limit_bytes", "The queue size at which reading pauses.", d.queue.limit)
	for _, l := range d.queue.lanes {
		report, signal := l.status(), l.signal.String()
		m.addWide("queue_bytes", "Bytes that wait for the destination.", l.bytes, "signal", signal)
		m.add("exported_items_total", "Spans, records and points that the destination accepted.", report.accepted, "signal", signal)
		m.add("dropped_items_total", "Spans, records and points that were given up.", report.refused, "reason", "refused", "signal", signal)
		m.addWide("dropped_items_total", "", l.shed, "reason", "unsupported", "signal", signal)
		m.add("export_errors_total", "Tries to send that failed and will be repeated.", report.errors, "signal", signal)
	}
	return m
}

// markPushed lets a Prometheus that scrapes llmtail drop the series that it also receives, which would count twice.
func markPushed(families []*dto.MetricFamily) {
	label := &dto.LabelPair{Name: new("llmtail_pushed"), Value: new("true")}
	for _, family := range families {
		for _, metric := range family.Metric {
			metric.Label = append(metric.Label, label)
		}
	}
}

type ownMetrics []*dto.MetricFamily

func (m *ownMetrics) add(name, help string, value int, labels ...string) {
	m.addWide(name, help, int64(value), labels...)
}

// addWide adds a gauge or, if the name says so, a counter. labels alternates names and values.
func (m *ownMetrics) addWide(name, help string, value int64, labels ...string) {
	metric, kind := &dto.Metric{Gauge: &dto.Gauge{Value: new(float64(value))}}, dto.MetricType_GAUGE
	if strings.HasSuffix(name, "_total") {
		metric, kind = &dto.Metric{Counter: &dto.Counter{Value: new(float64(value))}}, dto.MetricType_COUNTER
	}
	for i := 0; i < len(labels); i += 2 {
		metric.Label = append(metric.Label, &dto.LabelPair{Name: &labels[i], Value: &labels[i+1]})
	}
	name = "llmtail_" + name
	for _, family := range *m {
		if family.GetName() == name {
			family.Metric = append(family.Metric, metric)
			return
		}
	}
	*m = append(*m, &dto.MetricFamily{Name: &name, Help: &help, Type: &kind, Metric: []*dto.Metric{metric}})
}

func oneIf(is bool) int {
	if is {
		return 1
	}
	return 0
}
