package qwen

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/jsonview"
)

// endBytes is how much of each end of a line is looked at.
const endBytes = parsers.SkimBytes / 2

// AddsNothing implements parsers.Skimmer for tool results, which are most of a chat's bytes. Such a
// record names its call before its content and again after it. Where both ends of a line name the same
// call, it was not cut and no other record is glued to it.
func (c *chat) AddsNothing(line string) bool {
	head, tail := line[:endBytes], line[len(line)-endBytes:]
	opening, id, _ := strings.Cut(head, `"parts":[{"functionResponse":{"id":"`)
	_, closing, _ := strings.Cut(tail, `}]},"toolCallResult":`)
	if !strings.Contains(opening, `"type":"tool_result"`) || strings.Count(opening, "{") != 2 {
		return false
	}
	if c.ending == nil {
		c.ending = new(jsonview.Document)
	}
	result, rest, err := c.ending.Scan(closing)
	call := result.Get("callId").Peek()
	id, _, _ = strings.Cut(id, `"`)
	return err == nil && rest == "}" && call != "" && call == id
}
