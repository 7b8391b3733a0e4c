// Package fact is the neutral vocabulary between the parsers and the rest of llmtail.
// A fact holds ids, times and counts from one log, and never any content.
package fact

// Kind says what a fact reports, and so which of its fields count.
type Kind uint8

// The values are stored in llmtail's state: add new kinds at the end.
const (
	// Attempt is one try at an answer, with as much of its timeline as the source shows.
	// Only attempts make requests.
	Attempt Kind = iota + 1
	// Started is a note that an attempt began At, from a log that cannot tell when it succeeded.
	Started
	// Failed is a note that an attempt failed At. With the verdict Retried it is a retry warning;
	// with Final it ends the open request.
	Failed
	// Detail is a note with a FirstByte, a FirstChunk, Tokens or a Delay. It goes to the attempt with its
	// ResponseID; else to the one that began at its Start; else to the one that ended nearest
	// its End; else to the one that was running At.
	Detail
	// Tool is one tool call: Name, Start, End and Outcome. Sources that show the same call give it the same Key.
	Tool
	// Prompt says that a person began a new prompt At. Failures before it are final.
	Prompt
	// Ended says that the prompt ended At or, with a Thread, that this sub-agent did.
	Ended
	// Child says that Session is really a sub-agent of the session Name.
	Child
	// Presence says that the source was writing from Start to End.
	Presence

	kindCount
)

var kindNames = [kindCount]string{"", "attempt", "started", "failed", "detail", "tool", "prompt", "ended", "child", "presence"}

func (k Kind) String() string { return kindNames[k] }

// Outcome is how an attempt or a tool call ended.
type Outcome uint8

const (
	// Open means that no end has been seen.
	Open Outcome = iota
	// Success is a complete answer or result.
	Success
	// Failure is an error, a broken stream, a rejected answer or an interrupt.
	Failure
	// Void withdraws an attempt that turned out to be no model call.
	Void
)

func (o Outcome) String() string { return [...]string{"open", "success", "failure", "void"}[o] }

// Verdict says whether a further attempt at the same answer follows.
type Verdict uint8

const (
	// Undecided leaves it to what comes next: after a failure or an open attempt, the next attempt
	// in the lane is a retry unless a prompt begins or ends first. A success is never retried.
	Undecided Verdict = iota
	// Final ends the request. On an open attempt it means that the process died.
	Final
	// Retried means that the log announces or shows a retry.
	Retried
)

func (v Verdict) String() string { return [...]string{"undecided", "final", "retried"}[v] }

// Role is a set of the kinds of caller that a fact may be about.
type Role uint8

const (
	// Main is the conversation with the person.
	Main Role = 1 << iota
	// Subagent is a helper with a thread of its own.
	Subagent
	// Side is a call that the agent makes for itself, such as a title or a compaction.
	Side
	// Anyone is for a source that does not say who called.
	Anyone = Main | Subagent | Side
)

// Flags qualify a fact.
type Flags uint16

const (
	// Blind marks an attempt from a source that would not show an ordinary HTTP retry,
	// so that its span may hide several attempts.
	Blind Flags = 1 << iota
	// Unstreamed marks an attempt that is known not to have streamed.
	Unstreamed
	// StatedDuration means that the agent measured the time from Start to End itself.
	StatedDuration
	// StatedFirstChunk means that the agent measured the time from Start to FirstChunk itself.
	StatedFirstChunk
	// StatedFirstByte means that the agent measured the time from Start to FirstByte itself.
	StatedFirstByte
	// RoundedDelay marks a Delay that the log rounds. It serves only a retry record with nothing better.
	RoundedDelay
	// MayBeCopy marks an attempt that may replay one of another thread, at any time.
	MayBeCopy
	// AwaitsPerson marks a tool that waits for a person, such as a question.
	AwaitsPerson
	// Contested marks a note that fits several requests. Parsers do not set it.
	Contested
	// MayMissReasoning marks a FirstChunk from a source that does not print reasoning.
	// It counts only if another source marks the same request NoReasoning.
	MayMissReasoning
	// NoReasoning marks an answer that is known to have had no visible reasoning.
	NoReasoning
)

// Has reports whether every one of the given flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags == flags }

