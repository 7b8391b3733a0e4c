# promtool's tests of configs/alerts.yaml. Samples are a minute apart.
rule_files: [../../../configs/alerts.yaml]

tests:
  # For an hour every request is in the bucket that ends at 1 s. Then those of most series are in the one that ends at 4 s.
  - name: regressions
    input_series:
      - series: 'llmtail_request_ttft_seconds{agent="a", model="slower", llmtail_mode="live"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x59 {{schema:0 count:118 buckets:[118 0 0]}}+{{schema:0 count:2 buckets:[0 0 2]}}x60'
      - series: 'llmtail_request_ttft_seconds{agent="a", model="steady", llmtail_mode="live"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x59 {{schema:0 count:118 buckets:[118 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x60'
      - series: 'llmtail_request_ttft_seconds{agent="a", model="too few now", llmtail_mode="live"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x59 {{schema:0 count:118 buckets:[118 0 0]}}+{{schema:0 count:0.5 buckets:[0 0 0.5]}}x60'
      - series: 'llmtail_request_ttft_seconds{agent="a", model="too few before", llmtail_mode="live"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:0.125 buckets:[0.125 0 0]}}x59 {{schema:0 count:7.375 buckets:[7.375 0 0]}}+{{schema:0 count:2 buckets:[0 0 2]}}x60'
      - series: 'llmtail_request_ttft_seconds{agent="a", model="old", llmtail_mode="backfill"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x59 {{schema:0 count:118 buckets:[118 0 0]}}+{{schema:0 count:2 buckets:[0 0 2]}}x60'
      - series: 'llmtail_request_first_output_seconds{agent="a", model="steady", llmtail_mode="live"}'
        values: '{{schema:0 count:0 buckets:[0 0 0]}}+{{schema:0 count:2 buckets:[2 0 0]}}x59 {{schema:0 count:118 buckets:[118 0 0]}}+{{schema:0 count:2 buckets:[0 0 2]}}x60'
    alert_rule_test:
      - {eval_time: 70m, alertname: LLMTTFTRegression}
      - eval_time: 90m
        alertname: LLMTTFTRegression
        exp_alerts:
          - exp_labels: {agent: a, model: slower, severity: warning}
            exp_annotations: {summary: 'slower in a: the median TTFT is 4.0 times that of the day before.'}
      - eval_time: 90m
        alertname: LLMFirstOutputRegression
        exp_alerts:
          - exp_labels: {agent: a, model: steady, severity: warning}
            exp_annotations: {summary: 'steady in a: the median time to first output is 4.0 times that of the day before.'}

  - name: retry storms
    input_series:
      - {series: 'llmtail_retries_total{agent="a", model="storm", llmtail_mode="live"}', values: 0+4x10 40x10}
      - {series: 'llmtail_requests_total{agent="a", model="storm", llmtail_mode="live"}', values: 0+2x20}
      - {series: 'llmtail_requests_total{agent="a", model="storm", llmtail_mode="backfill"}', values: 0+100x20}
      - {series: 'llmtail_retries_total{agent="a", model="none ends", llmtail_mode="live"}', values: 0+3x10 30x10}
      - {series: 'llmtail_retries_total{agent="a", model="busy", llmtail_mode="live"}', values: 0+4x20}
      - {series: 'llmtail_requests_total{agent="a", model="busy", llmtail_mode="live"}', values: 0+100x20}
      - {series: 'llmtail_retries_total{agent="a", model="few", llmtail_mode="live"}', values: 0+1x20}
      - {series: 'llmtail_retries_total{agent="a", model="old", llmtail_mode="backfill"}', values: 0+9x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: LLMRetryStorm
        exp_alerts:
          - exp_labels: {agent: a, model: storm, severity: warning}
            exp_annotations: {summary: 'storm in a: 20 retries in 5 minutes.'}
          - exp_labels: {agent: a, model: none ends, severity: warning}
            exp_annotations: {summary: 'none ends in a: 15 retries in 5 minutes.'}
      - {eval_time: 15m, alertname: LLMRetryStorm}

  - name: falling behind
    input_series:
      - {series: 'llmtail_behind_bytes{instance="behind"}', values: 5000000x20}
      - {series: 'llmtail_behind_bytes{instance="catches up"}', values: 900000000x7 0x12}
      - {series: 'llmtail_behind_bytes{instance="paused"}', values: 100x20}
      - {series: 'llmtail_paused{instance="paused", reason="queue"}', values: 1x20}
      - {series: 'llmtail_paused{instance="paused", reason="state"}', values: 0x20}
      - {series: 'llmtail_paused{instance="catches up", reason="queue"}', values: 0x20}
    alert_rule_test:
      - {eval_time: 6m, alertname: LlmtailFallingBehind}
      - eval_time: 15m
        alertname: LlmtailFallingBehind
        exp_alerts:
          - exp_labels: {instance: behind, severity: warning}
            exp_annotations: {summary: llmtail on behind has paused or is over 1 MB behind its logs. Its /healthz tells more.}
          - exp_labels: {instance: paused, severity: warning}
            exp_annotations: {summary: llmtail on paused has paused or is over 1 MB behind its logs. Its /healthz tells more.}

  - name: exporting
    input_series:
      - {series: 'llmtail_export_errors_total{instance="h", signal="traces"}', values: 0+2x30}
      - {series: 'llmtail_exported_items_total{instance="h", signal="traces"}', values: 7x30}
      - {series: 'llmtail_export_errors_total{instance="h", signal="logs"}', values: 0+2x30}
      - {series: 'llmtail_exported_items_total{instance="h", signal="logs"}', values: 0+5x30}
      - {series: 'llmtail_dropped_items_total{instance="h", signal="metrics", reason="refused"}', values: 0x4 3x25}
      - {series: 'llmtail_dropped_items_total{instance="h", signal="logs", reason="unsupported"}', values: 0+5x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: LlmtailCannotExport}
      - eval_time: 20m
        alertname: LlmtailCannotExport
        exp_alerts:
          - exp_labels: {instance: h, signal: traces, severity: warning}
            exp_annotations: {summary: llmtail on h cannot send traces. Its /healthz tells why.}
      - eval_time: 10m
        alertname: LlmtailDataRefused
        exp_alerts:
          - exp_labels: {instance: h, signal: metrics, reason: refused, severity: warning}
            exp_annotations: {summary: 'The destination refuses metrics from llmtail on h, which are lost. Its log tells why.'}
      - {eval_time: 25m, alertname: LlmtailDataRefused}
