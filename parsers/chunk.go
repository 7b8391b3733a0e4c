package parsers

import (
	"strings"

	"llmtail/parsers/jsonview"
)

// Visibility is what a streamed chunk shows the user. Time to first token ends at the first visible one.
type Visibility uint8

// An Answer is text, a tool call, inline data or executable code.
const (
	Invisible Visibility = iota
	Reasoning
	Answer
)

// Judge tells what a raw chunk of OpenAI Chat, OpenAI Responses, Anthropic or Gemini shows.
func Judge(chunk jsonview.Value) Visibility { return JudgeKind(chunk.Get("type").Peek(), chunk) }

// JudgeKind is Judge for a caller that has read the chunk's type.
func JudgeKind(kind string, chunk jsonview.Value) Visibility {
	switch {
	case strings.HasPrefix(kind, "response."):
		return judgeResponses(kind, chunk)
	case kind == "content_block_start":
		return judgeAnthropic(chunk.Get("content_block"))
	case kind == "content_block_delta":
		return judgeAnthropic(chunk.Get("delta"))
	}
	seen := Invisible
	for choice := range chunk.Get("choices").Items() {
		seen = max(seen, judgeChat(choice))
	}
	for candidate := range chunk.Get("candidates").Items() {
		for part := range candidate.Get("content", "parts").Items() {
			seen = max(seen, judgeGemini(part))
		}
	}
	return seen
}

func hasText(object jsonview.Value, keys ...string) bool {
	for _, key := range keys {
		if object.Get(key).Peek() != "" {
			return true
		}
	}
	return false
}

func visibility(isAnswer, isReasoning bool) Visibility {
	switch {
	case isAnswer:
		return Answer
	case isReasoning:
		return Reasoning
	default:
		return Invisible
	}
}

func judgeChat(choice jsonview.Value) Visibility {
	delta := choice.Get("delta")
	isAnswer := hasText(delta, "content", "refusal") || hasText(choice, "text") || hasText(delta.Get("audio"), "data", "transcript") ||
		delta.Get("tool_calls").First().Exists() || delta.Get("images").First().Exists() || hasText(delta.Get("function_call"), "name", "arguments")
	return visibility(isAnswer, hasText(delta, "reasoning_content", "reasoning"))
}

func judgeResponses(kind string, chunk jsonview.Value) Visibility {
	if kind == "response.output_item.added" {
		return visibility(strings.HasSuffix(chunk.Get("item", "type").Peek(), "_call"), false)
	}
	if !hasText(chunk, "delta", "partial_image_b64") {
		return Invisible
	}
	return visibility(!strings.HasPrefix(kind, "response.reasoning"), true)
}

// judgeAnthropic takes a content block or a delta. A signature and redacted thinking show nothing.
func judgeAnthropic(block jsonview.Value) Visibility {
	if hasText(block, "text", "partial_json") || strings.HasSuffix(block.Get("type").Peek(), "tool_use") {
		return Answer
	}
	return visibility(false, hasText(block, "thinking"))
}

func judgeGemini(part jsonview.Value) Visibility {
	isShown := hasText(part, "text")
	for _, key := range [...]string{"functionCall", "inlineData", "executableCode", "function_call", "inline_data", "executable_code"} {
		isShown = isShown || part.Get(key).Exists()
	}
	isThought := isShown && part.Get("thought").IsTrue() && hasText(part, "text")
	return visibility(isShown && !isThought, isThought)
}
