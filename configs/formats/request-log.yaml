# A plain log of requests that any agent or gateway can write. docs/formats.md describes it.
agent: request-log
where: the file that you name
gives: [prompt_id, model, success, duration_ms, attempt, retries, retry_total_delay_ms, request_setup_ms,
  ttft_ms, first_output_ms, sampling_ms, first_byte_ms, ttft_to_answer_ms, max_chunk_gap_ms,
  input_tokens, cached_input_tokens, output_tokens]
blind_spots: Requests that overlap within one prompt are timed only if they have a request_id.
recognise: {prompt_id: "*", ts: "*", event: [request, chunk, retry, end]}

time: ts
prompt_id: prompt_id
request_id: request_id
session_id: session_id
subagent: subagent
model: model
provider: provider
response_id: response_id
streamed: stream
status_code: [status_code, error.status_code, status]
error_type: [error_type, error.type]
error: [error_message, error.message, error]

rules:
  - match: {event: chunk}
    event: chunk
    raw: [chunk, data, raw]
    text: [text, content]
    reasoning: reasoning
  - match: {event: request}
    event: request
  - match: {event: retry}
    event: retry
    retry_delay_ms: [retry_delay_ms, delay_ms]
  - match: {event: end}
    event: end
    success:
      - success
      - 'lower(string(status)) in ["error", "failed", "failure", "aborted", "cancelled", "canceled", "timeout"] ? false : nil'
    # usage may be that of OpenAI Chat, OpenAI Responses, Anthropic or Gemini.
    input_tokens:
      - input_tokens
      - usage.prompt_tokens
      - usage.promptTokenCount
      - total(usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)
    cached_input_tokens:
      - cached_input_tokens
      - usage.prompt_tokens_details.cached_tokens
      - usage.input_tokens_details.cached_tokens
      - usage.cache_read_input_tokens
      - usage.cachedContentTokenCount
    output_tokens:
      - output_tokens
      - usage.completion_tokens
      - usage.output_tokens
      - total(usage.candidatesTokenCount, usage.thoughtsTokenCount)
