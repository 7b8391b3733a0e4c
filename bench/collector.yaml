# The Collector as a careful user would tune it: it drops lines by substring before parsing, and sends large uncompressed batches.
receivers:
  file_log:
    include: [{{printf "%q" (print .Dir "/**")}}]
    start_at: beginning
    include_file_name: false
    max_log_size: 4MiB
    initial_buffer_size: 256KiB
    max_concurrent_files: 8192
    poll_interval: 2s
    operators:
      - {type: filter, expr: 'not (body contains {{printf "%q" .Marker}})'}
      {{- if .IsContainer}}
      - {type: regex_parser, regex: '^(?P<time>\S+) (?P<stream>\S+) (?P<tag>\S) (?P<log>.*)$'}
      - {type: json_parser, parse_from: attributes.log, parse_to: body}
      - {type: remove, field: attributes.log}
      {{- else if .IsText}}
      - {type: regex_parser, regex: '^(?P<time>\S+) \[(?P<level>\w+)\] '}
      {{- else}}
      - {type: json_parser, parse_to: body}
      {{- end}}
processors:
  batch: {send_batch_size: 2048}
exporters:
  otlp_grpc:
    endpoint: {{.Sink}}
    tls: {insecure: true}
    compression: none
    sending_queue: {block_on_overflow: true}
service:
  telemetry: {metrics: {level: none}, logs: {level: warn}}
  pipelines:
    logs: {receivers: [file_log], processors: [batch], exporters: [otlp_grpc]}
