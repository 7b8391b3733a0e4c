package report

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/internal/terminal"
	"llmtail/timing"
)

// ErrAmbiguous is wrapped by the error for an id that fits several prompts or requests.
var ErrAmbiguous = errors.New("is ambiguous")

// Found is the prompt that someone asked about.
type Found struct {
	Prompt *timing.Prompt
	// Request is set if the id was a request's.
	Request correlate.ID
	Norms   Norms
}

// match is a prompt that fits an id.
type match struct {
	prompt  *timing.Prompt
	request correlate.ID
}

// mostMatches is how many are kept to be listed.
const mostMatches = 10

// Find takes "last", "slowest", or the start of a request id, trace id or prompt id.
func Find(prompts iter.Seq[*timing.Prompt], filter pipeline.Filter, id string) (*Found, error) {
	found := &Found{}
	s := search{id: strings.ToLower(strings.TrimSpace(id))}
	for p := range prompts {
		found.Norms.Add(p)
		if slices.ContainsFunc(p.Requests, func(r timing.Request) bool { return filter.Selects(r.Request) }) {
			s.consider(p)
		}
	}
	switch {
	case s.count == 1:
		found.Prompt, found.Request = s.matches[0].prompt, s.matches[0].request
		return found, nil
	case s.count > 1:
		return nil, s.ambiguity(id)
	case s.considered == 0:
		return nil, errors.New("there is no prompt to explain: the logs hold no request that the filters select")
	default:
		return nil, fmt.Errorf("no request, trace or prompt id begins with %q in %s; `llmtail requests` lists ids, and explain needs the same paths",
			id, terminal.Counted(s.considered, "prompt"))
	}
}

type search struct {
	id                string
	matches           []match
	count, considered int
	// isExact says that the matches have the whole id, and so beat those that only begin with it.
	isExact bool
}

func (s *search) consider(p *timing.Prompt) {
	s.considered++
	switch s.id {
	case "":
	case "last":
		s.keepFirst(p, func(a, b *timing.Prompt) int { return cmp.Or(cmp.Compare(b.End, a.End), slowerFirst(a, b)) })
	case "slowest":
		s.keepFirst(p, slowerFirst)
	default:
		if s.try(p, 0, p.Trace.String()) || s.try(p, 0, p.Prompt) {
			return
		}
		for _, r := range p.Requests {
			s.try(p, r.ID, r.ID.String())
		}
		// A sub-agent's requests may go by a prompt id of their own.
		if i := slices.IndexFunc(p.Requests, func(r timing.Request) bool { return strings.EqualFold(r.Prompt, s.id) }); i >= 0 {
			s.try(p, 0, p.Requests[i].Prompt)
		}
	}
}

func (s *search) keepFirst(p *timing.Prompt, order func(a, b *timing.Prompt) int) {
	if s.count == 0 || order(p, s.matches[0].prompt) < 0 {
		s.matches, s.count = []match{{prompt: p.Clone()}}, 1
	}
}

func (s *search) try(p *timing.Prompt, request correlate.ID, id string) bool {
	isExact := len(id) == len(s.id)
	if len(id) < len(s.id) || !strings.EqualFold(id[:len(s.id)], s.id) || s.isExact && !isExact {
		return false
	}
	if isExact && !s.isExact {
		s.matches, s.count, s.isExact = nil, 0, true
	}
	if s.count++; s.count <= mostMatches {
		s.matches = append(s.matches, match{p.Clone(), request})
	}
	return true
}

func (s *search) ambiguity(id string) error {
	var list strings.Builder
	for _, m := range s.matches {
		name, kind := m.prompt.Trace.String()[:16], "prompt "
		if m.request != 0 {
			name, kind = m.request.String(), "request"
		}
		fmt.Fprintf(&list, "\n  %s  %s  %s  %s", name, kind, minute(m.prompt.End), m.prompt.Agent)
	}
	if extra := s.count - len(s.matches); extra > 0 {
		fmt.Fprintf(&list, "\n  and %s more", terminal.Count(extra))
	}
	return fmt.Errorf("%q %w: give one of these ids%s", id, ErrAmbiguous, list.String())
}
