package yamlformat

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxMistakes = 10
	// maxNodes bounds what aliases can make of a small file.
	maxNodes = 20_000
)

// loader reads the nodes of one file and gathers its mistakes. Its methods take a nil node for one that is absent.
type loader struct {
	file     string
	isLazy   bool
	visited  int
	mistakes []mistake
}

type mistake struct {
	line    int
	message string
}

// entries is a YAML mapping, without the keys that have no value.
type entries map[string]*yaml.Node

func (l *loader) fail(at *yaml.Node, format string, args ...any) {
	if m := (mistake{at.Line, fmt.Sprintf(format, args...)}); len(l.mistakes) < maxMistakes && !slices.Contains(l.mistakes, m) {
		l.mistakes = append(l.mistakes, m)
	}
}

func (l *loader) err() error {
	slices.SortStableFunc(l.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	errs := make([]error, len(l.mistakes))
	for i, m := range l.mistakes {
		errs[i] = fmt.Errorf("%s:%d: %s", l.file, m.line, m.message)
	}
	return errors.Join(errs...)
}

var yamlComplaint = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func (l *loader) syntaxError(err error) error {
	// The library names no line for a mistake on the first.
	parts := yamlComplaint.FindStringSubmatch(err.Error())
	return fmt.Errorf("%s:%s: %s", l.file, cmp.Or(parts[1], "1"), parts[2])
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

// children resolves aliases.
func (l *loader) children(node *yaml.Node) []*yaml.Node {
	if l.visited += len(node.Content); l.visited > maxNodes {
		l.fail(node, "the file holds more than %d keys and values", maxNodes)
		return nil
	}
	children := make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		children[i] = cmp.Or(child.Alias, child)
	}
	return children
}

type pair struct{ key, value *yaml.Node }

func (l *loader) pairs(node *yaml.Node) []pair {
	if node == nil {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		l.fail(node, "expected entries of the form `key: value`")
		return nil
	}
	var pairs []pair
	lines := map[string]int{}
	for two := range slices.Chunk(l.children(node), 2) {
		key := l.text(two[0])
		if first := lines[key]; first != 0 {
			l.fail(two[0], "%s is already set on line %d", key, first)
		}
		lines[key], pairs = two[0].Line, append(pairs, pair{two[0], two[1]})
	}
	return pairs
}

var keySpelling = strings.NewReplacer("-", "_", "recognize", "recognise")

func keyOf(node *yaml.Node) string { return keySpelling.Replace(strings.ToLower(node.Value)) }

func (l *loader) mapping(node *yaml.Node, known []string) entries {
	found := entries{}
	for _, p := range l.pairs(node) {
		switch key := keyOf(p.key); {
		case !slices.Contains(known, key):
			l.fail(p.key, "unknown key %q; the keys here are %s", p.key.Value, strings.Join(known, ", "))
		case found[key] != nil:
			l.fail(p.key, "%s is already set on line %d", key, found[key].Line)
		case !isNull(p.value):
			found[key] = p.value
		}
	}
	return found
}

func (l *loader) require(node *yaml.Node, in entries, key string) *yaml.Node {
	if in[key] == nil && node.Kind == yaml.MappingNode {
		l.fail(node, "%s is missing", key)
	}
	return in[key]
}

// list takes a single value for a list of one.
func (l *loader) list(node *yaml.Node) []*yaml.Node {
	switch {
	case node == nil:
		return nil
	case node.Kind != yaml.SequenceNode:
		return []*yaml.Node{node}
	case len(node.Content) == 0:
		l.fail(node, "the list is empty")
	}
	return l.children(node)
}

func (l *loader) text(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	if node.Kind != yaml.ScalarNode {
		l.fail(node, "expected a single value; put quotes around one that holds `: ` or begins with [ or {")
	}
	return node.Value
}

func (l *loader) texts(node *yaml.Node) []string {
	var texts []string
	for _, item := range l.list(node) {
		texts = append(texts, l.text(item))
	}
	return texts
}

// choice gives the place of a word among the choices, or 0.
func (l *loader) choice(node *yaml.Node, choices []string) int {
	if node == nil {
		return 0
	}
	i := slices.Index(choices, keyOf(node))
	if i <= 0 {
		l.fail(node, "%q is not one of %s", l.text(node), strings.Join(choices[1:], ", "))
	}
	return max(i, 0)
}
