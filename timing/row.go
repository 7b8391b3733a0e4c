package timing

import (
	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// Field is one named value of a row. Value is a string, bool, int64, float64, []string or [][]Field.
type Field struct {
	Name  string
	Value any
}

// Columns names the fields of a row, in order.
var Columns = []string{
	"id", "trace_id", "agent", "session_id", "prompt_id", "subagent", "model", "start_time", "end_time", "user", "project",
	"success", "error_type", "status_code", "attempt", "retry_total_delay_ms", "retries",
	"duration_ms", "request_setup_ms", "ttft_ms", "sampling_ms", "first_output_ms", "first_byte_ms", "output_tokens_per_second",
	"input_tokens", "cached_input_tokens", "output_tokens", "ttft_to_answer_ms", "max_chunk_gap_ms", "derived",
}

type row []Field

// Row lists the known fields of a request, in the order of Columns.
func Row(r *correlate.Request, t *Timing) []Field {
	f := make(row, 0, len(Columns))
	f.text("id", r.ID.String())
	f.text("trace_id", r.Trace.String())
	f.text("agent", r.Agent)
	f.text("session_id", r.Session)
	f.text("prompt_id", r.Prompt)
	f.text("subagent", r.Subagent)
	f.text("model", r.Model)
	if t.Duration.Known {
		f.text("start_time", r.Start().String())
	}
	f.text("end_time", r.End().String())
	f.text("user", r.Origin.User)
	f.text("project", r.Project)
	f = append(f, Field{"success", r.Success})
	if !r.Success {
		f.failure(r.Final().Error)
	}
	f.number("attempt", t.Attempt)
	f.number("retry_total_delay_ms", t.RetryTotalDelay)
	if t.Attempt.Known || len(r.Attempts) > 1 {
		f = append(f, Field{"retries", retries(r)})
	}
	f.number("duration_ms", t.Duration)
	f.number("request_setup_ms", t.Setup)
	f.number("ttft_ms", t.TTFT)
	f.number("sampling_ms", t.Sampling)
	f.number("first_output_ms", t.FirstOutput)
	f.number("first_byte_ms", t.FirstByte)
	if rate, known := t.TokensPerSecond(); known {
		f = append(f, Field{"output_tokens_per_second", rate})
	}
	f.number("input_tokens", r.Tokens.Input)
	f.number("cached_input_tokens", r.Tokens.Cached)
	f.number("output_tokens", r.Tokens.Output)
	f.number("ttft_to_answer_ms", t.TTFTToAnswer)
	f.number("max_chunk_gap_ms", t.MaxChunkGap)
	if t.Derived != 0 {
		f = append(f, Field{"derived", t.Derived.Names()})
	}
	return f
}

func retries(r *correlate.Request) [][]Field {
	list := make([][]Field, len(r.Attempts)-1)
	for i := range list {
		var f row
		attempt := &r.Attempts[i]
		if !r.Flags.Has(fact.Blind) {
			f.number("attempt_number", fact.Some(int64(i+1)))
		}
		f.failure(attempt.Error)
		f.text("error_message", attempt.Error.Message)
		f.number("retry_delay_ms", attempt.Delay)
		list[i] = f
	}
	return list
}

func (f *row) text(name, value string) {
	if value != "" {
		*f = append(*f, Field{name, value})
	}
}

func (f *row) number(name string, n fact.Number) {
	if n.Known {
		*f = append(*f, Field{name, n.Value})
	}
}

func (f *row) failure(e fact.Error) {
	f.text("error_type", e.Class())
	f.number("status_code", fact.Number{Value: int64(e.Status), Known: e.Status != 0})
}
