# The pi coding agent. docs/formats.md explains the keys.
agent: pi
locations:
  - ~/.pi/agent/sessions
  - $PI_CODING_AGENT_DIR/sessions
  - $PI_CODING_AGENT_SESSION_DIR

# One assistant message is one attempt, and both logs hold it in the same form.
retries: implied
start: message.timestamp
model: message.model
provider: message.provider
response_id: message.responseId
success: message.stopReason not in ["error", "aborted"]
error: message.errorMessage
error_type: 'message.stopReason == "aborted" ? "interrupted" : nil'
final: message.stopReason == "aborted"
# Zeros throughout mean that the provider reported no usage.
input_tokens: 'message.usage.totalTokens == 0 ? nil : total(message.usage.input, message.usage.cacheRead, message.usage.cacheWrite)'
cached_input_tokens: 'message.usage.totalTokens == 0 ? nil : total(message.usage.cacheRead)'
output_tokens: 'message.usage.totalTokens == 0 ? nil : total(message.usage.output)'

logs:
  - name: session
    where: ~/.pi/agent/sessions/*/*.jsonl
    gives: [prompt_id, model, success, duration_ms, attempt, retries, retry_total_delay_ms, request_setup_ms,
      input_tokens, cached_input_tokens, output_tokens]
    blind_spots: It dates no chunk. The provider's SDK retries unseen, unless retry.provider.maxRetries is 0.
    recognise: {cwd: "*", type: session, version: "*", id: "*", $stamp: null}
    time: timestamp
    rules:
      - match: {type: session}
        remember:
          session_id: id
          prompt_id: null
          project: cwd
          forked: 'parentSession == nil ? nil : time(timestamp)'
      # A fork repeats its parent's records with their old times.
      - match: {$forked: "*", type: message}
        if: time(timestamp) < $forked
        event: copy
      - match: {message.role: assistant, parentId: "*"}
        event: answer
      - match: {type: message, message.role: user}
        remember: {prompt_id: id}
        event: prompt
        time: [message.timestamp, timestamp]
      - match: {type: message, message.role: assistant}
        remember: {answered: timestamp}
        event: end
      - match: {type: message, message.stopReason: [stop, length, aborted]}
        event: prompt_end
      - match: {type: message, message.role: toolResult}
        event: tool_end
        tool_id: message.toolCallId
        tool: message.toolName
        start: $answered
        success: message.isError != true
      - match: {id: "*", parentId: "*"}
      - match: {type: [model_change, thinking_level_change]}

  - name: events
    where: a container's log
    switch: --mode json
    gives: [model, success, duration_ms, attempt, retries, retry_total_delay_ms, request_setup_ms,
      ttft_ms, first_output_ms, sampling_ms, first_byte_ms, ttft_to_answer_ms, max_chunk_gap_ms,
      input_tokens, cached_input_tokens, output_tokens]
    blind_spots: Needs a container runtime's timestamps. The provider's SDK retries unseen, unless retry.provider.maxRetries is 0.
    recognise:
      - {cwd: "*", type: session, version: "*", id: "*", $stamp: "*"}
      - {message.api: "*", message.stopReason: "*", type: [message_start, message_update, message_end]}
    rules:
      - match: {type: session}
        remember: {session_id: id, project: cwd, began: time(timestamp), answering: null, ended: null, shared: null}
      # Only the first line of a run names its session. Once answers overlap, several runs share the log.
      - match: {$began: "*", type: [message_start, message_update, message_end], message.role: assistant}
        if: message.timestamp != $answering && ($answering != nil || message.timestamp < ($ended ?? $began))
        remember: {shared: true}
      - match: {$shared: "*"}
        event: skip
      - match: {type: message_start, message.role: assistant}
        remember: {answering: message.timestamp}
      - match: {type: message_end, message.role: assistant}
        remember: {answering: null, ended: message.timestamp}
      - match: {type: message_update, assistantMessageEvent.type: [text_delta, toolcall_delta]}
        event: chunk
        text: assistantMessageEvent.delta
      - match: {type: message_update, assistantMessageEvent.type: thinking_delta}
        event: chunk
        reasoning: assistantMessageEvent.delta
      - match: {type: message_update, assistantMessageEvent.type: toolcall_start}
        event: chunk
      - match: {type: message_end, message.role: user}
        event: prompt
        time: message.timestamp
      # message_start comes with the response's headers, or with the failure.
      - match: {type: message_start, message.role: assistant}
        event: request
      - match: {type: message_start, message.role: assistant, message.errorMessage: null}
        event: chunk
        text: false
      - match: {type: message_end, message.role: assistant}
        event: end
      - match: {type: message_end, message.stopReason: [stop, length, aborted]}
        event: prompt_end
      - match: {type: auto_retry_start}
        event: retry
        retry_delay_ms: delayMs
        error: errorMessage
      - match: {type: tool_execution_start}
        event: tool_start
        tool_id: toolCallId
        tool: toolName
      - match: {type: tool_execution_end}
        event: tool_end
        tool_id: toolCallId
        success: isError != true
      - match: {type: turn_end, $stamp: "*"}
        event: answer
      - match:
          type: [message_update, message_start, message_end, turn_start, turn_end, agent_start, agent_end, auto_retry_end, tool_execution_update]
