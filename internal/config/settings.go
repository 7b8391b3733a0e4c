package config

import (
	"slices"
	"strings"
	"time"

	"llmtail/emit/export"
	"llmtail/emit/metrics"
)

// Config is every setting's value. A zero field was not set and has no default.
type Config struct {
	// File is the YAML file that was read, if any.
	File string
	// Places names the flag, variable or line that set each setting, for messages about its value.
	Places map[string]string

	Paths, Formats []string

	Since, Until             time.Time
	Agents, Models, Sessions []string

	Endpoint, Protocol, Output string
	Signals, Headers           []string
	// Export is the rest of the destination's settings.
	Export  export.Config
	Metrics metrics.Settings

	Shard, BackfillID, Host string
	Step, RetryFor          time.Duration
	Rate                    int
	DryRun                  bool

	StateDir, Listen                                    string
	Homes                                               []string
	QueueSize                                           int64
	DrainTimeout, ScanEvery                             time.Duration
	AllUsers, RequireDestination, SettleOnExit, NoWatch bool

	Format, By, Baseline string
	HTML                 string
	NoFollow             bool
}

// Setting declares a flag, its LLMTAIL_ variable and its key in the YAML file.
type Setting struct {
	Name string
	// Usage names the value between backquotes.
	Usage   string
	Default string
	// Commands take the setting. Two settings may share a name if they share no command.
	Commands []string
	// PerCall settings make sense for one call only, so the file has no key for them.
	PerCall bool
	// Excludes names a setting that this one overrides from a weaker place and contradicts in the same one.
	Excludes string
	Value    Value
}

var (
	everywhere = []string{"run", "backfill", "requests", "report", "explain", "doctor", "tap"}
	selecting  = []string{"run", "backfill", "requests", "report", "explain", "doctor"}
	exporting  = []string{"run", "backfill", "doctor"}
	aiming     = []string{"run", "backfill", "doctor", "service"}
	counting   = []string{"run", "backfill"}
)

// PathsSetting is given as arguments and has no flag.
const PathsSetting = "paths"

