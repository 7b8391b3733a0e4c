// Package gemini reads the logs of Gemini CLI: its chat files, debug file, telemetry file,
// activity log and stream-json output. It takes their records and gives facts.
package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	chatSource      = "chat"
	debugSource     = "debug"
	telemetrySource = "telemetry"
	activitySource  = "activity"
	containerSource = "container"
	// stdoutSource is the container's stream saved without its stderr, so with no word of retries.
	stdoutSource = "stdout"
)

// Agent describes Gemini CLI.
var Agent = &parsers.Agent{
	Agent: fact.Agent{
		Name: "gemini-cli",
		Sources: []fact.Source{
			{Name: activitySource, TimingRank: 1, IdentityRank: 3, Sees: fact.Anyone},
			{Name: telemetrySource, TimingRank: 2, IdentityRank: 1, Sees: fact.Anyone, Batched: true},
			{Name: chatSource, TimingRank: 3, IdentityRank: 2, Sees: fact.Main | fact.Subagent},
			{Name: containerSource, TimingRank: 4, IdentityRank: 4, Sees: fact.Main, Witnesses: fact.Main},
			{Name: stdoutSource, TimingRank: 5, IdentityRank: 5, Sees: fact.Main},
			{Name: debugSource, TimingRank: 6, IdentityRank: 6, Sees: fact.Main, Witnesses: fact.Main},
		},
		JoinWindow: 300,
		NoteWindow: 500,
	},
	Formats:   []*parsers.Format{chatFormat, debugFormat, telemetryFormat, activityFormat, containerFormat},
	Locations: locations,
}

func locations(home parsers.Home) []string {
	root := cmp.Or(home.Getenv("GEMINI_CLI_HOME"), home.Dir)
	paths := []string{
		filepath.Join(root, ".gemini", "tmp", "*", "chats"),
		// The macOS sandbox moves the chats.
		filepath.Join(root, ".cache", ".gemini", "tmp", "*", "chats"),
	}
	settings := pretty.Spec(home.ReadFile(filepath.Join(root, ".gemini", "settings.json"))) // It may have comments.
	outfile := os.Expand(gjson.GetBytes(settings, "telemetry.outfile").Str, func(name string) string {
		if name == "HOME" {
			return home.Dir
		}
		return home.Getenv(name)
	})
	for _, path := range []string{
		cmp.Or(home.Getenv("GEMINI_TELEMETRY_OUTFILE"), outfile),
		home.Getenv("GEMINI_DEBUG_LOG_FILE"),
		home.Getenv("GEMINI_CLI_ACTIVITY_LOG_TARGET"),
	} {
		// A relative path is below wherever the agent was started.
		if filepath.IsAbs(path) {
			paths = append(paths, path)
		}
	}
	return paths
}
