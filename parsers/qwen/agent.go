// Package qwen takes the records of Qwen Code's logs and gives facts.
//
// Versions 0.x write a chat file, and on request a debug file, request logs, telemetry and stream-json.
// The 1.0 engine writes other logs altogether, which the files named v1 read.
package qwen

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const name = "qwen-code"

// Agent describes Qwen Code.
var Agent = &parsers.Agent{
	Agent: fact.Agent{
		Name: name, JoinWindow: fact.Second, NoteWindow: 500,
		Sources: []fact.Source{
			{Name: "chat", TimingRank: 1, IdentityRank: 1, Sees: fact.Anyone},
			{Name: "telemetry", TimingRank: 2, IdentityRank: 2, Sees: fact.Anyone, Batched: true},
			{Name: "request-log", TimingRank: 4, IdentityRank: 3, Sees: fact.Anyone},
			{Name: "stdout", TimingRank: 3, IdentityRank: 4, Sees: fact.Main},
			// Its warnings come before a request's end, and it may write nothing after it, so nothing waits for it.
			{Name: "debug", TimingRank: 5, IdentityRank: 5},
			{Name: "v1-segments", TimingRank: 6, IdentityRank: 6, Sees: fact.Main | fact.Subagent},
			{Name: "v1-stdout", TimingRank: 7, IdentityRank: 8, Sees: fact.Main, Witnesses: fact.Main},
			{Name: "v1-transcript", TimingRank: 8, IdentityRank: 7, Sees: fact.Main | fact.Subagent},
		},
	},
	Formats:   formats,
	Locations: locations,
}

const (
	tokenFields  = "input_tokens cached_input_tokens output_tokens "
	retryFields  = "attempt retries retry_total_delay_ms request_setup_ms "
	streamFields = "first_output_ms sampling_ms output_tokens_per_second "
	chunkFields  = "ttft_to_answer_ms max_chunk_gap_ms "
	streamSwitch = "--output-format stream-json --include-partial-messages"
)

var formats = []*parsers.Format{
	{
		Name: "chat", Recognise: isChat, New: func() parsers.Parser { return &chat{} },
		Guide: parsers.Guide{
			Where:      "~/.qwen/projects/*/chats/*.jsonl",
			Gives:      strings.Fields("duration_ms ttft_ms " + retryFields + streamFields + tokenFields),
			BlindSpots: "No TTFT before 0.21, or for an answer of tool calls alone. No interrupted requests, and no retries inside the provider's SDK.",
		},
	},
	{
		Name: "debug", Text: true, Recognise: isDebugEntry, New: func() parsers.Parser { return &debugLog{} },
		Guide: parsers.Guide{
			Where: "~/.qwen/debug/*.txt", Switch: "QWEN_DEBUG_LOG_FILE=1",
			Gives:      strings.Fields("retries retry_total_delay_ms"),
			BlindSpots: "It shows no success, so alone it gives retry records and no request.",
		},
	},
	{
		Name: "request-log", Recognise: isRequestLog, New: func() parsers.Parser { return &requestLog{} },
		Guide: parsers.Guide{
			Where: "<project>/logs/openai/*.json", Switch: "--openai-logging",
			Gives:      strings.Fields("attempt retries " + tokenFields),
			BlindSpots: "It dates only the end of each attempt.",
		},
	},
	{
		Name: "telemetry", Recognise: isTelemetry, New: func() parsers.Parser { return &telemetry{} },
		Guide: parsers.Guide{
			Where: "the file that telemetry.outfile names", Switch: "QWEN_TELEMETRY_ENABLED=true QWEN_TELEMETRY_OUTFILE=~/.qwen/telemetry.log",
			Gives:      strings.Fields("duration_ms ttft_ms " + retryFields + streamFields + tokenFields),
			BlindSpots: "It is written seconds late. No TTFT before 0.20.",
		},
	},
	{
		Name: "stdout", Recognise: isStdout, New: func() parsers.Parser { return &stdout{} },
		Guide: parsers.Guide{
			Where: "a container's log", Switch: streamSwitch,
			Gives:      strings.Fields("duration_ms ttft_ms " + streamFields + chunkFields + tokenFields),
			BlindSpots: "It shows no HTTP retry, sub-agent or side request, so ttft_ms needs the chat file too.",
		},
	},
	{
		Name: "v1-segments", Recognise: isV1Segment, New: func() parsers.Parser { return &v1Segments{} },
		Guide: parsers.Guide{
			Where:      "~/.qwen/logs/sessions/*/*/segments/*.jsonl",
			Gives:      strings.Fields("duration_ms"),
			BlindSpots: "Written by the 1.0 engine. It shows no retry, no chunk, and nothing of sub-agents that overlap.",
		},
	},
	{
		Name: "v1-transcript", Recognise: isV1Transcript, New: func() parsers.Parser { return &v1Transcript{} },
		Guide: parsers.Guide{
			Where:      "~/.qwen/projects/*/*.jsonl",
			Gives:      strings.Fields(tokenFields),
			BlindSpots: "Written by the 1.0 engine. It dates only the end of each request, up to a second late.",
		},
	},
	{
		Name: "v1-stdout", Recognise: isV1Stdout, New: func() parsers.Parser { return &v1Stdout{} },
		Guide: parsers.Guide{
			Where: "a container's log", Switch: streamSwitch,
			Gives:      strings.Fields("duration_ms ttft_ms " + retryFields + streamFields + chunkFields),
			BlindSpots: "Written by the 1.0 engine. It counts no tokens.",
		},
	},
	{Name: "subagent", Recognise: isSubagentFile, Guide: parsers.Guide{Where: "~/.qwen/projects/*/subagents/"}},
	{Name: "usage", Recognise: isUsageTotal, Guide: parsers.Guide{Where: "~/.qwen/usage_record.jsonl and ~/.qwen/usage/"}},
	{Name: "v1-run-log", Text: true, Recognise: isV1RunLog, Guide: parsers.Guide{Where: "~/.qwen/logs/runs/*/qwen.log"}},
}

// isSubagentFile knows a sub-agent's transcript, chunks and metadata. Its requests are all in the chat file.
func isSubagentFile(r *parsers.Record) bool {
	return r.JSON.Get("isSidechain").IsTrue() && isTranscript(r.JSON) ||
		r.JSON.Get("runId").IsString() && r.JSON.Get("round").Exists() && r.JSON.Get("v").Exists() ||
		r.JSON.Get("parentSessionId").IsString() && r.JSON.Get("subagentName").IsString()
}

// isUsageTotal knows the files that repeat the chat file's token counts.
func isUsageTotal(r *parsers.Record) bool {
	return r.JSON.Get("localMonth").IsString() && r.JSON.Get("apiDurationMs").Exists() ||
		r.JSON.Get("totalLatencyMs").Exists() && r.JSON.Get("models").IsObject() && r.JSON.Get("sessionId").IsString()
}

// isV1RunLog knows the text copy of the segments.
func isV1RunLog(r *parsers.Record) bool {
	return strings.HasSuffix(r.Path, "/qwen.log") && strings.Contains(r.Path, "logs/runs/") && r.Stamp == 0
}
