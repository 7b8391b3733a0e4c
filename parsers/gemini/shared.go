package gemini

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// apiErrorPrefix opens the text that tells a person of a failed request.
const apiErrorPrefix = "[API Error"

// usage names the token counts in one kind of log.
type usage struct{ input, cached, output, thoughts string }

// read gives the tokens. Gemini's input includes the cached part, but its output leaves reasoning out.
func (u usage) read(counts jsonview.Value) fact.Tokens {
	thoughts := counts.Get(u.thoughts).Count()
	return fact.Tokens{
		Input:  counts.Get(u.input).Count(),
		Cached: counts.Get(u.cached).Count(),
		Output: counts.Get(u.output).Count().Plus(thoughts).Or(thoughts),
	}
}

// newError describes a failure from a text that may hold the API's {"error": {...}} body.
func newError(status int, kind, text string) fact.Error {
	if begin := strings.IndexByte(text, '{'); begin >= 0 {
		if body := gjson.Get(text[begin:], "error"); body.IsObject() {
			if status == 0 {
				status = int(body.Get("code").Int())
			}
			text = body.Get("message").Str
		}
	}
	return fact.NewError(status, kind, text)
}

// shownError reads an "[API Error: …]" message.
func shownError(message string) fact.Error {
	return newError(0, "", strings.Trim(strings.TrimPrefix(message, apiErrorPrefix), ": ]"))
}

// verdictAfter says whether an attempt that failed with an HTTP status can be retried.
func verdictAfter(status int) fact.Verdict {
	switch status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return fact.Final
	default:
		return fact.Undecided
	}
}

func fail(attempt *fact.Fact, at fact.Time, cause fact.Error, verdict fact.Verdict) {
	attempt.End, attempt.Outcome, attempt.Error, attempt.Verdict = at, fact.Failure, cause, verdict
	attempt.Tokens, attempt.Hold = fact.Tokens{}, 0
}

// finishedTool describes a tool call that has ended with a status.
func finishedTool(id, name, status string, start, end fact.Time) fact.Fact {
	tool := fact.Fact{Kind: fact.Tool, Key: fact.KeyOf(id), At: start, Name: name, Start: start, End: end, Outcome: fact.Failure}
	if status == "success" {
		tool.Outcome = fact.Success
	}
	if name == "ask_user" || name == "exit_plan_mode" {
		tool.Flags = fact.AwaitsPerson
	}
	return tool
}
