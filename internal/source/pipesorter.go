package source

import (
	"fmt"
	"slices"
)

// pipeSorter is for an archive that passes only once. It holds members back for as long as memory
// allows, and then reads the family that has gone longest without a new one.
type pipeSorter struct {
	worker
	path     string
	families map[string]*pipeFamily
	// queue has the family of each held member, in the order of their arrival.
	queue     []*pipeFamily
	heldBytes int
	allowed   *allowance
	// unfinished has the families whose newest member so far is a rotated one.
	unfinished []*pipeFamily
	// late counts the members that came after a newer sibling had been read.
	late int
}

type pipeFamily struct {
	held []*heldMember
	// queued is how often the family is in the queue.
	queued int
	reader *logReader
	// newest is the last member read, if any.
	newest *Rotation
}

func (s *pipeSorter) add(m member, c content) {
	family := s.families[m.rotation.Live]
	if family == nil {
		family = &pipeFamily{}
		s.families[m.rotation.Live] = family
	}
	s.allowed = c.allowed
	s.queue = append(s.queue, family)
	family.queued++
	h := hold(m, c.text, func(bytes int) bool {
		for !s.hasRoom(s.heldBytes+bytes) && len(s.queue) > 1 {
			s.dequeue()
		}
		return s.hasRoom(s.heldBytes + bytes)
	})
	family.held = append(family.held, h)
	s.heldBytes += h.bytes
	if h.err == nil {
		// It does not fit, so its turn is now. Newer siblings can go on waiting.
		s.readHeld(family, &m.rotation, c)
	}
}

func (s *pipeSorter) dequeue() {
	family := s.queue[0]
	s.queue = s.queue[1:]
	if family.queued--; family.queued == 0 {
		s.readHeld(family, nil, content{allowed: s.allowed})
	}
}

// readHeld reads a family's held members, up to and including those as old as until, if that is set.
func (s *pipeSorter) readHeld(family *pipeFamily, until *Rotation, rest content) {
	slices.SortStableFunc(family.held, func(a, b *heldMember) int { return a.rotation.Compare(b.rotation) })
	for len(family.held) > 0 && (until == nil || family.held[0].rotation.Compare(*until) <= 0) {
		h := family.held[0]
		family.held[0], family.held = nil, family.held[1:]
		s.heldBytes -= h.bytes
		if family.newest != nil && !h.rotation.SameAge(*family.newest) && h.rotation.Compare(*family.newest) < 0 {
			s.late++
			family.close()
		}
		if family.reader == nil {
			family.reader = s.newLogReader()
			if h.rotation.IsRotated() {
				s.unfinished = append(s.unfinished, family)
			}
		}
		h.readInto(family.reader, rest.text, rest.allowed)
		family.reader.framer.Rest()
		family.newest = new(h.rotation)
	}
	if len(family.held) == 0 && family.newest != nil && !family.newest.IsRotated() {
		family.close()
	}
}

func (f *pipeFamily) close() {
	if f.reader != nil {
		f.reader.close()
		f.reader = nil
	}
}

func (s *pipeSorter) finish() {
	for len(s.queue) > 0 {
		s.dequeue()
	}
	for _, family := range s.unfinished {
		family.close()
	}
	if s.late > 0 {
		s.fail(s.path, fmt.Errorf("%w: %d rotated files came too long after a newer sibling and were read apart from it, "+
			"so requests that span them may be incomplete; save the archive and name the file", ErrLimit, s.late))
	}
}
