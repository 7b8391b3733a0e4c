package doctor

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// fields are those of a request's row that depend on which logs there are.
var fields = []string{
	"model", "duration_ms", "attempt", "retry_total_delay_ms", "request_setup_ms", "ttft_ms", "first_output_ms", "first_byte_ms",
	"sampling_ms", "output_tokens_per_second", "ttft_to_answer_ms", "max_chunk_gap_ms", "input_tokens", "cached_input_tokens", "output_tokens",
}

// Agent is what one agent's logs hold.
type Agent struct {
	Name string `json:"name"`
	// Versions are oldest first.
	Versions []string `json:"versions,omitempty"`
	Logs     []Log    `json:"logs"`
	Requests int      `json:"requests"`
	// Last is the end of the last request.
	Last string `json:"last_end_time,omitempty"`
	// Fields counts the requests that have each field.
	Fields   map[string]int `json:"fields"`
	Switches []Switch       `json:"switches,omitempty"`

	last     fact.Time
	negative int
	// lacking counts only successful requests, since a failure rightly has no first token and no usage.
	lacking map[string]int
}

// Log is one kind of log that was found.
type Log struct {
	Format     string `json:"format"`
	Files      int    `json:"files"`
	BlindSpots string `json:"blind_spots,omitempty"`
}

// Switch is a setting of the agent that would add fields.
type Switch struct {
	Setting string `json:"setting"`
	// Where is the log that it turns on, of which Files were found already.
	Where string   `json:"where"`
	Files int      `json:"files"`
	Adds  []string `json:"adds"`

	gain int
}

// census gathers the agents by name.
type census map[string]*Agent

func (c census) agent(name, version string) *Agent {
	a := c[name]
	if a == nil {
		a = &Agent{Name: name, Logs: []Log{}, Fields: map[string]int{}, lacking: map[string]int{}}
		c[name] = a
	}
	if version != "" && !slices.Contains(a.Versions, version) {
		a.Versions = append(a.Versions, version)
	}
	return a
}

func (c census) addFile(f *pipeline.File) {
	for _, format := range f.Formats {
		c.agent(format.Agent.Name, format.Yield.Version)
	}
}

func (c census) addResult(result *correlate.Result) {
	for i := range result.Requests {
		r := &result.Requests[i]
		a, t := c.agent(r.Agent, r.Version), timing.Of(r)
		a.Requests, a.last, a.negative = a.Requests+1, max(a.last, r.End()), a.negative+t.Negative
		row := timing.Row(r, &t)
		for _, name := range fields {
			if slices.ContainsFunc(row, func(f timing.Field) bool { return f.Name == name }) {
				a.Fields[name]++
			} else if r.Success {
				a.lacking[name]++
			}
		}
	}
}

func (c census) negative() (n int) {
	for _, a := range c {
		n += a.negative
	}
	return n
}

// finish lists the agents that were found, busiest first.
func (c census) finish(known []*parsers.Agent, found map[*parsers.Format]int) []*Agent {
	agents := []*Agent{}
	for _, agent := range known {
		if a := c[agent.Name]; a != nil && !slices.Contains(agents, a) {
			a.finish(agent, found)
			agents = append(agents, a)
		}
	}
	slices.SortStableFunc(agents, func(a, b *Agent) int { return cmp.Compare(b.Requests, a.Requests) })
	return agents
}

func (a *Agent) finish(agent *parsers.Agent, found map[*parsers.Format]int) {
	slices.SortFunc(a.Versions, func(x, y string) int { return cmp.Or(slices.Compare(numbers(x), numbers(y)), cmp.Compare(x, y)) })
	if a.last != 0 {
		a.Last = a.last.String()
	}
	for _, name := range fields {
		a.Fields[name] += 0
	}
	for _, format := range agent.Formats {
		if found[format] > 0 && format.New != nil {
			a.Logs = append(a.Logs, Log{format.Name, found[format], format.Guide.BlindSpots})
		}
		a.advise(&format.Guide, found[format])
	}
	slices.SortStableFunc(a.Switches, func(x, y Switch) int {
		return cmp.Or(cmp.Compare(min(x.Files, 1), min(y.Files, 1)), cmp.Compare(y.gain, x.gain))
	})
}

// advise keeps a switch if its log gives a field that some request lacks. Two formats may share a switch.
func (a *Agent) advise(guide *parsers.Guide, files int) {
	if guide.Switch == "" {
		return
	}
	if i := slices.IndexFunc(a.Switches, func(s Switch) bool { return s.Setting == guide.Switch }); i >= 0 {
		a.Switches[i].Files += files
		return
	}
	s := Switch{Setting: guide.Switch, Where: guide.Where, Files: files}
	for _, name := range fields {
		if a.lacking[name] > 0 && slices.Contains(guide.Gives, name) {
			s.Adds, s.gain = append(s.Adds, name), s.gain+a.lacking[name]
		}
	}
	if s.Adds != nil {
		a.Switches = append(a.Switches, s)
	}
}

func numbers(version string) (parts []int) {
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(part) // Too many digits give the largest number.
		parts = append(parts, n)
	}
	return parts
}
