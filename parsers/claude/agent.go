// Package claude reads the logs of Claude Code: its transcripts, its debug log and its stream-json
// output. It takes their records and gives attempts, notes, tool calls and prompts.
package claude

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Claude Code.
var Agent = &parsers.Agent{
	Agent: fact.Agent{
		Name: "claude-code",
		Sources: []fact.Source{
			// The transcript outranks the stream because it also shows the re-sends that have no backoff.
			{Name: transcriptFormat.Name, TimingRank: 1, IdentityRank: 1, Sees: fact.Anyone},
			{Name: streamFormat.Name, TimingRank: 2, IdentityRank: 2, Sees: fact.Main | fact.Subagent},
			// Older debug logs show no attempts, so silence proves nothing: only a start counts as evidence.
			{Name: debugFormat.Name, TimingRank: 3, IdentityRank: 3, Sees: fact.Anyone},
		},
		JoinWindow: 300,
		NoteWindow: 80,
		// A fork made in the terminal UI of an older release does not mark what it copies.
		HiddenForks: true,
	},
	Formats:   []*parsers.Format{transcriptFormat, streamFormat, debugLinkFormat, debugFormat, subagentMetaFormat},
	Locations: locations,
}

var transcriptFormat = &parsers.Format{
	Name:      "transcript",
	Recognise: isTranscript,
	New:       func() parsers.Parser { return &transcript{} },
	Guide: parsers.Guide{
		Where: "~/.claude/projects/<project>/<session>.jsonl",
		Gives: []string{
			"prompt_id", "subagent", "model", "success", "duration_ms", "attempt", "retries", "retry_total_delay_ms", "request_setup_ms",
			"ttft_ms", "first_output_ms", "sampling_ms", "input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "No TTFT for an answer that opens with text. No start time on 2.1.200 and older. " +
			"The status and delay of a retry are often missing.",
	},
}

var streamFormat = &parsers.Format{
	Name:      "stream",
	Recognise: isStream,
	New:       func() parsers.Parser { return &stream{} },
	Guide: parsers.Guide{
		Where:  "the container's stdout",
		Switch: "-p --output-format stream-json --verbose --include-partial-messages",
		Gives: []string{
			"subagent", "model", "success", "duration_ms", "attempt", "retries", "retry_total_delay_ms", "request_setup_ms",
			"ttft_ms", "first_output_ms", "sampling_ms", "first_byte_ms", "ttft_to_answer_ms", "max_chunk_gap_ms",
			"input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "Needs a container runtime's timestamps. Sub-agents are not timed. A re-send without backoff can go unseen.",
	},
}

var debugFormat = &parsers.Format{
	Name:      "debug",
	Text:      true,
	Recognise: isDebugLog,
	New:       func() parsers.Parser { return &debugLog{} },
	Guide: parsers.Guide{
		Where:      "~/.claude/debug/<session>.txt",
		Switch:     "--debug",
		Gives:      []string{"duration_ms", "attempt", "retries", "retry_total_delay_ms", "request_setup_ms", "first_byte_ms"},
		BlindSpots: "Only adds to a transcript. A line that could belong to two concurrent requests is not used.",
	},
}

// debugLinkFormat is the link to the newest debug log, which is also there under its session's id.
var debugLinkFormat = &parsers.Format{
	Name:      "debug-link",
	Text:      true,
	Recognise: func(r *parsers.Record) bool { return strings.HasSuffix(r.Path, "debug/latest") && isDebugLog(r) },
}

var subagentMetaFormat = &parsers.Format{
	Name: "subagent-meta",
	Recognise: func(r *parsers.Record) bool {
		return strings.HasSuffix(r.Path, ".meta.json") && strings.HasPrefix(path.Base(r.Path), "agent-") &&
			r.JSON.Get("agentType").IsString() && !r.JSON.Get("parentSessionId").Exists()
	},
}

func locations(home parsers.Home) []string {
	roots := []string{filepath.Join(home.Dir, ".claude")}
	if moved := home.Getenv("CLAUDE_CONFIG_DIR"); moved != "" && filepath.Clean(moved) != roots[0] {
		roots = append(roots, moved)
	}
	const debugVariable = "CLAUDE_CODE_DEBUG_LOGS_DIR"
	var found []string
	if moved := home.Getenv(debugVariable); moved != "" {
		found = append(found, moved)
	}
	for _, root := range roots {
		found = append(found, filepath.Join(root, "projects"), filepath.Join(root, "debug"))
		settings := home.ReadFile(filepath.Join(root, "settings.json"))
		if moved := gjson.GetBytes(settings, "env."+debugVariable).Str; filepath.IsAbs(moved) {
			found = append(found, moved)
		}
	}
	return found
}
