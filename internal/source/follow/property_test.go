package follow

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// scribe writes one log, as an agent or a container runtime would, and rotates it.
type scribe struct {
	*rig
	random   *rand.Rand
	name     string
	isFramed bool
	handle   *os.File
	// unwritten is the rest of a torn line, and rotations the number of rotated files.
	unwritten string
	rotations int
	last      string
	links     []string
}

func (s *scribe) compose() {
	id := fmt.Sprint(s.name[:1], len(s.links))
	s.links, s.last = append(s.links, strings.TrimPrefix(s.last+">"+id, ">")), id
	text := padded(id, []int{0, 0, 300, 5000, 90_000}[s.random.IntN(5)])
	if s.random.IntN(6) == 0 && s.isFramed {
		text = indented(id) + "\n"
	}
	if !s.isFramed {
		s.unwritten += text
		return
	}
	for line := range strings.Lines(text) {
		for line = strings.TrimSuffix(line, "\n"); s.random.IntN(2) == 0; {
			cut := s.random.IntN(len(line) + 1)
			s.unwritten += cri("stdout", "P", line[:cut]) + cri("stderr", []string{"P", "F"}[s.random.IntN(2)], "noise "+id)
			line = line[cut:]
		}
		s.unwritten += cri("stdout", "F", line)
	}
}

func (s *scribe) writeUpTo(size int) {
	s.put(s.handle, s.unwritten[:size])
	s.unwritten = s.unwritten[size:]
}

func (s *scribe) endLine() { s.writeUpTo(strings.IndexByte(s.unwritten, '\n') + 1) }

func (s *scribe) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// rotate lets the follower act between any two of its steps.
func (s *scribe) rotate(interrupt func()) {
	for age := s.rotations; age > 0; age-- {
		for _, suffix := range []string{"", ".gz", ".zst"} {
			if from := fmt.Sprint(s.name, ".", age, suffix); s.exists(from) {
				s.rename(from, fmt.Sprint(s.name, ".", age+1, suffix))
				interrupt()
			}
		}
	}
	s.rotations++
	if s.random.IntN(2) == 0 {
		s.rename(s.name, s.name+".1")
		interrupt()
		next := s.open(s.name, os.O_APPEND)
		interrupt()
		s.endLine()
		s.handle.Close()
		s.handle = next
		return
	}
	s.endLine()
	s.copyTo(s.name+".1", s.read(s.name), interrupt)
	s.must(s.handle.Truncate(0))
}

func (s *scribe) copyTo(name, data string, interrupt func()) {
	cut := s.random.IntN(len(data) + 1)
	s.add(name, data[:cut])
	interrupt()
	s.add(name, data[cut:])
	interrupt()
}

func (s *scribe) compressOne(interrupt func()) {
	if name := fmt.Sprint(s.name, ".", 1+s.random.IntN(s.rotations+1)); s.exists(name) {
		if s.random.IntN(2) == 0 {
			s.copyTo(name+".gz", gzipped(s.read(name)), interrupt)
		} else {
			s.copyTo(name+".zst", zstandard(s.read(name)), interrupt)
		}
		s.remove(name)
	}
}

// Whatever is done to the files and to the follower, each record is committed exactly once, with the parser state of the one before.
func TestRandomWritesRotationsAndRestarts(t *testing.T) {
	seeds := 40
	if more, err := strconv.Atoi(os.Getenv("FOLLOW_SEEDS")); err == nil {
		seeds = more
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playRandomly(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func playRandomly(t *testing.T, random *rand.Rand) {
	r := newRig(t)
	scribes := []*scribe{{name: "agent.log"}, {name: "container.log", isFramed: true}}
	for _, s := range scribes {
		s.rig, s.random, s.handle = r, random, r.open(s.name, os.O_APPEND)
		defer func() { s.handle.Close() }()
	}
	eagerness := 1 + random.IntN(8)
	interrupt := func() {
		for random.IntN(10) < eagerness {
			switch random.IntN(10) {
			case 0:
				r.restart()
			case 1, 2:
				r.commit()
			case 3:
				r.clock = r.clock.Add(quietAfter)
			case 4, 5:
				r.Rescan()
			default:
				r.Poll(1 << random.IntN(21))
			}
		}
	}
	for range 150 {
		switch s := scribes[random.IntN(len(scribes))]; random.IntN(14) {
		case 0:
			s.rotate(interrupt)
		case 1:
			s.compressOne(interrupt)
		default:
			s.compose()
			s.writeUpTo(min(random.IntN(2*len(s.unwritten)), len(s.unwritten)))
		}
		interrupt()
	}
	var want []string
	for _, s := range scribes {
		s.writeUpTo(len(s.unwritten))
		want = append(want, s.links...)
	}
	r.catchUp()
	counts := map[string]int{}
	for _, link := range r.take() {
		if counts[link]++; !slices.Contains(want, link) {
			t.Errorf("%s was never written", link)
		}
	}
	for _, link := range want {
		if counts[link] != 1 {
			t.Errorf("%s was committed %d times", link, counts[link])
		}
	}
}
