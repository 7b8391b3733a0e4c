package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// settling is the work of one call of Settle.
type settling struct {
	agent   *fact.Agent
	session string
	mark    Watermark
	memory  Memory

	// The latest revision of each fact, in time order, and the same by kind.
	all                                  []*fact.Fact
	attempts, notes, tools, starts, ends []*fact.Fact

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
	s := &settling{agent: agent, session: session.ID, mark: mark, memory: session.Memory, scratch: scratches.Get().(*scratch)}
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
			s.starts = append(s.starts, f)
		case fact.Ended:
			s.ends = append(s.ends, f)
		}
	}
	return s
}

// identity is the same for every revision and copy of a fact.
func identity(f *fact.Fact) fact.Key {
	key := fact.KeyOf(f.Source, f.Thread).With(int64(f.Kind)).With(int64(f.Key))
	if f.Kind == fact.Tool {
		// Some servers give every tool call the same id.
		return key.With(int64(f.At))
	}
	return key
}

func latestRevisions(facts []fact.Fact) []*fact.Fact {
	latest := make([]*fact.Fact, 0, len(facts))
	index := make(map[fact.Key]int32, len(facts))
	for i := range facts {
		f := &facts[i]
		if f.Earliest() == 0 {
			continue
		}
		id := identity(f)
		at, isKnown := index[id]
		switch {
		case !isKnown:
			index[id] = int32(len(latest))
			latest = append(latest, f)
		case f.Revision > latest[at].Revision || f.Revision == latest[at].Revision && !isRepeat(f, latest[at]):
			// A file that is rewritten whole starts its revisions anew.
			latest[at] = f
		}
	}
	slices.SortStableFunc(latest, func(a, b *fact.Fact) int { return cmp.Compare(recorded(a), recorded(b)) })
	return latest
}

// isRepeat reports whether a says nothing new, so that it must not prolong a wait.
func isRepeat(a, b *fact.Fact) bool {
	same := *a
	same.Seen, same.Origin = b.Seen, b.Origin
	return same == *b
}

// recorded is when a fact's first record was written.
func recorded(f *fact.Fact) fact.Time {
	if f.At != 0 {
		return f.At
	}
	return f.Earliest()
}

func (s *settling) hear(f *fact.Fact) {
	h := s.heardFrom(f.Source)
	if h == nil {
		s.memory.Heard = append(s.memory.Heard, heard{Source: f.Source})
		h = &s.memory.Heard[len(s.memory.Heard)-1]
	}
	h.First, h.Last = fact.Earlier(h.First, f.Earliest()), max(h.Last, f.Latest())
	h.HasAttempts = h.HasAttempts || f.Kind == fact.Attempt
	if !s.mark.Final && !h.IsSpread && f.Origin != nil {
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

// after is the facts of a time-ordered list that were recorded at or after t.
func after(facts []*fact.Fact, t fact.Time) []*fact.Fact {
	i, _ := slices.BinarySearchFunc(facts, t, func(f *fact.Fact, t fact.Time) int { return cmp.Compare(recorded(f), t) })
	return facts[i:]
}

// apart is the distance between two times, if both are known.
func apart(a, b fact.Time) (distance fact.Millis, isKnown bool) {
	return fact.Millis(max(a-b, b-a)), a != 0 && b != 0
}

func isWithin(a, b fact.Time, window fact.Millis) bool {
	distance, isKnown := apart(a, b)
	return isKnown && distance <= window
}

// caller is who made a request, as far as some source can tell.
type caller struct {
	role   fact.Role
	thread string
}

func callerOf(f *fact.Fact) caller { return caller{f.Role, f.Thread} }

func (c caller) mayBe(other caller) bool {
	return c.role&other.role != 0 && (c.thread == other.thread || c.thread == "" || other.thread == "")
}

func (c caller) isVague() bool {
	return c.role&(c.role-1) != 0 || c.role == fact.Subagent && c.thread == ""
}

func (c caller) isMain() bool { return c.role&fact.Main != 0 && c.thread == "" }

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

// waits reports whether a moment on llmtail's clock is still to come, and if so asks to be called then.
func (s *settling) waits(until fact.Time) bool {
	if s.mark.Final || until <= s.mark.Now {
		return false
	}
	s.out.Due = fact.Earlier(s.out.Due, until)
	return true
}

func (s *settling) keepTheRest() {
	s.out.Rest = Session{ID: s.session, Memory: s.memory}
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
