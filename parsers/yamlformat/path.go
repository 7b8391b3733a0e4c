package yamlformat

import (
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"
	"go.yaml.in/yaml/v3"

	"llmtail/parsers"
)

// scope is all that a path or an expression can read.
type scope struct {
	record *parsers.Record
	memory *memory
	// ofRule and ofLine are the groups of the rule's pattern and of the log's.
	ofRule, ofLine captures
	machine        *vm.VM
	// hasFailed is set when an expression fails. Why it did may quote the record, so that is not kept.
	hasFailed bool
}

// path says where a value lies.
type path struct {
	kind  pathKind
	name  string
	keys  []string
	label field
}

type pathKind uint8

const (
	keysPath pathKind = iota
	gjsonPath
	groupPath
	stampPath
	filePath
	labelPath
	numberPath
)

const stampName, fileName = "$stamp", "$file"

// plainKeys are read from the record's index. Any other path has gjson scan the record.
var plainKeys = regexp.MustCompile(`^[A-Za-z_@][\w-]*(?:\.[A-Za-z_][\w-]*)*$`)

func (l *loader) path(g *log, at *yaml.Node, text string) path {
	name, isVariable := strings.CutPrefix(text, "$")
	switch {
	case text == stampName:
		return path{kind: stampPath}
	case text == fileName:
		return path{kind: filePath}
	case isVariable:
		if !slices.Contains(g.remembered, name) {
			l.fail(at, "no rule remembers %q", name)
		}
		if i := slices.Index(fieldNames[:lastLabel+1], name); i >= 0 {
			return path{kind: labelPath, label: field(i)}
		}
		return path{kind: numberPath, name: name}
	case g.isText:
		if text == "" || !slices.Contains(g.groups, text) {
			l.fail(at, "no pattern of this log has a group (?P<%s>…); a fixed text needs two kinds of quotes, as in '\"text\"'", text)
		}
		return path{kind: groupPath, name: text}
	case plainKeys.MatchString(text):
		return path{kind: keysPath, keys: strings.Split(text, ".")}
	default:
		return path{kind: gjsonPath, name: text}
	}
}

func (p *path) get(s *scope) value {
	switch p.kind {
	case keysPath:
		return value{json: s.record.JSON.Get(p.keys...)}
	case gjsonPath:
		return value{json: s.record.JSON.Path(p.name)}
	case groupPath:
		text, isFound := s.ofRule.group(s.record.Text, p.name)
		if !isFound {
			text, _ = s.ofLine.group(s.record.Text, p.name)
		}
		return value{word: text}
	case stampPath:
		if s.record.Stamp != 0 {
			return value{other: float64(s.record.Stamp)}
		}
	case filePath:
		return value{word: s.record.Path}
	case labelPath:
		if label := s.memory.Labels[p.label]; label != "" {
			return value{other: label}
		}
	case numberPath:
		if n, isKnown := s.memory.Numbers[p.name]; isKnown {
			return value{other: n}
		}
	}
	return value{}
}
