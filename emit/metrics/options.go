// Package metrics counts requests and retries into counters and histograms, and writes them as OTLP points.
//
// Totals is the running sum of a follower, which can be saved, restored and scraped.
// Timeline writes the same series on the logs' own time axis.
package metrics

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"llmtail/emit"
	"llmtail/parsers/fact"
)

// defaultMaxSeries is the cap on series where none is set.
const defaultMaxSeries = 10_000

var defaultPointAttributes = []string{"user.name", "k8s.namespace.name"}

// Settings are the user's choices. The zero Settings are the defaults.
type Settings struct {
	// ExplicitBuckets serves backends that lack exponential histograms.
	ExplicitBuckets bool
	// PointAttributes splits series by what a log's path tells. Nil means user.name and k8s.namespace.name.
	PointAttributes []string
	// MaxSeries caps the series. Beyond it, requests still count, in overflow series.
	MaxSeries int
}

// PointAttributeNames lists what PointAttributes may hold.
func PointAttributeNames() []string {
	return slices.Sorted(maps.Keys(emit.PathAttributes(&fact.Origin{})))
}

// Options describe one writer of metrics.
type Options struct {
	Settings
	// Instance is service.instance.id. It must survive restarts, and no two writers may share it.
	Instance string
	Host     emit.Host
	// Getenv reads the standard variables for temporality and histograms. It defaults to os.Getenv.
	Getenv func(string) string
}

// resolved is Options with their defaults and the standard variables applied.
type resolved struct {
	Options
	// mode is llmtail.mode.
	mode    string
	isDelta bool
}

func (o Options) resolve(mode string) *resolved {
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	variable := func(name string) string {
		return strings.ToLower(strings.TrimSpace(o.Getenv("OTEL_EXPORTER_OTLP_METRICS_" + name)))
	}
	if o.PointAttributes == nil {
		o.PointAttributes = defaultPointAttributes
	}
	o.PointAttributes = slices.Compact(slices.Sorted(slices.Values(o.PointAttributes)))
	o.MaxSeries = cmp.Or(o.MaxSeries, defaultMaxSeries)
	o.ExplicitBuckets = o.ExplicitBuckets || variable("DEFAULT_HISTOGRAM_AGGREGATION") == "explicit_bucket_histogram"
	temporality := variable("TEMPORALITY_PREFERENCE")
	return &resolved{Options: o, mode: mode, isDelta: temporality == "delta" || temporality == "lowmemory"}
}
