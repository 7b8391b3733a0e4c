package codex

import (
	"strconv"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// writeLag is how soon after its end an item is logged.
const writeLag = 50

// AddsNothing implements parsers.Skimmer for a command that succeeded, whose output the next record repeats.
// Where both ends of a line give the same time, it was not cut and no other record is glued to it.
func (p *rollout) AddsNothing(line string) bool {
	head, tail := line[:parsers.SkimBytes/2], line[len(line)-parsers.SkimBytes/8:]
	opening, _, isDone := strings.Cut(head, `"status":"completed","aggregated_output":"`)
	if p.History.IsCopying || !isDone || !strings.Contains(opening, `"item":{"type":"CommandExecution"`) || strings.Contains(opening[1:], `{"timestamp"`) {
		return false
	}
	stamp, _, _ := strings.Cut(strings.TrimPrefix(opening, `{"timestamp":"`), `"`)
	_, closing, _ := strings.Cut(tail, `","exit_code":0,"duration":{`)
	_, closing, _ = strings.Cut(closing, `,"completed_at_ms":`)
	digits, isClosed := strings.CutSuffix(closing, "}}")
	ended, err := strconv.ParseInt(digits, 10, 64)
	lag := fact.ParseTime(stamp) - fact.Time(ended)
	return isClosed && err == nil && 0 <= lag && lag <= writeLag
}
