package source

import (
	"fmt"
	"slices"
)

// maxPasses limits how often an archive is read to get its rotated logs in order.
const maxPasses = 16

// maxHeldBytes is the memory for members that come before their turn. Tests lower it.
var maxHeldBytes = 48 << 20

// sorter turns the members of an archive, which come in any order, into logs that are read oldest first.
type sorter interface {
	add(member, content)
	// finish is called after the last member.
	finish()
}

func (w worker) newSorter(in input) sorter {
	if in.isPipe {
		return &pipeSorter{worker: w, path: in.path, families: map[string]*pipeFamily{}}
	}
	return &passSorter{worker: w, in: in, families: map[string]*passFamily{}}
}

// hasRoom reports whether so much may be held.
func (w worker) hasRoom(bytes int) bool {
	if bytes > maxHeldBytes/8 {
		w.lease.take()
	}
	return bytes <= maxHeldBytes
}

// passSorter is for an archive that can be read again. The first pass reads each live file as if
// it had no siblings, which is the usual case. Those that do have some are read in a later pass.
type passSorter struct {
	worker
	in       input
	families map[string]*passFamily
	// order has the families as they came.
	order []*passFamily
	// count numbers the members of a pass.
	count int

	// wanted has the members that a later pass has yet to read, by number.
	wanted    map[int]*passFamily
	held      map[int]*heldMember
	heldBytes int
}

type passFamily struct {
	// early is the log from the first pass, which ended with earlyErr.
	early    Log
	earlyErr error
	// unread has the members that reader has not had.
	unread []numbered
	reader *logReader
}

type numbered struct {
	number   int
	rotation Rotation
}

func (s *passSorter) add(m member, c content) {
	family := s.families[m.rotation.Live]
	if family == nil {
		family = &passFamily{}
		s.families[m.rotation.Live], s.order = family, append(s.order, family)
		if !m.rotation.IsRotated() {
			reader := s.newLogReader()
			reader.read(m, c)
			family.early, family.earlyErr = reader.finish()
		}
	}
	family.unread = append(family.unread, numbered{s.count, m.rotation})
	s.count++
}

func (s *passSorter) finish() {
	s.wanted, s.held = map[int]*passFamily{}, map[int]*heldMember{}
	for _, family := range s.order {
		s.settle(family)
	}
	for pass := 2; len(s.wanted) > 0 && pass <= maxPasses && s.ctx.Err() == nil; pass++ {
		before := len(s.wanted)
		s.count = 0
		_ = s.unpack(s.in, false, s.addAgain) // The first pass has told of any damage.
		if len(s.wanted) == before {
			break
		}
	}
	if unread := len(s.wanted) + len(s.held); unread > 0 {
		s.fail(s.in.path, fmt.Errorf("%w: %d rotated files were not read, as %d passes did not get them in order; unpack it first", ErrLimit, unread, maxPasses))
	}
	for _, family := range s.order {
		if family.reader != nil {
			family.reader.close()
		}
	}
}

// settle closes a log that proved to have no siblings, or plans to read the family again.
func (s *passSorter) settle(family *passFamily) {
	if family.early != nil && len(family.unread) == 1 {
		family.early.Close(family.earlyErr)
	} else {
		if family.early != nil {
			family.early.Discard()
		}
		slices.SortStableFunc(family.unread, func(a, b numbered) int { return a.rotation.Compare(b.rotation) })
		for _, m := range family.unread {
			s.wanted[m.number] = family
		}
	}
	family.early = nil
}

// addAgain reads a member if it is its turn, holds it if there is room, and else leaves it to the next pass.
func (s *passSorter) addAgain(m member, c content) bool {
	number := s.count
	s.count++
	family := s.wanted[number]
	if family == nil {
		return true
	}
	if family.unread[0].number == number {
		delete(s.wanted, number)
		if family.reader == nil {
			family.reader = s.newLogReader()
		}
		family.reader.read(m, c)
		s.readHeld(family, c.allowed)
	} else if h := hold(m, c.text, func(bytes int) bool { return s.hasRoom(s.heldBytes + bytes) }); h.err != nil {
		delete(s.wanted, number)
		s.held[number] = h
		s.heldBytes += h.bytes
	}
	return len(s.wanted) > 0
}

// readHeld goes on from the member just read for as long as the next ones are held.
func (s *passSorter) readHeld(family *passFamily, allowed *allowance) {
	for family.unread = family.unread[1:]; len(family.unread) > 0; family.unread = family.unread[1:] {
		h := s.held[family.unread[0].number]
		if h == nil {
			family.reader.framer.Rest()
			return
		}
		delete(s.held, family.unread[0].number)
		s.heldBytes -= h.bytes
		h.readInto(family.reader, nil, allowed)
	}
	family.reader.close()
	family.reader = nil
}
