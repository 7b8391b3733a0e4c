package parsertest

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// A fuzzer changes a few bytes at a time, so it does the most with short seeds.
const seedBytes, seedStringBytes = 3 << 10, 120

// Fuzz feeds an agent's parsers and the correlator with mutations of its recordings.
func Fuzz(f *testing.F, agent *parsers.Agent) {
	EachSeed(f, agent, func(path string, log []byte) { f.Add(path, log) })
	f.Fuzz(func(t *testing.T, path string, log []byte) { Survive(t, agent, path, log) })
}

// EachSeed gives a path and a short excerpt of a recording for each shape of fact that the agent's recordings give.
func EachSeed(t testing.TB, agent *parsers.Agent, visit func(path string, log []byte)) {
	t.Helper()
	agents, seen := []*parsers.Agent{agent}, map[fact.Fact]bool{}
	for _, c := range corpus.Cases(t, agent.Name+"-") {
		logs := c.Logs(t)
		for _, path := range slices.Sorted(maps.Keys(logs)) {
			var opening, excerpt []byte
			records := shortRecords(logs[path])
			for i, record := range records {
				if opening == nil && len(Decode(t, agents, path, record).Formats) > 0 {
					opening = record
				}
				if excerpt = append(excerpt, record...); len(excerpt) < seedBytes && i < len(records)-1 {
					continue
				}
				known := len(seen)
				for _, x := range Decode(t, agents, path, excerpt).Facts {
					seen[fact.Fact{Source: x.Source, Kind: x.Kind, Outcome: x.Outcome, Verdict: x.Verdict, Role: x.Role, Flags: x.Flags}] = true
				}
				if len(seen) > known {
					visit(path, excerpt)
				}
				excerpt = slices.Clone(opening)
			}
		}
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// shortRecords cuts a log into lines or indented objects, without long strings and deep indents.
func shortRecords(log []byte) (records [][]byte) {
	for line := range bytes.Lines(log) {
		if len(line) > seedStringBytes {
			line = jsonString.ReplaceAllFunc(line[:min(len(line), 8*seedBytes)], func(text []byte) []byte {
				if len(text) > seedStringBytes {
					return []byte(`"…"`)
				}
				return text
			})
		}
		if last := len(records) - 1; last >= 0 && (line[0] == ' ' || line[0] == '}') {
			records[last] = append(records[last], line[max(0, len(line)-len(bytes.TrimLeft(line, " "))-1):]...)
		} else {
			records = append(records, slices.Clone(line))
		}
	}
	return records
}
