package qwen

import (
	"cmp"
	"net/http"
	"strings"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// The chat file and the telemetry file hold the same events.
const (
	eventPrefix   = "qwen-code."
	responseEvent = eventPrefix + "api_response"
	errorEvent    = eventPrefix + "api_error"
	toolEvent     = eventPrefix + "tool_call"
)

// compression opens the prompt id of a history compression, which goes on with its time.
const compression = "compress-"

// The 0.x releases that first log a TTFT in events, retries on stdout, and a tool call's id.
const ttftRelease, retryLineRelease, callIDRelease = 21, 23, 24

func isAtLeast(version string, release int64) bool {
	major, rest, _ := strings.Cut(version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	return number(major, 1).Value > 0 || number(minor, 1).Value >= release
}

// instant is how far apart two lines of the same moment may be dated.
const instant = 50

// setCaller reads who made a request from its prompt id: "<session>########<n>" or random hex on the main thread,
// "<session>#<sub-agent>#<round>" in a sub-agent, and a word for the agent's own calls.
func setCaller(f *fact.Fact, promptID string) {
	f.Prompt, f.Lane, f.Role = promptID, fact.KeyOf(promptID), fact.Main
	first, last := strings.IndexByte(promptID, '#'), strings.LastIndexByte(promptID, '#')
	switch {
	case isInternal(promptID):
		f.Role = fact.Side
	case last > first+1 && promptID[first+1] != '#':
		f.Role, f.Thread = fact.Subagent, promptID[first+1:last]
	}
}

// admitSideCalls is for sources that cannot tell a prompt's own requests from the checks that share its id.
func admitSideCalls(f *fact.Fact) {
	if f.Role == fact.Main {
		f.Role |= fact.Side
	}
}

func isInternal(promptID string) bool {
	for _, prefix := range [...]string{compression, "side-query", "prompt_suggestion", "forked_query", "speculation"} {
		if strings.HasPrefix(promptID, prefix) {
			return true
		}
	}
	return false
}

// readTimed fills in what every event states, and reports whether the event is dated.
func readTimed(f *fact.Fact, event jsonview.Value) bool {
	f.End = cmp.Or(event.Get("event.timestamp").Time(), f.At)
	f.At = f.End
	if duration := event.Get("duration_ms").Count(); duration.Known && duration.Value < int64(f.End) {
		f.Start, f.Flags = f.End.Add(-fact.Millis(duration.Value)), fact.StatedDuration
	}
	setCaller(f, event.Get("prompt_id").Name())
	return f.End != 0
}

// readAttempt fills in what an api_response and an api_error share.
func readAttempt(f *fact.Fact, event jsonview.Value) bool {
	isDated := readTimed(f, event)
	f.Kind = fact.Attempt
	f.Model, f.ResponseID = event.Get("model").Name(), event.Get("response_id").Name()
	f.Provider = provider(event.Get("auth_type").Peek())
	f.Key = f.Lane.With(int64(fact.KeyOf(f.ResponseID))).With(int64(f.Start)).With(int64(f.End))
	if f.Thread != "" {
		f.Name = event.Get("subagent_name").Name()
	}
	return isDated
}

// provider names the API that an auth type speaks.
func provider(authType string) string {
	switch authType {
	case "openai", "openai-responses":
		return "openai"
	case "anthropic":
		return "anthropic"
	case "gemini":
		return "gcp.gemini"
	case "vertex-ai":
		return "gcp.vertex_ai"
	default:
		return ""
	}
}

// answer is what an api_response says of its content.
type answer struct {
	ttft    fact.Number
	hasText bool
	// mayHaveThoughts is always set for the Anthropic protocol, which does not count them.
	mayHaveThoughts bool
	// holdsCalls means that the protocol's client shows tool calls only when the stream is over.
	holdsCalls bool
}

// readOutcome fills in what is particular to an api_response or an api_error.
func readOutcome(f *fact.Fact, kind string, event jsonview.Value) answer {
	if kind == errorEvent {
		readError(f, event)
		return answer{}
	}
	f.Outcome = fact.Success
	f.Tokens = usage(event.Get("input_token_count"), event.Get("cached_content_token_count"),
		event.Get("output_token_count"), event.Get("total_token_count"))
	protocol := event.Get("auth_type").Peek()
	a := answer{
		holdsCalls:      protocol == "openai" || protocol == "qwen-oauth" || protocol == "anthropic",
		ttft:            event.Get("ttft_ms").Count(),
		hasText:         isAnswerText(event.Get("response_text").Peek()),
		mayHaveThoughts: event.Get("thoughts_token_count").Int() > 0 || protocol == "anthropic",
	}
	setTTFT(f, a.ttft, a.hasText)
	return a
}

// isAnswerText is false for the dump of raw chunks that 0.8 logs, even for an empty answer.
func isAnswerText(text string) bool {
	return text != "" && text != "[]" && !strings.HasPrefix(text, `[{\"candidates\"`)
}

// mayBeEmpty reports that the answer could be nothing, or reasoning alone, which the agent asks for again.
func (a answer) mayBeEmpty() bool { return !a.hasText && (!a.ttft.Known || a.mayHaveThoughts) }

// setTTFT dates the first chunk, unless it may be a tool call that was held until the stream ended.
// One that lies beyond the end is left for timing to drop and count.
func setTTFT(f *fact.Fact, ttft fact.Number, hasText bool) {
	if !ttft.Known || f.Start == 0 {
		return
	}
	if at := f.Start.Add(fact.Millis(ttft.Value)); hasText || max(f.End-at, at-f.End) > instant {
		f.FirstChunk = at
		f.Flags |= fact.StatedFirstChunk
	}
}

// usage reads token counts. The agent logs zeros when a server sends none, and only
// the total is sure to include reasoning.
func usage(input, cached, output, total jsonview.Value) fact.Tokens {
	t := fact.Tokens{Input: input.Count(), Cached: cached.Count(), Output: output.Count()}
	if t.Input.Value == 0 {
		if t.Output.Value == 0 {
			return fact.Tokens{}
		}
		return fact.Tokens{Output: t.Output}
	}
	if rest := total.Count().Value - t.Input.Value; rest > t.Output.Value || rest == 0 && !t.Output.Known {
		t.Output = fact.Some(rest)
	}
	return t
}

func readError(f *fact.Fact, event jsonview.Value) {
	message := cmp.Or(event.Get("error_message").Text(), event.Get("error").Text())
	fail(f, event.Get("status_code").Int(), event.Get("error_type").Peek(), message)
	setTTFT(f, event.Get("ttft_ms").Count(), true)
}

// fail ends an attempt with an error, and the request too where the agent never retries.
func fail(f *fact.Fact, status int, kind, message string) {
	// A type such as "TypeError:UND_ERR_SOCKET" ends in the more telling part.
	kind = kind[strings.LastIndexByte(kind, ':')+1:]
	f.Outcome, f.Error = fact.Failure, fact.NewError(status, kind, message)
	switch {
	case strings.HasSuffix(kind, "AbortError"):
		f.Error, f.Verdict = fact.Interrupted, fact.Final
	case isRefusal(status):
		f.Verdict = fact.Final
	}
}

func isRefusal(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict && status != http.StatusTooManyRequests
}

// reject turns an answer into a failed attempt, because the agent could not use it.
func reject(f *fact.Fact, verdict fact.Verdict) {
	f.Outcome, f.Verdict, f.Error = fact.Failure, verdict, fact.Rejected
	f.Tokens, f.Hold = fact.Tokens{}, 0
}

// repeats reports whether f is the end of the attempt before it, logged a second time.
func repeats(f, before *fact.Fact) bool {
	if f.Lane != before.Lane || f.ResponseID != before.ResponseID || f.Start >= before.End && f.End != before.End {
		return false
	}
	if f.ResponseID == "" {
		return f.End-f.Start == before.End-before.Start
	}
	return max(f.Start-before.Start, before.Start-f.Start) <= instant
}

// readTool reads a tool_call event. Its Key is left at zero where an old version gives no call id.
func readTool(f *fact.Fact, event jsonview.Value) bool {
	isDated := readTimed(f, event)
	f.Kind, f.Lane, f.Outcome = fact.Tool, 0, fact.Failure
	if event.Get("success").IsTrue() {
		f.Outcome = fact.Success
	}
	nameTool(f, event.Get("function_name").Name())
	if id := event.Get("call_id").Peek(); id != "" {
		f.Key = fact.KeyOf(id)
	}
	return isDated && f.Start != 0
}

func nameTool(f *fact.Fact, tool string) {
	f.Name = tool
	switch tool {
	case "ask_user_question", "exit_plan_mode", "AskUserQuestion", "ExitPlanMode":
		f.Flags |= fact.AwaitsPerson
	}
}
