package correlate

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"llmtail/parsers/fact"
)

// group is a parent span that is still gathering its children.
type group struct {
	Group
	// EndedAt is when the log says that it ended.
	EndedAt fact.Time `json:",omitzero"`
	// Touched is when its latest fact was seen, on llmtail's clock.
	Touched fact.Time `json:",omitzero"`
	HasLeft bool      `json:",omitzero"`
	// isBusy means that some of its work is unsettled.
	isBusy bool
}

// prompt is one occurrence of a prompt.
type prompt struct {
	group
	// Opener is the id of its first request, and Began that request's beginning.
	Opener ID
	Began  fact.Time
	// IsMain is false for a prompt id that only side requests or sub-agents use.
	IsMain bool `json:",omitzero"`
	// IsMarked means that the log shows a person beginning it, which ends the prompts before it.
	IsMarked bool     `json:",omitzero"`
	Threads  []thread `json:",omitzero"`
	// isFixed means that its ids have been given out, so they can no longer change.
	isFixed bool
	// opener is its first request, if the prompt is new in this call.
	opener *draft
}

// thread is a sub-agent's part of a prompt.
type thread struct {
	group
	Thread string
}

// promptIndex finds a session's prompts.
type promptIndex struct {
	all []*prompt
	// main is ordered by beginning.
	main     []*prompt
	byID     map[string][]*prompt
	byOpener map[ID]*prompt
	byThread map[string]*prompt
	threads  map[ID]int
	// unopened is when the earliest prompt began that has no request yet.
	unopened fact.Time
}

func (x *promptIndex) add(p *prompt) {
	x.all, x.byOpener[p.Opener] = append(x.all, p), p
	if p.IsMain {
		x.main = slices.Insert(x.main, begunBy(x.main, p.Began), p)
	}
	x.name(p, p.Prompt)
	for i := range p.Threads {
		x.byThread[p.Threads[i].Thread], x.threads[p.Threads[i].ID] = p, i
	}
}

func (x *promptIndex) name(p *prompt, id string) {
	if p.Prompt = id; id != "" {
		x.byID[id] = slices.Insert(x.byID[id], begunBy(x.byID[id], p.Began), p)
	}
}

func begunBy(prompts []*prompt, t fact.Time) int {
	return sort.Search(len(prompts), func(i int) bool { return prompts[i].Began > t })
}

// openAt is the latest of the prompts that had begun by t.
func openAt(prompts []*prompt, t fact.Time) *prompt {
	if n := begunBy(prompts, t); n > 0 {
		return prompts[n-1]
	}
	return nil
}

// find is the prompt that work at t belongs to, or nil if it begins one of its own.
// It goes by the prompt's id, then by a sub-agent that is still running, then by the time.
func (x *promptIndex) find(who caller, id string, t fact.Time) *prompt {
	if p := openAt(x.byID[id], t); p != nil && (who.thread == "" || p.IsMain) {
		if current := openAt(x.main, t); !who.isMain() || current == nil || current.Prompt != "" {
			return p
		}
	}
	if p := x.byThread[who.thread]; p != nil && !p.threadEndedBefore(x, who.thread, t) {
		return p
	}
	if p := openAt(x.main, t); p != nil && (who.thread != "" || !differ(id, p.Prompt)) {
		return p
	}
	return x.byThread[who.thread]
}

func (p *prompt) threadEndedBefore(x *promptIndex, name string, t fact.Time) bool {
	ended := x.thread(p, name).EndedAt
	return ended != 0 && ended < t
}

func (x *promptIndex) thread(p *prompt, name string) *thread {
	id := ID(fact.KeyOf("subagent", name).With(int64(p.ID)))
	i, isKnown := x.threads[id]
	if !isKnown {
		i, x.threads[id] = len(p.Threads), len(p.Threads)
		place := p.Place
		place.Parent, place.Subagent = p.ID, name
		p.Threads = append(p.Threads, thread{group{Group: Group{Place: place, ID: id}}, name})
	}
	return &p.Threads[i]
}

// placeInPrompts gives every request its prompt, whether or not it settles now.
func (s *settling) placeInPrompts() {
	x := &s.prompts
	*x = promptIndex{byID: map[string][]*prompt{}, byOpener: map[ID]*prompt{}, byThread: map[string]*prompt{}, threads: map[ID]int{}}
	for _, p := range s.memory.Prompts {
		p.Threads, p.isFixed = slices.Clone(p.Threads), true
		x.add(&p)
	}
	s.shareOutMarks()
	ends := s.endMarks
	for _, d := range s.drafts {
		for ; len(ends) > 0 && recorded(ends[0]) < d.from; ends = ends[1:] {
			s.noteEnd(ends[0])
		}
		if d.receipt == nil && !d.isCopy {
			s.place(d)
		}
	}
	for _, end := range ends {
		s.noteEnd(end)
	}
}