// Settings declares each setting once, in the order of the help.
var Settings = []Setting{
	{Name: "format", Usage: "print as `FORMAT`: table, jsonl or csv", Default: "table", Commands: []string{"requests"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.Format }, choice("table", "jsonl", "csv"))},
	{Name: "format", Usage: "print as `FORMAT`: table or json", Default: "table", Commands: []string{"report", "doctor"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.Format }, choice("table", "json"))},
	{Name: "by", Usage: "one row for each `GROUP`: model, agent, day or project", Default: "model", Commands: []string{"report"},
		Value: one(func(c *Config) *string { return &c.By }, choice("model", "agent", "day", "project"))},
	{Name: "baseline", Usage: "compare with an earlier `PERIOD`: previous, a length such as 30d, a day, or FROM..TO", Commands: []string{"report"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.Baseline }, text)},
	{Name: "html", Usage: "also write a page with charts and waterfalls to `FILE`", Commands: []string{"report"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.HTML }, path)},
	{Name: "no-follow", Usage: "stop at the end of the file", Commands: []string{"tap"}, PerCall: true,
		Value: toggle(func(c *Config) *bool { return &c.NoFollow })},

	{Name: "endpoint", Usage: "send OTLP to `URL`; OTEL_EXPORTER_OTLP_* variables work too", Commands: aiming, Excludes: "output",
		Value: one(func(c *Config) *string { return &c.Endpoint }, endpoint)},
	{Name: "protocol", Usage: "OTLP `PROTOCOL`: grpc, http/protobuf or http/json", Commands: aiming,
		Value: one(func(c *Config) *string { return &c.Protocol }, choice("grpc", "http/protobuf", "http/json"))},
	{Name: "output", Usage: "append OTLP/JSON lines to `FILE`; - is standard output", Commands: aiming, Excludes: "endpoint",
		Value: one(func(c *Config) *string { return &c.Output }, path)},
	{Name: "signals", Usage: "`LIST` of what to export: traces, logs, metrics, requests", Default: "traces,logs,metrics", Commands: exporting,
		Value: list(func(c *Config) *[]string { return &c.Signals }, choice("traces", "logs", "metrics", "requests"))},
	{Name: "header", Usage: "send the header `NAME=VALUE`; keep a token in the file or a variable, where ps cannot show it", Commands: exporting,
		Value: pairs(func(c *Config) *[]string { return &c.Headers })},
	{Name: "compression", Usage: "compress requests with `METHOD`: gzip or none", Commands: exporting,
		Value: one(func(c *Config) *string { return &c.Export.Compression }, choice("gzip", "none"))},
	{Name: "timeout", Usage: "give up one try at the destination after `LENGTH`, 10s unless set", Commands: exporting,
		Value: one(func(c *Config) *time.Duration { return &c.Export.Timeout }, duration)},
	{Name: "insecure", Usage: "use no TLS for an endpoint without a scheme", Commands: exporting,
		Value: toggle(func(c *Config) *bool { return &c.Export.Insecure })},
	{Name: "ca-file", Usage: "trust the CA certificates in `FILE`", Commands: exporting,
		Value: one(func(c *Config) *string { return &c.Export.CAFile }, path)},
	{Name: "cert-file", Usage: "present the client certificate in `FILE`", Commands: exporting,
		Value: one(func(c *Config) *string { return &c.Export.CertFile }, path)},
	{Name: "key-file", Usage: "the client certificate's key is in `FILE`", Commands: exporting,
		Value: one(func(c *Config) *string { return &c.Export.KeyFile }, path)},

	{Name: "explicit-buckets", Usage: "give histograms explicit buckets, for a backend without exponential ones", Commands: counting,
		Value: toggle(func(c *Config) *bool { return &c.Metrics.ExplicitBuckets })},
	{Name: "point-attributes", Usage: "split metrics by the attributes in `LIST`, or by none", Default: "user.name,k8s.namespace.name", Commands: counting,
		Value: list(func(c *Config) *[]string { return &c.Metrics.PointAttributes }, choice(append(metrics.PointAttributeNames(), "none")...))},
	{Name: "max-series", Usage: "count in overflow series beyond `N` series", Default: "10000", Commands: counting,
		Value: one(func(c *Config) *int { return &c.Metrics.MaxSeries }, count)},

	{Name: "shard", Usage: "read only shard `I/N`, with I from 0; N alone takes I from JOB_COMPLETION_INDEX", Commands: []string{"backfill"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.Shard }, text)},
	{Name: "step", Usage: "write a metric point every `LENGTH`", Default: "60s", Commands: []string{"backfill"},
		Value: one(func(c *Config) *time.Duration { return &c.Step }, duration)},
	{Name: "backfill-id", Usage: "keep these metrics apart, under `NAME`, from other backfills of the same days", Commands: []string{"backfill"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.BackfillID }, text)},
	{Name: "host", Usage: "the `NAME` of the machine that wrote the logs", Commands: []string{"backfill"}, PerCall: true,
		Value: one(func(c *Config) *string { return &c.Host }, text)},
	{Name: "rate", Usage: "send at most `N` spans, records and points a second", Commands: []string{"backfill"},
		Value: one(func(c *Config) *int { return &c.Rate }, count)},
	{Name: "retry-for", Usage: "give up on a destination that has been unavailable for `LENGTH`", Default: "30s", Commands: []string{"backfill"},
		Value: one(func(c *Config) *time.Duration { return &c.RetryFor }, duration)},
	{Name: "dry-run", Usage: "count what would be sent, and send nothing", Commands: []string{"backfill"}, PerCall: true,
		Value: toggle(func(c *Config) *bool { return &c.DryRun })},

	{Name: "state-dir", Usage: "keep the state in `DIR`", Commands: []string{"run", "doctor"},
		Value: one(func(c *Config) *string { return &c.StateDir }, path)},
	{Name: "listen", Usage: "serve /metrics and /healthz on `ADDR`; a bare port means loopback", Commands: []string{"run", "service"},
		Value: one(func(c *Config) *string { return &c.Listen }, text)},
	{Name: "require-destination", Usage: "refuse to start without --endpoint, --output or --listen", Commands: []string{"run"},
		Value: toggle(func(c *Config) *bool { return &c.RequireDestination })},
	{Name: "all-users", Usage: "read every user's agent folders, and label requests with their user", Commands: []string{"run", "doctor"},
		Value: toggle(func(c *Config) *bool { return &c.AllUsers })},
	{Name: "homes", Usage: "read the agent folders in each home that `GLOB` matches, named for its user", Commands: []string{"run", "doctor"},
		Value: paths(func(c *Config) *[]string { return &c.Homes })},
	{Name: "queue-size", Usage: "pause reading when `SIZE` waits for the destination", Default: "512MB", Commands: []string{"run"},
		Value: one(func(c *Config) *int64 { return &c.QueueSize }, size)},
	{Name: "drain-timeout", Usage: "go on sending for at most `LENGTH` after a signal to stop", Default: "10s", Commands: []string{"run"},
		Value: one(func(c *Config) *time.Duration { return &c.DrainTimeout }, duration)},
	{Name: "settle-on-exit", Usage: "at exit, send what still waits for more lines; for a state that is then thrown away", Commands: []string{"run"},
		Value: toggle(func(c *Config) *bool { return &c.SettleOnExit })},
	{Name: "scan-every", Usage: "look at every file each `LENGTH`; by default, less often the more files there are", Commands: []string{"run"},
		Value: one(func(c *Config) *time.Duration { return &c.ScanEvery }, duration)},
	{Name: "no-watch", Usage: "rely on scans alone, and take no file watches", Commands: []string{"run"},
		Value: toggle(func(c *Config) *bool { return &c.NoWatch })},

	{Name: "since", Usage: "only requests that end at or after `TIME`: 2h, 7d, yesterday, a date or RFC 3339", Commands: selecting,
		Value: one(func(c *Config) *time.Time { return &c.Since }, since)},
	{Name: "until", Usage: "only requests that end before `TIME`; a day counts whole", Commands: selecting,
		Value: one(func(c *Config) *time.Time { return &c.Until }, until)},
	{Name: "agent", Usage: "only the agent `NAME`; repeat it or use commas", Commands: selecting,
		Value: list(func(c *Config) *[]string { return &c.Agents }, text)},
	{Name: "model", Usage: "only the model `NAME`, which may be a glob", Commands: selecting,
		Value: list(func(c *Config) *[]string { return &c.Models }, text)},
	{Name: "session", Usage: "only the session `ID`, which may be shortened", Commands: selecting,
		Value: list(func(c *Config) *[]string { return &c.Sessions }, text)},

	{Name: PathsSetting, Usage: "files, folders, globs and archives to read", Commands: selecting,
		Value: paths(func(c *Config) *[]string { return &c.Paths })},
	{Name: "formats", Usage: "also read the YAML log formats in `PATH`, a file or folder", Commands: everywhere,
		Value: paths(func(c *Config) *[]string { return &c.Formats })},
}

// For lists the settings of a command.
func For(command string) []Setting {
	return slices.DeleteFunc(slices.Clone(Settings), func(s Setting) bool { return !slices.Contains(s.Commands, command) })
}

// Key is the setting's name in the YAML file.
func (s *Setting) Key() string { return strings.ReplaceAll(s.Name, "-", "_") }

// Variable is the setting's environment variable.
func (s *Setting) Variable() string { return "LLMTAIL_" + strings.ToUpper(s.Key()) }
