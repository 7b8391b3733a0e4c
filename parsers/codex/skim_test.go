package codex_test

import (
	"fmt"
	"strings"
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/codex"
)

func TestOnlyAWholeSuccessfulCommandIsSkimmed(t *testing.T) {
	command := func(ms int, status string) string {
		return fmt.Sprintf(`{"timestamp":%q,"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"c","status":%q,`+
			`"aggregated_output":%q,"exit_code":0,"duration":{"secs":1}},"started_at_ms":1,"completed_at_ms":%d}}`,
			stamp(ms+1), status, strings.Repeat("say \"hi\"\n", 500), epoch+ms)
	}
	whole := command(0, "completed")
	skimmer := codex.Agent.Formats[0].New().(parsers.Skimmer)
	for name, line := range map[string]string{
		"failed": command(0, "failed"), "cut": whole[:len(whole)-1], "glued to usage": whole + usageRecord(1, 10), "after usage": usageRecord(0, 10) + whole,
		"cut, and then another": whole[:3000] + command(5000, "completed"),
	} {
		if skimmer.AddsNothing(line) {
			t.Errorf("%s: was skimmed", name)
		}
	}
	if !skimmer.AddsNothing(whole) {
		t.Error("the whole record was not skimmed")
	}
}
