package claude

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// isSynthetic tells an assistant message that the agent wrote itself.
func isSynthetic(message jsonview.Value) bool { return message.Get("model").Text() == "<synthetic>" }

const connectionError = "connection_error"

// userKind is what a user record stands for.
type userKind uint8

const (
	promptRecord userKind = iota
	resultRecord
	// asideRecord is text that the agent adds to the conversation.
	asideRecord
	// localRecord is the output of a command that calls no model.
	localRecord
	interruptRecord
	toolInterruptRecord
	// cutRecord asks the model to go on after a stream that broke.
	cutRecord
)

func classifyUser(record, content jsonview.Value) userKind {
	for block := range content.Items() {
		if block.Get("type").Peek() == "tool_result" {
			return resultRecord
		}
	}
	isAside := record.Get("isMeta").IsTrue() || record.Get("isSynthetic").IsTrue() || record.Get("isCompactSummary").IsTrue()
	switch text := leadingText(content).Peek(); {
	case text == "[Request interrupted by user]":
		return interruptRecord
	case text == "[Request interrupted by user for tool use]":
		return toolInterruptRecord
	case isAside && strings.HasPrefix(text, "Your response above was cut off"):
		return cutRecord
	case opensWithTag(text, "local-command-"), opensWithTag(text, "bash-"):
		return localRecord
	case isAside:
		return asideRecord
	default:
		return promptRecord
	}
}

// opensWithTag looks at undecoded JSON text, because a prompt can be long.
func opensWithTag(text, name string) bool {
	rest, isTag := strings.CutPrefix(text, "<")
	if !isTag {
		rest, isTag = strings.CutPrefix(text, `\u003c`)
	}
	return isTag && strings.HasPrefix(rest, name)
}

func leadingText(content jsonview.Value) jsonview.Value {
	if content.IsString() {
		return content
	}
	return content.First().Get("text")
}

func readUsage(usage jsonview.Value) fact.Tokens {
	cached := usage.Get("cache_read_input_tokens").Count()
	input := usage.Get("input_tokens").Count().Plus(cached).Plus(usage.Get("cache_creation_input_tokens").Count())
	return fact.Tokens{Input: input, Cached: cached, Output: usage.Get("output_tokens").Count()}
}

// providerOf knows the clouds that mark their message ids. Any gateway can imitate the others.
func providerOf(responseID string) string {
	switch {
	case strings.HasPrefix(responseID, "msg_bdrk_"):
		return "aws.bedrock"
	case strings.HasPrefix(responseID, "msg_vrtx_"):
		return "gcp.vertex_ai"
	default:
		return ""
	}
}

// readError takes the SDK's wording of an error: an optional status, then a response body or plain text.
func readError(status int, kind, text string) fact.Error {
	status = cmp.Or(status, fact.LeadingStatus(text))
	if body := strings.IndexByte(text, '{'); body >= 0 && strings.Trim(text[:body], "0123456789 ") == "" {
		detail := gjson.Get(text[body:], "error")
		kind, text = cmp.Or(kind, detail.Get("type").Str), cmp.Or(detail.Get("message").Str, text)
	}
	e := fact.NewError(status, kind, text)
	if e.Status == 0 && e.Type == "" && e.Message != "" {
		e.Type = connectionError
	}
	return e
}

// syntheticError reads the message that stands in for the answer to a request that failed for good.
func syntheticError(record jsonview.Value) (e fact.Error, isError bool) {
	if !record.Get("isApiErrorMessage").IsTrue() && !record.Get("error").IsString() {
		return fact.Error{}, false
	}
	status := cmp.Or(record.Get("apiErrorStatus").Int(), record.Get("api_error_status").Int())
	kind := cmp.Or(record.Get("apiErrorType").Peek(), record.Get("api_error_type").Peek())
	text := leadingText(record.Get("message", "content")).Text()
	if strings.HasSuffix(text, "The response above may be incomplete.") {
		return fact.BrokenStream, true
	}
	return readError(status, kind, strings.TrimPrefix(text, "API Error: ")), true
}

// release is a version of Claude Code. The zero release is unknown.
type release [3]int

// The oldest releases that are known to write a record.
var (
	// entrypointRelease names its entry point in the transcript.
	entrypointRelease = release{2, 0, 0}
	// staleCountRelease leaves the placeholder for output tokens on every block without a stop reason.
	staleCountRelease = release{2, 1, 0}
	// retryNoticeRelease announces requests and retries in the stream.
	retryNoticeRelease = release{2, 1, 112}
	// requestRecordRelease writes api-request records, and no api_error records in the terminal UI.
	requestRecordRelease = release{2, 1, 328}
)

func parseRelease(version string) (r release) {
	version, _, _ = strings.Cut(version, "-")
	for i := range r {
		var part string
		part, version, _ = strings.Cut(version, ".")
		r[i], _ = strconv.Atoi(part) // A part that is no number counts as 0.
	}
	return r
}

func (r release) isBefore(other release) bool { return slices.Compare(r[:], other[:]) < 0 }
