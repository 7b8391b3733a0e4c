// Package codex reads the logs of Codex CLI: its rollouts, its text log and the output of exec --json.
// It takes their records and gives attempts, tool calls and prompts.
//
// Every thread is stated as a session of its own. A Child fact ties a sub-agent to its parent,
// so that a log that names the parent speaks for those that do not.
package codex

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Codex CLI.
var Agent = &parsers.Agent{
	Agent: fact.Agent{
		Name: "codex",
		Sources: []fact.Source{
			{Name: textLogFormat.Name, TimingRank: 1, IdentityRank: 2, Sees: fact.Anyone},
			// It tells of a request only at its end, by when the text log's retries have left under an id.
			{Name: rolloutFormat.Name, TimingRank: 2, IdentityRank: 1, Sees: fact.Anyone, Batched: true},
			// It shows only the failure of a turn, so nothing waits for it.
			{Name: execFormat.Name, TimingRank: 3, IdentityRank: 3, Batched: true},
		},
		JoinWindow: 750,
		NoteWindow: 150,
	},
	Formats:   []*parsers.Format{rolloutFormat, textLogFormat, execFormat},
	Locations: locations,
}

var rolloutFormat = &parsers.Format{
	Name:      "rollout",
	Recognise: isRollout,
	New:       func() parsers.Parser { return &rollout{} },
	Guide: parsers.Guide{
		Where: "~/.codex/sessions/<year>/<month>/<day>/rollout-<time>-<thread>.jsonl",
		Gives: []string{
			"prompt_id", "subagent", "model", "success", "duration_ms", "retries", "first_output_ms", "sampling_ms",
			"input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "HTTP retries leave no trace, so there is no TTFT or attempt count, and only broken streams are listed as retries. " +
			"No first output before 0.155, or for an answer that opens with a tool call.",
	},
}

var textLogFormat = &parsers.Format{
	Name:      "text-log",
	Text:      true,
	Recognise: isTextLog,
	New:       func() parsers.Parser { return &textLog{} },
	Guide: parsers.Guide{
		Where:  "the stderr of codex exec, or codex-tui.log in log_dir",
		Switch: "RUST_LOG=warn,codex_core=info,codex_otel.log_only=info",
		Gives: []string{
			"prompt_id", "subagent", "model", "success", "duration_ms", "attempt", "retries", "retry_total_delay_ms", "request_setup_ms",
			"ttft_ms", "first_output_ms", "sampling_ms", "first_byte_ms", "ttft_to_answer_ms", "max_chunk_gap_ms",
			"input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "0.98 needs RUST_LOG=info. Before 0.169, only the rollouts tell that a thread is a sub-agent. " +
			"Attempts over the WebSocket transport are not timed.",
	},
}

var execFormat = &parsers.Format{
	Name:      "exec-json",
	Recognise: isExecOutput,
	New:       func() parsers.Parser { return &execOutput{} },
	Guide: parsers.Guide{
		Where:      "the container's stdout",
		Switch:     "exec --json",
		Gives:      []string{"success"},
		BlindSpots: "Needs a container runtime's timestamps. Shows only the request that failed a turn, and no timings.",
	},
}

func locations(home parsers.Home) []string {
	roots := []string{filepath.Join(home.Dir, ".codex")}
	if moved := home.Getenv("CODEX_HOME"); moved != "" {
		roots = append(roots, moved)
	}
	var found []string
	for _, root := range roots {
		for _, place := range []string{"sessions", "archived_sessions", filepath.Join("log", tuiLog)} {
			found = append(found, filepath.Join(root, place))
		}
		if dir := logDir(home, root); dir != "" {
			found = append(found, filepath.Join(dir, tuiLog))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

const tuiLog = "codex-tui.log"

// logDir is the folder that a Codex home's settings name for the text log, or "".
func logDir(home parsers.Home, root string) string {
	var settings struct {
		LogDir string `toml:"log_dir"`
	}
	if err := toml.Unmarshal(home.ReadFile(filepath.Join(root, "config.toml")), &settings); err != nil {
		// Codex does not start with such settings either.
		return ""
	}
	switch dir := settings.LogDir; {
	case dir == "" || filepath.IsAbs(dir):
		return dir
	case dir == "~" || strings.HasPrefix(dir, "~/"):
		return filepath.Join(home.Dir, dir[1:])
	default:
		return filepath.Join(root, dir)
	}
}
