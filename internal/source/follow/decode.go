package follow

import (
	"strings"
	"time"

	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	// maxFragmentAge is how many bytes of other lines may pass before an unfinished line is given up.
	// They all have to be read again whenever the log wakes.
	maxFragmentAge = 8 << 20
	// fragmentWeight is the least buffer that the framer takes for an unfinished line.
	fragmentWeight = 256 << 10
)

// active is what a log has only while it is being written. It keeps the log's bookmark up to date,
// but for the parsers' state, which is saved when it is needed.
type active struct {
	follower *Follower
	log      *log
	origin   *fact.Origin
	framer   framing.Framer
	// decoder is nil until the log's bookmark has been restored.
	decoder *parsers.Decoder
	readAt  time.Time

	// objectBytes and fragmentBytes are the size of the unfinished records.
	objectBytes, fragmentBytes int
	// fragmentAge is the bytes of the whole lines since the last fragment.
	fragmentAge int
	// weight is the most that the buffers have had to hold, and charged how much of it the follower has counted.
	weight, charged int
}

// Fact implements parsers.Sink.
func (a *active) Fact(agent *parsers.Agent, f *fact.Fact) {
	f.Origin = a.origin
	a.follower.sink(agent, f)
}

// Skipped implements parsers.Sink.
func (a *active) Skipped(reason parsers.Reading) { a.follower.stats.Skipped[reason]++ }

func (a *active) heldBytes() int64 { return int64(a.objectBytes + a.fragmentBytes) }

func (a *active) forget() {
	a.framer, a.decoder, a.objectBytes, a.fragmentBytes, a.fragmentAge = framing.Framer{}, nil, 0, 0, 0
}

// add decodes one raw line.
func (a *active) add(raw []byte, at framing.Position) {
	switch line, outcome := a.framer.Add(raw, at); outcome {
	case framing.Whole:
		a.decoder.Line(line)
		a.noteObject(line, at)
		a.log.IsFramed = line.Stamp != 0
		a.weight = max(a.weight, len(line.Text), a.objectBytes)
		if a.fragmentBytes > 0 {
			a.ageFragments(len(raw))
			a.noteFragments()
		}
	case framing.TooLarge:
		a.Skipped(parsers.TooLarge)
	case framing.Nothing:
		a.fragmentBytes, a.fragmentAge = a.fragmentBytes+len(raw), 0
		a.weight = max(a.weight, a.fragmentBytes, fragmentWeight)
	}
}

// ageFragments reads a line that has waited too long for its end as it is, as a backfill does at a log's end.
func (a *active) ageFragments(passed int) {
	if a.fragmentAge += passed; a.fragmentAge > maxFragmentAge {
		for _, stream := range parsers.Streams {
			if line, ok := a.framer.Flush(stream); ok {
				a.decoder.Line(line)
			}
		}
	}
}

// noteObject keeps track of where an unfinished indented object begins.
func (a *active) noteObject(line parsers.Line, at framing.Position) {
	mark := &a.log.Reached
	switch text := strings.TrimRight(line.Text, "\r"); {
	case !a.decoder.MidRecord():
		mark.Object, mark.ObjectStream, a.objectBytes = framing.Position{}, 0, 0
	case mark.Object.File == 0, line.Stream == mark.ObjectStream && opensObject(text):
		mark.Object, mark.ObjectStream, a.objectBytes = at, line.Stream, 0
	case line.Stream == mark.ObjectStream:
		a.objectBytes += len(text)
	}
}

// opensObject holds for an unindented "{", also where it follows the "}" of the object before.
func opensObject(line string) bool {
	return strings.HasSuffix(line, "{") && line[0] != ' ' && line[0] != '\t'
}

func (a *active) noteFragments() {
	var starts [len(parsers.Streams)]framing.Position
	for _, stream := range parsers.Streams {
		if at, isOpen := a.framer.Pending(stream); isOpen {
			starts[stream] = at
		}
	}
	if a.log.Reached.Fragments = starts; starts == [len(parsers.Streams)]framing.Position{} {
		a.fragmentBytes = 0
	}
}

// offerFragments reads a line that is whole but for its last, empty fragment, which never comes if its container has ended.
func (a *active) offerFragments() {
	for _, stream := range parsers.Streams {
		if line, ok := a.framer.Unfinished(stream); ok && a.decoder.Tail(line) {
			a.noteObject(line, framing.Position{})
			a.framer.Flush(stream)
		}
	}
}

// endLines follows each run of lines.
func (v *visit) endLines() {
	a := v.active
	a.noteFragments()
	a.framer.Rest()
	a.decoder.Flush()
	v.IsRecognised = v.IsRecognised || len(a.decoder.Formats()) > 0
	v.noteChange(v.log)
}
