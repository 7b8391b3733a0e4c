package report

import (
	"io"

	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

type jsonReport struct {
	By string `json:"by"`
	jsonPeriod
	Baseline *jsonPeriod  `json:"baseline,omitempty"`
	Slowest  []jsonPrompt `json:"slowest_prompts"`
}

type jsonPeriod struct {
	Since  string      `json:"since,omitempty"`
	Until  string      `json:"until,omitempty"`
	First  string      `json:"first_end_time,omitempty"`
	Last   string      `json:"last_end_time,omitempty"`
	Total  jsonStats   `json:"total"`
	Groups []jsonStats `json:"groups"`
}

type jsonStats struct {
	Key         *string          `json:"key,omitempty"`
	Requests    int              `json:"requests"`
	Failures    int              `json:"failures"`
	Retries     int              `json:"retries"`
	RetryRate   jsonRate         `json:"retry_rate"`
	TTFT        jsonFigure       `json:"ttft_ms"`
	Duration    jsonFigure       `json:"duration_ms"`
	FirstOutput jsonFigure       `json:"first_output_ms"`
	FirstByte   jsonFigure       `json:"first_byte_ms"`
	Speed       jsonFigure       `json:"output_tokens_per_second"`
	Input       Sum              `json:"input_tokens,omitzero"`
	Cached      Sum              `json:"cached_input_tokens,omitzero"`
	Output      Sum              `json:"output_tokens,omitzero"`
	Prompts     int              `json:"prompts"`
	Time        map[string]int64 `json:"prompt_time_ms"`
	Changes     []Change         `json:"changes,omitempty"`
}

type jsonRate struct {
	Count   int      `json:"count"`
	Retried *int64   `json:"retried,omitempty"`
	Rate    *float64 `json:"rate,omitempty"`
}

type jsonFigure struct {
	Count int      `json:"count"`
	P50   *float64 `json:"p50,omitempty"`
	P95   *float64 `json:"p95,omitempty"`
	P99   *float64 `json:"p99,omitempty"`
}

type jsonPrompt struct {
	TraceID     string           `json:"trace_id"`
	PromptID    string           `json:"prompt_id,omitempty"`
	SessionID   string           `json:"session_id,omitempty"`
	Agent       string           `json:"agent"`
	Model       string           `json:"model,omitempty"`
	Start       string           `json:"start_time"`
	End         string           `json:"end_time"`
	Requests    int              `json:"requests"`
	Time        map[string]int64 `json:"prompt_time_ms"`
	Cause       timing.Cause     `json:"cause"`
	Explanation string           `json:"explanation"`
}

// JSON writes the report as one object. A figure that no request has gives only its count of 0.
func (r *Report) JSON(w io.Writer) error {
	out := jsonReport{By: r.by, jsonPeriod: r.json(r.Changes), Slowest: []jsonPrompt{}}
	if r.Baseline != nil {
		out.Baseline = new(r.Baseline.json(func(*Stats) []Change { return nil }))
	}
	for _, p := range r.Slowest {
		e := Explain(p, &r.Norms)
		out.Slowest = append(out.Slowest, jsonPrompt{
			p.Trace.String(), p.Prompt, p.Session, p.Agent, p.Model(), p.Start.String(), p.End.String(),
			len(p.Requests), jsonSplit(&p.Split), e.Cause, e.Headline,
		})
	}
	return terminal.WriteJSON(w, out)
}

func (p *Period) json(changes func(*Stats) []Change) jsonPeriod {
	out := jsonPeriod{
		jsonTime(p.Filter.Since), jsonTime(p.Filter.Until), jsonTime(p.First), jsonTime(p.Last),
		p.Total.json(nil, changes(&p.Total)), []jsonStats{},
	}
	for _, stats := range p.Groups {
		out.Groups = append(out.Groups, stats.json(&stats.Key, changes(stats)))
	}
	return out
}

func (s *Stats) json(key *string, changes []Change) jsonStats {
	rate := jsonRate{Count: s.Retried.Count}
	if rate.Count > 0 {
		rate.Retried, rate.Rate = &s.Retried.Total, new(float64(s.Retried.Total)/float64(rate.Count))
	}
	figure := func(f Figure) jsonFigure {
		sample := &s.Figures[f]
		if sample.Len() == 0 {
			return jsonFigure{}
		}
		at := func(percent int) *float64 { return new(f.value(sample.Percentile(percent).Value)) }
		return jsonFigure{sample.Len(), at(50), at(95), at(99)}
	}
	return jsonStats{
		key, s.Requests, s.Failures, s.Retries, rate,
		figure(TTFT), figure(Duration), figure(FirstOutput), figure(FirstByte), figure(Speed),
		s.Input, s.Cached, s.Output, s.Prompts, jsonSplit(&s.Time), changes,
	}
}

func jsonSplit(split *timing.Split) map[string]int64 {
	parts := map[string]int64{"total": split.Active()}
	for phase := range timing.PhaseCount {
		parts[phase.String()] = split[phase]
	}
	return parts
}

func jsonTime(t fact.Time) string {
	if t == 0 {
		return ""
	}
	return t.String()
}
