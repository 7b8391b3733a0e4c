# Makes collector.yaml read what `llmtail --output FILE` writes, in place of listening: give it as a second --config.

receivers:
  file_log:
    include: ["${env:OTLP_FILE}"]
    start_at: beginning

connectors:
  otlpjson:

# A file cannot be told to send again, so here the Collector waits out an outage itself.
exporters:
  otlp_grpc/jaeger:
    retry_on_failure: {enabled: true, max_elapsed_time: 0s}
  otlp_http/prometheus:
    retry_on_failure: {enabled: true, max_elapsed_time: 0s}

service:
  pipelines:
    logs/file:
      receivers: [file_log]
      exporters: [otlpjson]
    traces:
      receivers: [otlpjson]
    metrics:
      receivers: [otlpjson]
    logs:
      receivers: [otlpjson]