// Fact is one statement from one log. A zero field is unknown.
//
// A parser states what it knows as soon as it knows it, and states the whole fact again under
// the same Key when it learns more. The highest Revision wins, so reading a copy changes nothing.
type Fact struct {
	Kind Kind `json:",omitzero"`
	// Source names one of the agent's sources. It defaults to the format's.
	Source string `json:",omitzero"`
	// Key identifies the fact within its kind, source, session and thread. It comes from the record's
	// content, never from its position. It defaults to At.
	Key      Key    `json:",omitzero"`
	Revision uint32 `json:",omitzero"`
	// At is the time of the first record that told of the fact.
	At Time `json:",omitzero"`

	// Session is empty in a log without session ids.
	Session string `json:",omitzero"`
	// Thread is a sub-agent's id, and empty otherwise.
	Thread string `json:",omitzero"`
	// Role defaults to Subagent with a Thread and to Main without one.
	Role   Role   `json:",omitzero"`
	Prompt string `json:",omitzero"`
	// Lane separates requests that run at once on one thread. A retry stays in its lane.
	Lane Key `json:",omitzero"`
	// Name is a tool's name, a sub-agent's name if it has one besides its id, or a Child's parent.
	Name string `json:",omitzero"`

	Model      string `json:",omitzero"`
	Provider   string `json:",omitzero"`
	ResponseID string `json:",omitzero"`
	// Project is the last element of the working folder.
	Project string `json:",omitzero"`
	// Version is the agent's.
	Version string `json:",omitzero"`

	// NotBefore bounds an attempt whose Start the source does not show.
	NotBefore Time `json:",omitzero"`
	Start     Time `json:",omitzero"`
	// FirstByte is the first event of any kind.
	FirstByte Time `json:",omitzero"`
	// FirstChunk is the first user-visible chunk.
	FirstChunk Time `json:",omitzero"`
	// FirstAnswer is the first visible chunk that is not reasoning.
	FirstAnswer Time `json:",omitzero"`
	End         Time `json:",omitzero"`
	// MaxGap is the longest pause between two visible chunks, in milliseconds.
	MaxGap Number `json:",omitzero"`

	Outcome Outcome `json:",omitzero"`
	Verdict Verdict `json:",omitzero"`
	Flags   Flags   `json:",omitzero"`
	Error   Error   `json:",omitzero"`
	// Delay is the backoff that the agent announced after this failure, in milliseconds.
	Delay Number `json:",omitzero"`
	// Number is the attempt number that a retry warning states.
	Number Number `json:",omitzero"`
	Tokens Tokens `json:",omitzero"`

	// Hold is how long a follower waits for a revision of a finished attempt, where only the next
	// line can tell that it is over.
	Hold Millis `json:",omitzero"`

	// Origin is the file that told. The reader sets it.
	Origin *Origin `json:",omitzero"`
	// Seen is when a follower read the fact, on llmtail's clock.
	Seen Time `json:",omitzero"`
}

// Tokens is an attempt's usage. Input includes Cached, and Output includes reasoning.
type Tokens struct {
	Input  Number `json:",omitzero"`
	Cached Number `json:",omitzero"`
	Output Number `json:",omitzero"`
}

// Or fills the unknown counts from other.
func (t Tokens) Or(other Tokens) Tokens {
	return Tokens{t.Input.Or(other.Input), t.Cached.Or(other.Cached), t.Output.Or(other.Output)}
}

// Chunk dates a visible chunk. previous is the chunk before it in the same attempt, if any.
func (f *Fact) Chunk(at, previous Time, reasoning bool) {
	if f.FirstChunk == 0 {
		f.FirstChunk = at
	} else if gap := at.Since(previous); gap.Known && gap.Value >= f.MaxGap.Value {
		f.MaxGap = gap
	}
	if !reasoning && f.FirstAnswer == 0 {
		f.FirstAnswer = at
	}
}

// Latest is the last moment that the fact speaks of.
func (f *Fact) Latest() Time { return max(f.At, f.Start, f.FirstByte, f.FirstChunk, f.End) }

// Earliest is the first moment that the fact speaks of.
func (f *Fact) Earliest() Time { return Earlier(Earlier(f.At, f.Start), f.End) }

// Beginning is Earliest or, if that is earlier, the bound on a start that the source does not show.
func (f *Fact) Beginning() Time { return Earlier(f.NotBefore, f.Earliest()) }

// Origin is what a file's path tells about where its agent ran.
type Origin struct {
	// Path uses slashes. An archive counts as a folder, and a rotated file goes by its live name.
	Path string `json:",omitzero"`
	// User owns the home folder that holds the file.
	User        string `json:",omitzero"`
	Namespace   string `json:",omitzero"`
	Pod         string `json:",omitzero"`
	PodUID      string `json:",omitzero"`
	Container   string `json:",omitzero"`
	ContainerID string `json:",omitzero"`
}
