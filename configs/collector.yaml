# An OpenTelemetry Collector between llmtail and Jaeger and Prometheus. docs/backends.md explains it.
#
# Nothing here batches, queues or retries, so llmtail gets the backend's own answer. A backfill needs that:
# a Collector that batches answers 200, and then loses what Prometheus refuses.
# `llmtail run` needs no more, because it keeps a queue on disk.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:4317
      http:
        endpoint: localhost:4318

exporters:
  otlp_grpc/jaeger:
    endpoint: localhost:5317
    tls: {insecure: true}
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
  otlp_http/prometheus:
    endpoint: http://localhost:9090/api/v1/otlp
    sending_queue: {enabled: false}
    retry_on_failure: {enabled: false}
  # Prints the retry records. Put your log store here.
  debug:
    verbosity: normal

service:
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [otlp_grpc/jaeger]
    metrics:
      receivers: [otlp]
      exporters: [otlp_http/prometheus]
    logs:
      receivers: [otlp]
      exporters: [debug]
