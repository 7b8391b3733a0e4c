// Package yamlformat takes a YAML description of an agent's logs and gives an agent like the built-in ones.
//
// A description is a list of rules. A rule picks records and names the event that they tell of, such as a
// request, a chunk or an end. The parser follows each request through its events and states the facts.
package yamlformat

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// MaxFileBytes is the size of the largest format file.
const MaxFileBytes = 256 << 10

// Load reads a format file, which describes one agent in each of its YAML documents.
// The error lists the mistakes, each with the file's name and its line.
func Load(name string, text []byte) ([]*parsers.Agent, error) {
	return (&loader{file: name}).load(text)
}

// LoadTrusted is Load for a file that is known to be right. It compiles the expressions of a log only once such a log is found.
func LoadTrusted(name string, text []byte) ([]*parsers.Agent, error) {
	return (&loader{file: name, isLazy: true}).load(text)
}

func (l *loader) load(text []byte) ([]*parsers.Agent, error) {
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("%s: a format file holds at most %d KB", l.file, MaxFileBytes>>10)
	}
	var agents []*parsers.Agent
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, l.syntaxError(err)
		}
		if root := document.Content[0]; !isNull(root) {
			agents = append(agents, l.agent(root))
		}
	}
	if len(agents) == 0 {
		l.fail(&yaml.Node{Line: 1}, "the file describes no agent")
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return agents, nil
}

var (
	agentKeys = []string{"agent", "locations", "logs"}
	logKeys   = []string{"name", "recognise", "pattern", "retries", "time_format", "time_zone", "rules", "where", "switch", "gives", "blind_spots"}
	plainName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
)

func (l *loader) agent(node *yaml.Node) *parsers.Agent {
	top := l.mapping(node, slices.Concat(agentKeys, logKeys, fieldNames[:]))
	agent := &parsers.Agent{
		Agent:     fact.Agent{Name: l.name(l.require(node, top, "agent")), JoinWindow: 300, NoteWindow: 500},
		Locations: l.locations(top["locations"]),
	}
	nodes := []*yaml.Node{node}
	if top["logs"] != nil {
		nodes = l.list(top["logs"])
	}
	for rank, logNode := range nodes {
		settings := top
		if logNode != node {
			settings = maps.Clone(top)
			maps.Copy(settings, l.mapping(logNode, slices.Concat(logKeys, fieldNames[:])))
		}
		format := l.format(logNode, settings, len(nodes) > 1)
		if slices.ContainsFunc(agent.Formats, func(other *parsers.Format) bool { return other.Name == format.Name }) {
			l.fail(logNode, "another log is named %s: give each its own name", format.Name)
		}
		agent.Formats = append(agent.Formats, format)
		agent.Sources = append(agent.Sources, fact.Source{Name: format.Name, TimingRank: rank + 1, IdentityRank: rank + 1, Sees: fact.Anyone})
	}
	return agent
}

func (l *loader) name(node *yaml.Node) string {
	name := strings.ToLower(l.text(node))
	if node != nil && !plainName.MatchString(name) {
		l.fail(node, "a name begins with a letter, and has up to 63 letters, digits, - and _")
	}
	return name
}

func (l *loader) format(node *yaml.Node, settings entries, hasSiblings bool) *parsers.Format {
	format := &parsers.Format{
		Name: "log",
		Guide: parsers.Guide{
			Where: l.text(settings["where"]), Switch: l.text(settings["switch"]),
			Gives: l.texts(settings["gives"]), BlindSpots: l.text(settings["blind_spots"]),
		},
	}
	format.Name = cmp.Or(l.name(settings["name"]), format.Name)
	format.Text, format.Recognise = l.recogniser(l.require(node, settings, "recognise"))
	l.require(node, settings, "rules")

	compile := func(by *loader) *log { return by.log(settings, format.Text, hasSiblings) }
	compiled := sync.OnceValue(func() *log { return compile(l) })
	if l.isLazy {
		// Files are read in parallel, so each log needs a loader of its own.
		compiled = sync.OnceValue(func() *log { return compile(&loader{file: l.file}) })
	} else {
		compiled()
	}
	format.New = func() parsers.Parser { return newParser(compiled()) }
	return format
}
