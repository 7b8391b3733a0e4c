agent: gateway
locations: /var/log/gateway/*.jsonl
recognise: {logger: llm-gateway}
retries: announced # This gateway never retries, so its TTFT is a true one.
rules:
  - match: {msg: completed}
    event: end
    time: ts
    prompt_id: trace.id
    model: upstream.model
    status_code: upstream.status
    duration_ms: latency.total * 1000
    ttft_ms: latency.first_token * 1000
    input_tokens: total(usage.fresh, usage.cached)
    output_tokens: usage.out
