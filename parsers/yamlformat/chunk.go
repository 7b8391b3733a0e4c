package yamlformat

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/jsonview"
)

// visibility tells what the chunk in hand shows. A rule that reads nothing of it takes it for text.
func (p *parser) visibility() parsers.Visibility {
	fields := &p.rule.fields
	if fields[rawChunk] == nil && fields[answerText] == nil && fields[reasoningText] == nil || p.get(answerText).isFilled() {
		return parsers.Answer
	}
	shown := p.judge(p.get(rawChunk))
	if shown == parsers.Invisible && p.get(reasoningText).isFilled() {
		return parsers.Reasoning
	}
	return shown
}

// judge takes a provider's chunk as an object, or as the text of one or of some server-sent events.
func (p *parser) judge(raw value) parsers.Visibility {
	if raw.json.IsObject() {
		return parsers.Judge(raw.json)
	}
	shown := parsers.Invisible
	for line := range strings.Lines(raw.text()) {
		if p.quoted == nil {
			p.quoted = &jsonview.Document{}
		}
		if chunk, _, err := p.quoted.Scan(strings.TrimSpace(strings.TrimPrefix(line, "data:"))); err == nil {
			shown = max(shown, parsers.Judge(chunk))
		}
	}
	return shown
}
