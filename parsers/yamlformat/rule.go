package yamlformat

import (
	"cmp"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// log is the compiled description of one kind of log. All its parsers share it.
type log struct {
	file   string
	isText bool
	// pattern, if any, is what every line of a text log has in common.
	pattern *pattern
	rules   []rule
	clock   clock
	retries retryMode
	has     [eventCount]bool
	// hasSiblings means that the agent has other logs, which may wait for this one.
	hasSiblings bool
	// groups and remembered are the names that its expressions may use.
	groups, remembered []string
}

type rule struct {
	line      int
	pattern   *pattern
	match     conditions
	condition getter
	event     event
	fields    [fieldCount]getter
	remember  []memo
}

// memo is a value to remember: a label, or else a number under a name of its own.
type memo struct {
	name    string
	label   field
	isLabel bool
	get     getter
}

const maxRemembered = 32

var (
	ruleKeys     = []string{"match", "if", "event", "remember"}
	variableName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)
)

func (l *loader) log(settings entries, isText, hasSiblings bool) *log {
	g := &log{file: l.file, isText: isText, hasSiblings: hasSiblings, clock: l.clock(settings)}
	g.pattern = l.textPattern(g, settings["pattern"])
	nodes := l.list(settings["rules"])
	g.rules = make([]rule, len(nodes))
	// An expression may use a name that a later rule brings in, so the names come first.
	rules := make([]entries, len(nodes))
	for i, node := range nodes {
		rules[i] = l.mapping(node, slices.Concat(ruleKeys, fieldNames[:]))
		g.rules[i].line = node.Line
		l.declare(g, &g.rules[i], rules[i])
	}
	var shared [fieldCount]getter
	for f, name := range fieldNames {
		shared[f] = l.getter(g, settings[name])
	}
	for i := range rules {
		g.rules[i].fields = shared
		l.rule(g, &g.rules[i], rules[i])
	}
	if len(nodes) > 0 && !g.has[endEvent] && len(l.mistakes) == 0 {
		l.fail(nodes[0], "no rule has `event: end`, so the log would give no request")
	}
	g.retries = retryMode(l.choice(settings["retries"], retryModeNames))
	if g.retries == 0 && g.has[retryEvent] {
		g.retries = announcedRetries
	}
	g.retries = cmp.Or(g.retries, hiddenRetries)
	return g
}

func (l *loader) textPattern(g *log, node *yaml.Node) *pattern {
	if node == nil {
		return nil
	}
	if !g.isText {
		l.fail(node, "a regular expression needs a text log, but recognise describes JSON; write {field: value}")
		return nil
	}
	p := l.pattern(node)
	if p != nil {
		g.groups = append(g.groups, p.SubexpNames()...)
	}
	return p
}

func (l *loader) declare(g *log, r *rule, settings entries) {
	if match := settings["match"]; match != nil && match.Kind == yaml.ScalarNode {
		r.pattern = l.textPattern(g, match)
	}
	for _, p := range l.pairs(settings["remember"]) {
		name := p.key.Value
		switch {
		case slices.Contains(g.remembered, name):
		case !variableName.MatchString(name) || "$"+name == stampName || "$"+name == fileName || name == "env":
			l.fail(p.key, "cannot remember a value as %q: use lower-case letters, digits and _, and neither stamp, file nor env", name)
		case len(g.remembered) == maxRemembered:
			l.fail(p.key, "a log remembers at most %d values", maxRemembered)
		default:
			g.remembered = append(g.remembered, name)
		}
	}
}

func (l *loader) rule(g *log, r *rule, settings entries) {
	if match := settings["match"]; match != nil && match.Kind != yaml.ScalarNode {
		r.match = l.conditions(g, match)
	}
	r.condition = l.getter(g, settings["if"])
	r.event = event(l.choice(settings["event"], eventNames[:]))
	g.has[r.event] = true
	for f := range fieldCount {
		node := settings[fieldNames[f]]
		switch {
		case node == nil:
		case settings["event"] == nil:
			l.fail(node, "%s needs an event in its rule, or belongs under remember", fieldNames[f])
		case r.event != noEvent && f > timeField && !slices.Contains(eventFields[r.event], f):
			l.fail(node, "the event %s has no %s", eventNames[r.event], fieldNames[f])
		default:
			r.fields[f] = l.getter(g, node)
		}
	}
	for _, p := range l.pairs(settings["remember"]) {
		i := slices.Index(fieldNames[:lastLabel+1], p.key.Value)
		r.remember = append(r.remember, memo{p.key.Value, field(max(i, 0)), i >= 0, l.getter(g, p.value)})
	}
}
