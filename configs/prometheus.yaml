# Prometheus for llmtail. docs/backends.md explains it. It goes with these flags:
#
#   --web.enable-otlp-receiver
#   --storage.tsdb.retention.time=90d
#   --enable-feature=created-timestamp-zero-ingestion,exemplar-storage

global:
  scrape_interval: 15s

storage:
  tsdb:
    # How far back a backfill may reach. Keep the retention longer.
    out_of_order_time_window: 60d

rule_files: [alerts.yaml]

scrape_configs:
  # `llmtail run --listen 9464`: its own health, and the request metrics.
  - job_name: llmtail
    scrape_native_histograms: true
    static_configs:
      - targets: ["localhost:9464"]
    metric_relabel_configs:
      # These are also sent over OTLP, and would count twice. Remove the rule if that leads to another backend.
      - source_labels: [llmtail_pushed]
        regex: "true"
        action: drop
