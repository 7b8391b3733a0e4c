package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// settling is the work of one call of Settle.
type settling struct {
	agent     *fact.Agent
	session   string
	watermark Watermark
	memory    Memory

	// The latest revision of each fact, in time order, and the same by kind.
	all                    []*fact.Fact
	attempts, notes, tools []*fact.Fact
	// promptMarks say that a person began a prompt, and endMarks that a prompt or a sub-agent ended.
	promptMarks, endMarks []*fact.Fact

	past    past
	drafts  []*draft
	prompts promptIndex
	// strays are the retry warnings that fit no request.
	strays []*fact.Fact
	// kept holds the facts that the next call needs, as they are to be stored.
	kept map[*fact.Fact]*fact.Fact

	scratch *scratch
	out     Settlement
}

func newSettling(agent *fact.Agent, session *Session, mark Watermark) *settling {
	s := &settling{agent: agent, session: session.ID, watermark: mark, memory: session.Memory, scratch: scratches.Get().(*scratch)}
	s.memory.Born = cmp.Or(s.memory.Born, mark.Now)
	s.memory.Heard = slices.Clone(s.memory.Heard)
	s.all = latestRevisions(session.Facts)
	for _, f := range s.all {
		s.hear(f)
		switch f.Kind {
		case fact.Attempt:
			if f.Outcome != fact.Void {
				s.attempts = append(s.attempts, f)
			}
		case fact.Started, fact.Failed, fact.Detail:
			s.notes = append(s.notes, f)
		case fact.Tool:
			s.tools = append(s.tools, f)
		case fact.Prompt:
			s.promptMarks = append(s.promptMarks, f)
		case fact.Ended:
			s.endMarks = append(s.endMarks, f)
		}
	}
	return s
}

// hear notes how far a fact's source has come.
func (s *settling) hear(f *fact.Fact) {
	h := s.heardFrom(f.Source)
	if h == nil {
		s.memory.Heard = append(s.memory.Heard, heard{Source: f.Source})
		h = &s.memory.Heard[len(s.memory.Heard)-1]
	}
	h.First, h.Last = fact.Earlier(h.First, f.Earliest()), max(h.Last, f.Latest())
	h.HasAttempts = h.HasAttempts || f.Kind == fact.Attempt
	if !s.watermark.Final && !h.IsSpread && f.Origin != nil {
		file := fact.KeyOf(f.Origin.Path)
		h.File, h.IsSpread = cmp.Or(h.File, file), differ(h.File, file)
	}
}

func (s *settling) heardFrom(source string) *heard {
	for i := range s.memory.Heard {
		if s.memory.Heard[i].Source == source {
			return &s.memory.Heard[i]
		}
	}
	return nil
}

// keep saves a fact for the next call.
func (s *settling) keep(f *fact.Fact) {
	if _, isKept := s.kept[f]; !isKept {
		s.keepAs(f, f)
	}
}

func (s *settling) keepAs(f, revised *fact.Fact) {
	if s.kept == nil {
		s.kept = map[*fact.Fact]*fact.Fact{}
	}
	s.kept[f] = revised
}

// hasNextCall holds where a later call needs receipts and memory. A session that is settled whole has none.
func (s *settling) hasNextCall() bool { return s.watermark.Now != 0 }

func (s *settling) widestWindow() fact.Millis { return max(s.agent.JoinWindow, s.agent.NoteWindow) }

// waits reports whether a moment on llmtail's clock is still to come, and if so asks to be called then.
func (s *settling) waits(until fact.Time) bool {
	if s.watermark.Final || until <= s.watermark.Now {
		return false
	}
	s.out.Due = fact.Earlier(s.out.Due, until)
	return true
}

func (s *settling) keepTheRest() {
	s.out.Rest = Session{ID: s.session, Kept: len(s.kept), Memory: s.memory}
	if len(s.kept) == 0 {
		return
	}
	s.out.Rest.Facts = make([]fact.Fact, 0, len(s.kept))
	for _, f := range s.all {
		if revised, isKept := s.kept[f]; isKept {
			s.out.Rest.Facts = append(s.out.Rest.Facts, *revised)
		}
	}
}
