package yamlformat

import (
	"cmp"
	"slices"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const maxOpenTools = 256

type openTool struct {
	Key   fact.Key
	Name  string
	Start fact.Time
}

// toolKey is the same in every log that shows the call.
func (p *parser) toolKey() fact.Key {
	return fact.KeyOf(p.label(sessionID), cmp.Or(p.label(toolID), p.label(toolName)))
}

func (p *parser) startTool() {
	if len(p.Tools) == maxOpenTools {
		p.Tools = slices.Delete(p.Tools, 0, 1)
	}
	p.Tools = append(p.Tools, openTool{p.toolKey(), p.keep(toolName), p.at})
}

func (p *parser) endTool() parsers.Reading {
	f := p.fact(fact.Tool)
	f.Key, f.Name, f.End, f.Outcome = p.toolKey(), p.keep(toolName), p.at, p.outcome()
	f.Start, _ = p.statedStart()
	for i, open := range slices.Backward(p.Tools) {
		if open.Key == f.Key {
			f.Name, f.Start = cmp.Or(f.Name, open.Name), open.Start
			p.Tools = slices.Delete(p.Tools, i, i+1)
			break
		}
	}
	if f.Start == 0 {
		return parsers.Incomplete
	}
	p.out.Emit(&f)
	return parsers.Understood
}
