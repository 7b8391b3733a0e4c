// Package parsers turns the lines of a log into facts. It does no I/O.
//
// A Decoder recognises a file's format by content and hands its records to that format's Parser.
// Each agent has a folder of its own, and builtin lists them.
package parsers

import (
	"slices"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// Agent is all that llmtail knows about one coding agent.
type Agent struct {
	fact.Agent
	Formats []*Format
	// Locations lists the files, folders and globs where the agent writes for one user.
	Locations func(Home) []string
}

// Home is one user's surroundings.
type Home struct {
	Dir string
	// Getenv knows only the current user's variables.
	Getenv func(name string) string
	// ReadFile returns a settings file, or nil.
	ReadFile func(path string) []byte
}

// Locations lists where the agents write for one user.
func Locations(agents []*Agent, home Home) []string {
	var paths []string
	for _, agent := range agents {
		if agent.Locations == nil {
			continue
		}
		for _, path := range agent.Locations(home) {
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Format is one kind of log.
type Format struct {
	// Name is unique within the agent. It is saved in the state, and is the default source of the format's facts.
	Name string
	// Text formats get lines. The others get JSON objects, whether on one line or indented.
	Text bool
	// WithStderr gives the parser of a container's stdout the lines of its stderr too, as text.
	WithStderr bool
	// Recognise reports whether a record is particular to this format. It sees every line of
	// every unknown log, so it must refuse cheaply.
	Recognise func(*Record) bool
	// New makes the parser for one file. It is nil for a known file that adds nothing.
	New func() Parser
	// Guide is for people.
	Guide Guide
}

// Guide describes a format for `llmtail doctor` and the docs.
type Guide struct {
	// Where is the usual path.
	Where string
	// Switch is the exact setting that turns the log on, or "" if it is on by default.
	Switch string
	// Gives lists the request fields that the log can supply, alone or beside the agent's default log.
	Gives []string
	// BlindSpots says what it cannot show.
	BlindSpots string
}

// Parser reads the records of one file, in order, across its rotations.
//
// Its exported fields are saved as JSON and restored after a restart, so they stay small and hold no content.
// Nothing tells it that the file has ended: it states each fact at once, and revises it later.
type Parser interface {
	Parse(r *Record, out *Output) Reading
}

// Skimmer is a Parser that can spare a long line the pass over its content.
type Skimmer interface {
	// AddsNothing is given lines of SkimBytes or more. It may be true only for one whole record that gives no facts.
	AddsNothing(line string) bool
}

// SkimBytes is the length from which a line is worth skimming.
const SkimBytes = 2 << 10

// Stream is the stream of a container that a line came from.
type Stream uint8

// A plain file counts as Stdout.
const (
	Stdout Stream = iota
	Stderr
)

// Streams lists both.
var Streams = [...]Stream{Stdout, Stderr}

// Line is one line of a file, with any container framing removed and its fragments joined.
type Line struct {
	// Text has no line end. It only borrows the reader's memory.
	Text string
	// Stamp is when the container runtime got the line's first fragment, if there was a runtime.
	Stamp  fact.Time
	Stream Stream
	// IsPlain promises that no byte but the last is a NUL, which spares a search.
	IsPlain bool
}

// Record is one JSON object or one line of text. It borrows the reader's memory, so only
// what Keep, Value.Name and fact.NewError return may outlive the call.
type Record struct {
	// JSON is absent in a line of text.
	JSON jsonview.Value
	// Text is empty in a JSON record.
	Text   string
	Stream Stream
	Stamp  fact.Time
	// Path uses slashes. An archive counts as a folder, and a rotated file goes by its live name.
	Path string

	doc jsonview.Document
}

// Keep copies an id or a name out of the record.
func (r *Record) Keep(name string) string { return r.doc.Keep(name) }

// Time reads a time from the record's text, as fact.ParseTime does.
func (r *Record) Time(text string) fact.Time { return r.doc.Clock.Parse(text) }

// Reading is what became of a record.
type Reading uint8

const (
	// Understood covers a record of the format, whether or not it gave facts. Unknown types are normal.
	Understood Reading = iota
	// Foreign is a record of some other format, which may take over the file.
	Foreign
	// Copied is history that a fork repeats.
	Copied
	// Undated is a record that needs a container runtime's stamp and has none.
	Undated
	// UnclearTime is a record whose time has no zone, or is in an unknown spelling.
	UnclearTime
	// Incomplete is a record that lacks a field that it needs.
	Incomplete
	// Damaged is a cut or malformed record.
	Damaged
	// NULRun is a hole of zero bytes, as a crash leaves.
	NULRun
	// TooDeep is JSON nested beyond jsonview.MaxDepth.
	TooDeep
	// TooLarge is a record beyond MaxRecordBytes.
	TooLarge

	// ReadingCount is the number of readings.
	ReadingCount
)

// MaxRecordBytes is the size of the largest record that is read.
const MaxRecordBytes = 64 << 20

var readingNames = [ReadingCount]string{
	"understood", "foreign", "copied", "undated", "unclear_time", "incomplete", "damaged", "nul_run", "too_deep", "too_large",
}

func (r Reading) String() string { return readingNames[r] }

// IsLoss reports whether a record that may have mattered was skipped.
func (r Reading) IsLoss() bool { return r >= Undated }
