package parsers_test

import (
	"testing"

	"llmtail/parsers"
	"llmtail/parsers/jsonview"
)

func TestJudge(t *testing.T) {
	for want, chunks := range map[parsers.Visibility][]string{
		parsers.Invisible: {
			`{"choices":[{"delta":{"role":"assistant","content":"","tool_calls":[],"reasoning_content":null}}]}`,
			`{"choices":[],"usage":{"completion_tokens":5}}`,
			`{"choices":[{"delta":{},"finish_reason":"stop"}]}`,
			`{"type":"response.created","response":{}}`,
			`{"type":"response.output_item.added","item":{"type":"reasoning"}}`,
			`{"type":"response.output_item.added","item":{"type":"message"}}`,
			`{"type":"response.output_text.delta","delta":""}`,
			`{"type":"message_start","message":{"content":[]}}`,
			`{"type":"content_block_start","content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","delta":{"type":"signature_delta","signature":"s"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`,
			`{"candidates":[{"content":{"role":"model","parts":[{"text":"","thought":true}]}}],"usageMetadata":{}}`,
		},
		parsers.Reasoning: {
			`{"choices":[{"delta":{"reasoning_content":"hm"}}]}`,
			`{"choices":[{"delta":{"reasoning":"hm"}}]}`,
			`{"type":"response.reasoning_summary_text.delta","delta":"hm"}`,
			`{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}}`,
			`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true}]}}]}`,
		},
		parsers.Answer: {
			`{"choices":[{"delta":{"content":" ","reasoning_content":"hm"}}]}`,
			`{"choices":[{"delta":{"tool_calls":[{"index":0}]}}]}`,
			`{"type":"response.output_text.delta","delta":"hi"}`,
			`{"type":"response.output_item.added","item":{"type":"function_call"}}`,
			`{"type":"response.function_call_arguments.delta","delta":"{"}`,
			`{"type":"content_block_start","content_block":{"type":"tool_use","name":"read"}}`,
			`{"type":"content_block_delta","delta":{"type":"text_delta","text":"hi"}}`,
			`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"hi"}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"read"}}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"inlineData":{"data":"AA=="}}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"executableCode":{"code":"1"}}]}}]}`,
		},
	} {
		for _, text := range chunks {
			chunk, _, err := new(jsonview.Document).Scan(text)
			if got := parsers.Judge(chunk); err != nil || got != want {
				t.Errorf("Judge(%s) = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}