// shareOutMarks gives each start of a prompt to the first main request that outlasts it.
func (s *settling) shareOutMarks() {
	marks, named := s.promptMarks, map[string][]*fact.Fact{}
	for _, d := range s.drafts {
		if !d.isMain() {
			continue
		}
		end := d.to
		if !d.isFinished() {
			end = min(d.to.Add(s.agent.JoinWindow), d.until)
		}
		if d.Prompt != "" {
			d.marks = named[d.Prompt]
			delete(named, d.Prompt)
		}
		for ; len(marks) > 0 && recorded(marks[0]) < max(end, d.from+1); marks = marks[1:] {
			if id := marks[0].Prompt; differ(id, d.Prompt) && d.receipt == nil {
				named[id] = append(named[id], marks[0])
			} else {
				d.marks = append(d.marks, marks[0])
			}
		}
	}
	if len(marks) > 0 {
		s.prompts.unopened = recorded(marks[0])
	}
	for _, waiting := range named {
		marks = append(slices.Clip(marks), waiting...)
	}
	for _, mark := range marks {
		if s.waits(mark.Seen.Add(OpenWait)) {
			s.keep(mark)
		}
	}
}

func (s *settling) place(d *draft) {
	x := &s.prompts
	for _, c := range d.chains {
		d.prompt = cmp.Or(d.prompt, x.byOpener[s.chainID(c)])
	}
	if d.prompt == nil && len(d.marks) == 0 {
		d.prompt = x.find(d.caller, d.Prompt, d.from)
	}
	if d.prompt == nil {
		d.prompt = s.newPrompt(d)
		x.add(d.prompt)
	}
	p := d.prompt
	if d.isMain() && p.Prompt == "" {
		x.name(p, d.Prompt)
	}
	p.Project, p.Version = cmp.Or(p.Project, d.Project), cmp.Or(p.Version, d.Version)
	s.enter(&d.Place, p, d.thread)
}

// enter puts a piece of work under its prompt or sub-agent.
func (s *settling) enter(place *Place, p *prompt, threadName string) {
	place.Prompt, place.Project, place.Version = cmp.Or(place.Prompt, p.Prompt), cmp.Or(place.Project, p.Project), cmp.Or(place.Version, p.Version)
	place.Trace, place.Parent = p.Trace, p.ID
	if threadName == "" {
		return
	}
	t := s.prompts.thread(p, threadName)
	if place.Subagent != threadName {
		t.Subagent = cmp.Or(place.Subagent, t.Subagent)
	}
	place.Parent, place.Subagent = t.ID, t.Subagent
	s.prompts.byThread[threadName] = p
}

func (s *settling) newPrompt(d *draft) *prompt {
	p := &prompt{Opener: d.ID, Began: d.from, IsMain: d.isMain(), IsMarked: len(d.marks) > 0, opener: d}
	p.Place = d.Place
	p.Subagent = ""
	// Earlier marks that no request followed were commands, or prompts that were given up.
	var sources []string
	for _, mark := range slices.Backward(d.marks) {
		if !slices.Contains(sources, mark.Source) && (p.Start == 0 || isWithin(recorded(mark), p.Start, startUp)) {
			p.Start, p.Prompt, sources = recorded(mark), cmp.Or(p.Prompt, mark.Prompt), append(sources, mark.Source)
		}
	}
	// The first request stands for the occurrence. Where nothing marks a prompt's start, an id has only one.
	key := fact.KeyOf("prompt", s.agent.Name, s.session)
	if p.IsMarked || p.Prompt == "" {
		key = key.With(int64(d.ID))
	} else {
		key = key.With(int64(fact.KeyOf(p.Prompt)))
	}
	p.ID = ID(key)
	binary.BigEndian.PutUint64(p.Trace[:8], uint64(key.With(1)))
	binary.BigEndian.PutUint64(p.Trace[8:], uint64(key.With(2)))
	return p
}

// noteEnd records the end of a prompt or a sub-agent.
func (s *settling) noteEnd(f *fact.Fact) {
	x, at := &s.prompts, recorded(f)
	var g *group
	if p := x.byThread[f.Thread]; p != nil {
		g = &x.thread(p, f.Thread).group
	} else if p := x.find(callerOf(f), f.Prompt, at); p != nil && f.Thread == "" {
		g = &p.group
	}
	if g != nil {
		g.EndedAt, g.Touched = max(g.EndedAt, at), max(g.Touched, f.Seen)
	}
	// A source that lags may yet show the work that it ends.
	if s.waits(f.Seen.Add(SourceWait)) {
		s.keep(f)
	}
}
