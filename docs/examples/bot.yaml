agent: bot
recognise: ' bot\.llm '
pattern: '^(?P<at>\S+ \S+) \w+ bot\.llm '
time: at
time_format: 02.01.2006 15:04:05.000
time_zone: UTC
rules:
  - match: 'job (?P<job>\S+) started'
    remember: {prompt_id: job}
    event: prompt
  - match: 'calling (?P<name>\S+)'
    event: request
    model: name
  - match: 'HTTP (?P<code>\d+), waiting (?P<seconds>[\d.]+)s'
    event: retry
    status_code: code
    retry_delay_ms: seconds * 1000
  - match: first token
    event: chunk
  - match: 'done, (?P<count>\d+) tokens'
    event: end
    output_tokens: count
