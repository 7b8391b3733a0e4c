# Prometheus alert rules. docs/backends.md explains them. Only live metrics count, so a backfill raises none.
groups:
  - name: llm-requests
    rules:
      - alert: LLMTTFTRegression
        expr: |
          histogram_quantile(0.5, sum by (agent, model) (increase(llmtail_request_ttft_seconds{llmtail_mode="live"}[30m] anchored)))
            / histogram_quantile(0.5, sum by (agent, model) (increase(llmtail_request_ttft_seconds{llmtail_mode="live"}[1d] anchored offset 30m))) > 2
          and histogram_count(sum by (agent, model) (increase(llmtail_request_ttft_seconds{llmtail_mode="live"}[30m] anchored))) >= 20
          and histogram_count(sum by (agent, model) (increase(llmtail_request_ttft_seconds{llmtail_mode="live"}[1d] anchored offset 30m))) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} in {{ $labels.agent }}: the median TTFT is {{ printf "%.1f" $value }} times that of the day before.'

      # For agents whose logs give no TTFT. It includes retries, so the two are never pooled.
      - alert: LLMFirstOutputRegression
        expr: |
          histogram_quantile(0.5, sum by (agent, model) (increase(llmtail_request_first_output_seconds{llmtail_mode="live"}[30m] anchored)))
            / histogram_quantile(0.5, sum by (agent, model) (increase(llmtail_request_first_output_seconds{llmtail_mode="live"}[1d] anchored offset 30m))) > 2
          and histogram_count(sum by (agent, model) (increase(llmtail_request_first_output_seconds{llmtail_mode="live"}[30m] anchored))) >= 20
          and histogram_count(sum by (agent, model) (increase(llmtail_request_first_output_seconds{llmtail_mode="live"}[1d] anchored offset 30m))) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} in {{ $labels.agent }}: the median time to first output is {{ printf "%.1f" $value }} times that of the day before.'

      # `unless`, because in a bad storm no request ends at all.
      - alert: LLMRetryStorm
        expr: |
          sum by (agent, model) (increase(llmtail_retries_total{llmtail_mode="live"}[5m] anchored)) >= 10
          unless
          sum by (agent, model) (increase(llmtail_retries_total{llmtail_mode="live"}[5m] anchored))
            < sum by (agent, model) (increase(llmtail_requests_total{llmtail_mode="live"}[5m] anchored)) / 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} in {{ $labels.agent }}: {{ $value }} retries in 5 minutes.'

  # These need `llmtail run --listen` to be scraped.
  - name: llmtail
    rules:
      - alert: LlmtailFallingBehind
        expr: llmtail_behind_bytes > 1e6 or max without (reason) (llmtail_paused) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'llmtail on {{ $labels.instance }} has paused or is over 1 MB behind its logs. Its /healthz tells more.'

      - alert: LlmtailCannotExport
        expr: increase(llmtail_export_errors_total[5m]) > 0 unless increase(llmtail_exported_items_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'llmtail on {{ $labels.instance }} cannot send {{ $labels.signal }}. Its /healthz tells why.'

      - alert: LlmtailDataRefused
        expr: increase(llmtail_dropped_items_total{reason="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The destination refuses {{ $labels.signal }} from llmtail on {{ $labels.instance }}, which are lost. Its log tells why.'
