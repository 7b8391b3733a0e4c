# Jaeger 2 with traces in memory, on ports that leave the usual ones to a Collector on the same host.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: localhost:5317

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

extensions:
  jaeger_storage:
    backends:
      traces:
        memory: {max_traces: 100000}
  jaeger_query:
    storage: {traces: traces}
    http:
      endpoint: localhost:16686
    grpc:
      endpoint: localhost:16685

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics: {level: none}
