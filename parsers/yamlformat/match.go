package yamlformat

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"llmtail/parsers"
)

// condition holds if a field has one of some values.
type condition struct {
	path               path
	values             []string
	takesAny, takesNil bool
}

// conditions must all hold. They run no expression, so refusing a record costs one look-up.
type conditions []condition

func (l *loader) conditions(g *log, node *yaml.Node) conditions {
	var all conditions
	for _, p := range l.pairs(node) {
		c := condition{path: l.path(g, p.key, p.key.Value)}
		for _, item := range l.list(p.value) {
			switch text := l.text(item); {
			case isNull(item):
				c.takesNil = true
			case text == "*":
				c.takesAny = true
			default:
				c.values = append(c.values, strings.TrimSpace(text))
			}
		}
		all = append(all, c)
	}
	return all
}

func (all conditions) hold(s *scope) bool {
	for i := range all {
		if !all[i].holds(s) {
			return false
		}
	}
	return true
}

func (c *condition) holds(s *scope) bool {
	if c.path.kind == keysPath {
		// The usual cases are a missing field and a word, and every record meets many conditions.
		if found := s.record.JSON.Get(c.path.keys...); !found.Exists() {
			return c.takesNil
		} else if found.IsString() {
			return c.takesAny || c.takes(found.Text())
		}
	}
	v := c.path.get(s)
	if v.isAbsent() {
		return c.takesNil
	}
	return c.takesAny || c.takes(v.text())
}

func (c *condition) takes(text string) bool {
	text = strings.TrimSpace(text)
	for _, wanted := range c.values {
		if len(wanted) == len(text) && strings.EqualFold(wanted, text) {
			return true
		}
	}
	return false
}

// pattern is a regular expression that first looks for the text that every match holds, which is far quicker.
type pattern struct {
	*regexp.Regexp
	literal string
}

func (l *loader) pattern(node *yaml.Node) *pattern {
	compiled, err := regexp.Compile(l.text(node))
	if err != nil {
		l.fail(node, "%v", err)
		return nil
	}
	tree, _ := syntax.Parse(node.Value, syntax.Perl) // It has just compiled.
	return &pattern{compiled, requiredLiteral(tree)}
}

func requiredLiteral(tree *syntax.Regexp) (longest string) {
	switch tree.Op {
	case syntax.OpLiteral:
		// U+FFFD also matches any invalid byte.
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, '\uFFFD') {
			return string(tree.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if literal := requiredLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

// asSeen is a line as the author of a pattern sees it: without colours, and with no-break spaces as spaces.
func asSeen(line string) string {
	return strings.ReplaceAll(strings.ReplaceAll(parsers.Plain(line), "\u00a0", " "), "\u202f", " ")
}

// captures is what a pattern found in a line.
type captures struct {
	pattern *pattern
	at      []int
}

func (p *pattern) find(line string) captures {
	if !strings.Contains(line, p.literal) {
		return captures{}
	}
	return captures{p, p.FindStringSubmatchIndex(line)}
}

func (c captures) group(line, name string) (text string, isFound bool) {
	if c.at == nil {
		return "", false
	}
	for i, other := range c.pattern.SubexpNames() {
		if other == name && c.at[2*i] >= 0 {
			return line[c.at[2*i]:c.at[2*i+1]], true
		}
	}
	return "", false
}

// recogniser takes regular expressions for a text log, and conditions for a JSON one. Any of them will do.
func (l *loader) recogniser(node *yaml.Node) (isText bool, recognise func(*parsers.Record) bool) {
	var patterns []*pattern
	var choices []conditions
	for _, item := range l.list(node) {
		if item.Kind == yaml.ScalarNode {
			p := l.pattern(item)
			if patterns = append(patterns, p); p != nil && p.MatchString("") {
				l.fail(item, "this would recognise every text file")
			}
			continue
		}
		all := l.conditions(&log{}, item)
		if choices = append(choices, all); item.Kind == yaml.MappingNode && !slices.ContainsFunc(all, func(c condition) bool { return !c.takesNil }) {
			l.fail(item, "this would recognise nearly every JSON file: name a field that a record must have")
		}
	}
	if patterns != nil && choices != nil {
		l.fail(node, "a log is either text or JSON: list the two under logs")
	}
	if patterns != nil {
		return true, func(r *parsers.Record) bool {
			line := asSeen(r.Text)
			return slices.ContainsFunc(patterns, func(p *pattern) bool { return strings.Contains(line, p.literal) && p.MatchString(line) })
		}
	}
	return false, func(r *parsers.Record) bool {
		s := scope{record: r}
		for _, all := range choices {
			if all.hold(&s) {
				return true
			}
		}
		return false
	}
}
