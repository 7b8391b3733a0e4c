package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xrash/smetrics"
	"go.yaml.in/yaml/v3"
)

const systemFile = "/etc/llmtail/llmtail.yaml"

// defaultFile is the user's file if there is one, else the system's, else "".
func (s Sources) defaultFile() string {
	userFolder := cmp.Or(s.Getenv("XDG_CONFIG_HOME"), filepath.Join(s.Home, ".config"))
	for _, file := range []string{filepath.Join(userFolder, "llmtail", "llmtail.yaml"), systemFile} {
		if _, err := os.Stat(file); err == nil && filepath.IsAbs(file) {
			return file
		}
	}
	return ""
}

// readFile returns the entries of every command, so that any command finds a mistake in the file.
func readFile(file string) ([]entry, error) {
	if file == "" {
		return nil, nil
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer f.Close()

	var entries []entry
	var problems []error
	lines := map[*Setting]int{}
	for decoder := yaml.NewDecoder(f); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return entries, errors.Join(problems...)
		} else if err != nil {
			return nil, syntaxError(file, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && !isNull(root) {
			return nil, fmt.Errorf("%s:%d: expected lines of the form `key: value`", file, root.Line)
		}
		for i := 0; i < len(root.Content); i += 2 {
			key := root.Content[i]
			e, err := readEntry(key.Value, root.Content[i+1])
			e.place = fmt.Sprintf("%s:%d: %s", file, key.Line, key.Value)
			switch first := lines[e.setting]; {
			case err != nil:
				problems = append(problems, fmt.Errorf("%s: %w", e.place, err))
			case first != 0:
				problems = append(problems, fmt.Errorf("%s: already set on line %d", e.place, first))
			case e.texts != nil:
				entries, lines[e.setting] = append(entries, e), key.Line
			}
		}
	}
}

// syntaxError gives the parser's message the form of the others, and names what usually lies behind it.
func syntaxError(file string, err error) error {
	place, message := file, strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, hasLine := strings.CutPrefix(message, "line "); hasLine {
		line, cause, _ := strings.Cut(rest, ": ")
		place, message = file+":"+line, cause
	}
	return fmt.Errorf("%s: %s; write `key: value` with plain spaces, not tabs, and quote a value that begins with a symbol", place, message)
}

// readEntry gives no texts for a key without a value.
func readEntry(key string, value *yaml.Node) (entry, error) {
	e := entry{setting: named(strings.ReplaceAll(strings.ToLower(key), "_", "-"))}
	switch {
	case e.setting == nil:
		return e, fmt.Errorf("unknown key%s", Suggest(key, Keys()))
	case e.setting.PerCall:
		return e, fmt.Errorf("this is for one call only: use --%s", e.setting.Name)
	case isNull(value):
		return e, nil
	}
	var err error
	e.texts, err = readTexts(value, e.setting.Value.arePairs)
	return e, err
}

// readTexts reads a value, a list of values or, where pairs are wanted, their mapping.
func readTexts(value *yaml.Node, arePairs bool) ([]string, error) {
	value = cmp.Or(value.Alias, value)
	items, texts := []*yaml.Node{value}, []string{}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		var pairs map[string]string
		switch item = cmp.Or(item.Alias, item); {
		case isNull(item):
		case item.Kind == yaml.ScalarNode:
			texts = append(texts, item.Value)
		case arePairs && item.Decode(&pairs) == nil:
			for _, name := range slices.Sorted(maps.Keys(pairs)) {
				texts = append(texts, name+"="+pairs[name])
			}
		default:
			return nil, errors.New("expected a value or a list of values")
		}
	}
	return texts, nil
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

// Keys lists the keys of the YAML file.
func Keys() (keys []string) {
	for _, s := range Settings {
		if !s.PerCall && !slices.Contains(keys, s.Key()) {
			keys = append(keys, s.Key())
		}
	}
	return keys
}

// Suggest ends a message about an unknown word with the nearest known one, if any is near.
func Suggest(word string, known []string) string {
	best, bestScore := "", 0.85
	for _, candidate := range known {
		if score := smetrics.JaroWinkler(strings.Trim(strings.ToLower(word), "-"), strings.Trim(candidate, "-"), 0.7, 4); score > bestScore {
			best, bestScore = "; did you mean "+candidate+"?", score
		}
	}
	return best
}
