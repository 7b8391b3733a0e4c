package codex

import (
	"strings"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// anyCall is the role in a log that does not tell a compaction from the conversation.
const anyCall = fact.Main | fact.Side

// turnError reads the error of a failed turn.
func turnError(e jsonview.Value) fact.Error {
	info, message := e.Get("codex_error_info"), e.Get("message").Text()
	// The info is a name, or an object whose only key is the name.
	kind, status := info.Peek(), info.Path("*.http_status_code").Int()
	if kind == "other" {
		kind = ""
	}
	if status == 0 {
		status = statusIn(message)
	}
	return fact.NewError(status, kind, message)
}

// statusIn reads the HTTP status in one of Codex's own error messages, or 0.
func statusIn(message string) int {
	for _, opening := range [...]string{"unexpected status ", "exceeded retry limit, last status: "} {
		if rest, found := strings.CutPrefix(message, opening); found {
			return fact.LeadingStatus(rest)
		}
	}
	return 0
}

// newTool describes a call that has not ended yet.
func newTool(callID, name string, start fact.Time) fact.Fact {
	tool := fact.Fact{Kind: fact.Tool, Key: fact.KeyOf(callID), Name: name, At: start, Start: start, Outcome: fact.Success}
	if name == "request_user_input" || name == "request_permissions" {
		tool.Flags = fact.AwaitsPerson
	}
	return tool
}

// isFailedExit judges a line of the header that Codex puts before a command's output.
func isFailedExit(line string) bool {
	for _, opening := range [...]string{"Process exited with code ", "Exit code: "} {
		if code, found := strings.CutPrefix(line, opening); found {
			return code != "0"
		}
	}
	return false
}

// endsHeader is the line between that header and the output itself.
const endsHeader = "Output:"
