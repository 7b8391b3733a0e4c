package emit

import (
	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/timing"
)

// describeGenAI writes OpenTelemetry's GenAI attributes. Those conventions are still being
// renamed, so all their names stand here. Only a request's span has them: backends sum gen_ai.usage.* over all spans.
func describeGenAI(a otlp.Attributes, r *correlate.Request, t *timing.Timing) {
	a.Text("gen_ai.operation.name", "chat")
	a.Text("gen_ai.provider.name", r.Provider)
	a.Text("gen_ai.request.model", r.Model)
	a.Text("gen_ai.conversation.id", r.Session)
	a.Text("gen_ai.response.id", r.ResponseID)
	a.Number("gen_ai.usage.input_tokens", r.Tokens.Input)
	a.Number("gen_ai.usage.output_tokens", r.Tokens.Output)
	a.Number("gen_ai.usage.cache_read.input_tokens", r.Tokens.Cached)

	// Aliases that the request timing design adds to the conventions.
	a.Number("gen_ai.usage.cached_tokens", r.Tokens.Cached)
	if t.TTFT.Known {
		a.Float("gen_ai.server.time_to_first_token", float64(t.TTFT.Value)/1000)
	}
}
