package page

import (
	"slices"

	"llmtail/correlate"
	"llmtail/internal/report"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// The waterfalls of whole prompts share room for mostSegments bars, slowest request first, and one takes at most a tenth.
// A request's own waterfall is always there, with endSteps at either end of a long run of attempts.
const (
	mostSegments = 30_000
	endSteps     = 16
)

// listedRequest is a row of the table, and what opening it shows.
type listedRequest struct {
	cellKey
	ID      string               `json:"id"`
	Names   series               `json:"names"`
	End     int64                `json:"end"`
	Values  [len(figures)]*int64 `json:"values"`
	Input   *int64               `json:"input"`
	Cached  *int64               `json:"cached"`
	Output  *int64               `json:"output"`
	Attempt *int64               `json:"attempt"`
	Retries int                  `json:"retries"`
	Failure string               `json:"failure"`
	Derived []string             `json:"derived,omitempty"`
	Unknown []string             `json:"unknown,omitempty"`
	Story   story                `json:"story"`
	// Prompt is an index into the listed prompts, and Row is the request's among that prompt's steps, if they are there.
	Prompt int `json:"prompt"`
	Row    int `json:"row"`
}

type listedPrompt struct {
	ID       string `json:"id"`
	Session  string `json:"session"`
	Requests int    `json:"requests"`
	Tools    int    `json:"tools"`
	Story    story  `json:"story"`
}

// story is a cause and its waterfall.
type story struct {
	Brief    string       `json:"brief"`
	Headline string       `json:"headline"`
	Findings []string     `json:"findings,omitempty"`
	Length   int64        `json:"length"`
	Time     timing.Split `json:"time"`
	Steps    []step       `json:"steps,omitempty"`
}

// step is a row of a waterfall. Start is in milliseconds from the story's.
type step struct {
	Depth  int             `json:"depth"`
	Kind   report.StepKind `json:"kind"`
	Label  string          `json:"label"`
	Note   string          `json:"note"`
	Start  int64           `json:"start"`
	Length *int64          `json:"length"`
	// Segments are each a phase, a distance from Start and a length.
	Segments [][3]int64 `json:"segments,omitempty"`

	id correlate.ID
}

func (p *Page) listing(g grid, norms *report.Norms) ([]listedRequest, []listedPrompt) {
	requests, prompts := []listedRequest{}, []listedPrompt{}
	var seen index[*timing.Prompt]
	room := mostSegments
	for _, entry := range p.slowest {
		request := p.listedRequest(entry.request, norms)
		request.cellKey, request.End, request.Prompt = g.key(entry.at), entry.at.clock, seen.of(entry.prompt)
		if prompt := entry.prompt; request.Prompt == len(prompts) {
			s := storyOf(prompt, norms)
			if size := s.size(); size <= min(room, mostSegments/10) {
				room -= size
			} else {
				s.Steps = nil
			}
			prompts = append(prompts, listedPrompt{rows.ShortID(prompt.Trace.String()), shown(prompt.Session), len(prompt.Requests), len(prompt.Tools), s})
		}
		for row, s := range prompts[request.Prompt].Story.Steps {
			if s.Kind == report.RequestStep && s.id == entry.request.ID {
				request.Row = row
			}
		}
		requests = append(requests, request)
	}
	return requests, prompts
}

func (p *Page) listedRequest(r *timing.Request, norms *report.Norms) listedRequest {
	alone := r.Alone()
	listed := listedRequest{
		ID: r.ID.String(), Names: series{shown(r.Agent), shown(r.Model), shown(r.Project)},
		Input: orNull(r.Tokens.Input), Cached: orNull(r.Tokens.Cached), Output: orNull(r.Tokens.Output),
		Attempt: orNull(r.Timing.Attempt), Retries: len(r.Attempts) - 1,
		Derived: r.Timing.Derived.Names(), Unknown: report.BlindSpots(alone, p.agents), Story: storyOf(alone, norms),
	}
	for i, figure := range figures {
		listed.Values[i] = orNull(figure.Of(&r.Timing))
	}
	if !r.Success {
		listed.Failure = shown(rows.Failure(r.Final().Error))
	}
	return listed
}

func storyOf(p *timing.Prompt, norms *report.Norms) story {
	e := report.Explain(p, norms)
	s := story{Brief: shown(e.Brief), Headline: shown(e.Headline), Length: int64(p.End - p.Start), Time: p.Split}
	for _, finding := range e.Findings {
		s.Findings = append(s.Findings, shown(finding))
	}
	s.addSteps(report.Waterfall(p), p.Start, 0)
	return s
}

func (s *story) addSteps(steps []*report.Step, origin fact.Time, depth int) {
	for _, from := range steps {
		to := step{
			Depth: depth, Kind: from.Kind, Label: shown(from.Label), Note: plain(from.Note),
			Start: int64(max(from.Start-origin, 0)), Length: orNull(from.Length), id: from.ID,
		}
		for _, segment := range from.Segments {
			to.Segments = append(to.Segments, [3]int64{int64(segment.Phase), int64(segment.Start - from.Start), segment.Length()})
		}
		s.Steps = append(s.Steps, to)
		s.addSteps(stepsUnder(from), origin, depth+1)
	}
}

func stepsUnder(parent *report.Step) []*report.Step {
	steps := parent.Steps
	if parent.Kind != report.RequestStep || len(steps) <= 2*endSteps+1 {
		return steps
	}
	middle := steps[endSteps : len(steps)-endSteps]
	fold := &report.Step{Kind: "folded", Label: "… " + terminal.Counted(len(middle), "more step")}
	fold.Start, fold.End = middle[0].Start, middle[len(middle)-1].End
	if length := fold.End.Since(fold.Start); length.Value > 0 {
		fold.Length, fold.Segments = length, []timing.Segment{{Phase: timing.Retrying, Start: fold.Start, End: fold.End}}
	}
	return slices.Concat(steps[:endSteps], []*report.Step{fold}, steps[len(steps)-endSteps:])
}

func (s *story) size() (segments int) {
	for i := range s.Steps {
		segments += max(len(s.Steps[i].Segments), 1)
	}
	return segments
}

func orNull(n fact.Number) *int64 {
	if !n.Known {
		return nil
	}
	return &n.Value
}
