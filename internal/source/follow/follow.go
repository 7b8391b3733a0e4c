// Package follow is the tailer of `llmtail run`. It takes paths and saved checkpoints, and gives the
// facts in every byte not read before, along with the checkpoints to commit beside those facts.
//
// The core is synchronous. Its owner calls Poll, commits Changes, and sleeps until Wake or Due.
package follow

import (
	"log/slog"
	"time"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Root is a file, folder or glob to follow. It need not exist yet.
type Root struct {
	Path string
	// Home, if set, is another user's home folder that holds Path. Nothing outside it is read, and no
	// file that its owner does not own. Without it, links in Path itself are followed.
	Home string
	// User, if set, replaces the user that the path suggests.
	User string
}

// Options configure a Follower.
type Options struct {
	Agents []*parsers.Agent
	Roots  []Root
	// Floor leaves a file that was last written before it unread until it grows. Zero reads all.
	Floor time.Time
	// Now defaults to time.Now.
	Now func() time.Time
	// ScanEvery is the longest time that a change can go unnoticed. Zero picks one by the number of files.
	ScanEvery time.Duration
	// NoWatch relies on scans alone.
	NoWatch bool
	// Logger takes the warnings. It defaults to slog's.
	Logger *slog.Logger
}

// Sink lends a fact, with its Origin set: copy it to keep it. The Origin is never changed, and may be kept.
type Sink func(agent *parsers.Agent, f *fact.Fact)

// Change is a checkpoint to put or, if Value is nil, to delete. It holds none of a log's bytes.
type Change struct {
	Key   string
	Value []byte
}

// Stats is a snapshot. Its counters start at zero with each Follower.
type Stats struct {
	// Files counts the files in view, Recognised the logs that hold a known format, and Open the descriptors held.
	Files, Recognised, Open int
	// Unreadable counts the files and folders that cannot be read now.
	Unreadable int
	// Drifted counts the logs that show answers but yield no requests.
	Drifted int
	// Unwatched counts the folders that rely on scans alone.
	Unwatched int
	// BytesBehind is known to exist and not read yet.
	BytesBehind int64
	BytesRead   int64
	// BytesAbandoned vanished before they could be read.
	BytesAbandoned int64
	Skipped        [parsers.ReadingCount]int64
}

// Follower follows the logs under some roots. It is not safe for concurrent use.
type Follower struct{}

// New resumes from the saved checkpoints, by key, and keeps none of their memory. It reads nothing yet.
// A damaged checkpoint is dropped with a warning, and its log is read again.
func New(options Options, saved map[string][]byte, sink Sink) *Follower { return &Follower{} }

// Poll reads about budget bytes, shared fairly among users, pods and logs. It reports whether it has
// read all the bytes that it knows of; if not, call it again without waiting.
func (f *Follower) Poll(budget int64) (caughtUp bool) { return true }

// IsBehind reports whether logs of the origin's user or pod have unread bytes. Settle by it, and
// one user's endless file delays nobody else.
func (f *Follower) IsBehind(origin *fact.Origin) bool { return false }

// Changes hands over the checkpoints that changed since the last call. Commit them, in order, in the
// same transaction as the facts given so far. If that fails, try the same commit again, or make a new Follower.
// Checkpoints that no fact depends on are held back for a while, so most idle polls give none.
func (f *Follower) Changes() []Change { return nil }

// Wake receives when a watch has seen something to Poll.
func (f *Follower) Wake() <-chan struct{} { return nil }

// Due is when to Poll even if Wake stays silent.
func (f *Follower) Due() time.Time { return time.Time{} }

// Rescan makes the next Poll look at every file and folder, and the next Changes hold nothing back.
// Use it before a last drain, and in tests that do not wait for watches.
func (f *Follower) Rescan() {}

// SetRoots replaces the roots. It is cheap if they are the same.
func (f *Follower) SetRoots(roots []Root) {}

// Stats costs a pass over the logs in memory, and no I/O.
func (f *Follower) Stats() Stats { return Stats{} }

// Close releases the descriptors and watches.
func (f *Follower) Close() {}
