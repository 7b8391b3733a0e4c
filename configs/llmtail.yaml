# llmtail's settings. None is required: remove the # in front of those that you need.
# A setting that has a default shows it, and the others show an example.
#
# llmtail reads --config FILE, else $LLMTAIL_CONFIG, else ~/.config/llmtail/llmtail.yaml,
# else /etc/llmtail/llmtail.yaml. Flags beat LLMTAIL_* variables, which beat this file.
# Relative paths start from this file's folder. `llmtail doctor` checks the result.

## What to read

# Files, folders, globs and archives. With none, where each agent writes for the current user.
#paths: [/var/log/pods, ~/agent-logs]

# Log formats of your own: YAML files, or folders of them.
#formats: [formats]

# For `run` and `doctor`: every user's agent folders, or those in the homes that a glob matches.
#all_users: false
#homes: ["/srv/homes/*"]

## Which requests

# These hold for every command that reads logs, reports included. Time goes by a request's end.
#since: 7d
#until: 2027-12-31
#agent: [qwen-code, claude-code]
#model: ["qwen3*"]
#session: [3fa85f64]

## Where to send

# With neither of these two, nothing leaves the machine. OTEL_EXPORTER_OTLP_* variables work too.
#endpoint: http://localhost:4317
#output: otlp.jsonl

# grpc, http/protobuf or http/json. Unless set, port 4317 means grpc.
#protocol: grpc

# Add `requests` for a log record with each request's whole row.
#signals: [traces, logs, metrics]

# Keep this file private if it holds a token.
#header: {Authorization: Bearer TOKEN}

# gzip or none, and how long one try may take.
#compression: none
#timeout: 10s

# An endpoint without a scheme uses TLS unless it is insecure. A certificate and its key make TLS mutual.
#insecure: false
#ca_file: ca.pem
#cert_file: client.pem
#key_file: client.key

## Metrics

# For a backend without exponential histograms.
#explicit_buckets: false

# What splits the series besides agent and model, or `none`.
#point_attributes: [user.name, k8s.namespace.name]

# Beyond this many series, requests count in overflow series.
#max_series: 10000

## run

# Serves /metrics and /healthz. A bare port means loopback, and :9464 every interface.
#listen: 9464

# Unless set, systemd's STATE_DIRECTORY, else $XDG_STATE_HOME/llmtail, else this.
#state_dir: ~/.local/state/llmtail

# Refuse to start without endpoint, output or listen.
#require_destination: false

# Reading pauses when this much waits for the destination.
#queue_size: 512MB

# How long to go on sending after a signal to stop.
#drain_timeout: 10s

# At exit, also send what still waits for more lines. Only for a state that is then thrown away.
#settle_on_exit: false

# How often to look at every file. Unless set, less often the more files there are.
#scan_every: 5s

# Rely on those scans alone, and take no file watches.
#no_watch: false

## backfill

# The distance between metric points on the logs' time axis.
#step: 60s

# At most this many spans, records and points a second. Unless set, there is no limit.
#rate: 5000

# Give up on a destination that has been unavailable for this long.
#retry_for: 30s

## report

# One row for each model, agent, day or project.
#by: model
