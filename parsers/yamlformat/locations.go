package yamlformat

import (
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"llmtail/parsers"
)

func (l *loader) locations(node *yaml.Node) func(parsers.Home) []string {
	var patterns []string
	for _, item := range l.list(node) {
		text := l.text(item)
		if !strings.HasPrefix(text, "~/") && !strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "/") && !filepath.IsAbs(text) {
			l.fail(item, "a location begins with /, ~/ or a $VARIABLE")
		}
		patterns = append(patterns, text)
	}
	return func(home parsers.Home) (paths []string) {
		for _, text := range patterns {
			if path := locate(home, text); filepath.IsAbs(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
		return paths
	}
}

// locate gives "" if the location needs a variable that is not set.
func locate(home parsers.Home, text string) string {
	isComplete := true
	text = os.Expand(text, func(name string) string {
		setting := home.Dir
		if name != "HOME" {
			setting = home.Getenv(name)
		}
		isComplete = isComplete && setting != ""
		return setting
	})
	if !isComplete {
		return ""
	}
	if rest, isInHome := strings.CutPrefix(text, "~/"); isInHome {
		return filepath.Join(home.Dir, rest)
	}
	return text
}
