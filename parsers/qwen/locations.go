package qwen

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"llmtail/parsers"
)

// locations follows the variables and the user's settings that move the logs. A relative path depends on
// the agent's working folder, as the default folder of request logs does, so it must be named.
func locations(home parsers.Home) []string {
	config := cmp.Or(absolute(home, home.Getenv("QWEN_HOME")), filepath.Join(home.Dir, ".qwen"))
	settings := home.ReadFile(filepath.Join(config, "settings.json"))
	setting := func(key string) string { return absolute(home, gjson.GetBytes(settings, key).Str) }
	base := cmp.Or(absolute(home, home.Getenv("QWEN_RUNTIME_DIR")), setting("advanced.runtimeOutputDir"), config)
	paths := []string{
		filepath.Join(base, "projects"),
		filepath.Join(base, "debug"),
		filepath.Join(base, "logs", "sessions"),
		cmp.Or(absolute(home, home.Getenv("QWEN_TELEMETRY_OUTFILE")), setting("telemetry.outfile"), filepath.Join(config, "telemetry.log")),
		setting("model.openAILoggingDir"),
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// absolute expands a leading home folder, and gives "" for a relative path.
func absolute(home parsers.Home, path string) string {
	for _, prefix := range [...]string{"~", "$HOME", "${HOME}"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok && (rest == "" || rest[0] == '/' || rest[0] == '\\') {
			return filepath.Join(home.Dir, rest)
		}
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}
