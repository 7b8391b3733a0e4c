// Package follow is the tailer of `llmtail run`. It takes paths and saved checkpoints, and gives the
// facts in every byte not read before, along with the checkpoints to commit beside those facts.
//
// The core is synchronous. Its owner calls Poll, commits Changes, and sleeps until Wake or Due.
//
// Roots lead to folders, and a folder's files are grouped into logs by their live name. A log's turn,
// which visit.go begins, first matches its files to the parts that it has read, and then reads what is
// new in them. When in doubt it reads again, since facts can be restated but a skipped byte is lost.
//
// The words used here:
//
//   - A log is all that was written under one name, such as 0.log with its rotations.
//   - A file is a name in a folder. A part is one file's worth of content, known by its fingerprint
//     under whatever name, inode or compression.
//   - A twin is a file that only repeats the beginning of a sibling, and so is not read.
//   - A stray is the open descriptor of a part whose file was deleted or moved out of sight.
//   - A bookmark is the state of a log's framer and parsers. With the parts, it makes the checkpoint.
//   - A tenant is a user or a pod. Tenants take turns, and so do the folders and logs of each.
//   - A hint is a path that a watch has reported. A scan lists every folder, whatever the hints say.
package follow

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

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

// Follower follows the logs under some roots. It is not safe for concurrent use.
type Follower struct {
	options Options
	sink    Sink
	watcher *watcher
	// addWatch is the watcher's, unless a test makes it fail.
	addWatch func(path string) error
	// now is read once for each Poll.
	now   time.Time
	stats Stats

	scopes  map[Root]*scope
	folders map[string]*folder
	// tops holds the patterns that roots hang on folders, and areRootsPlaced says that they are up to date.
	tops           map[*folder][]pattern
	areRootsPlaced bool
	// links leads from each link that a root names to its file, and linkTo back.
	links, linkTo map[string]string
	logs          map[string]*log
	fileCount     int
	// byName and byInode suggest where a new log may have moved from.
	byName  map[string]*log
	byInode map[uint64]*log

	// tenants holds those with work, and rota their order.
	tenants             map[string]*tenant
	rota                []*tenant
	scannedAt, tickedAt time.Time
	isHurried           bool

	// muted holds the folders that have given up their watch, and when each was last listed.
	muted map[*folder]time.Time

	busy      map[*log]struct{}
	weight    int
	holders   map[*part]struct{}
	unpacking map[*log]*unpacking
	// scratch and allowance serve the current turn.
	scratch   []byte
	allowance int64

	urgentChanges, lazyChanges map[*log]struct{}
	deletions                  []Change
	savedAllAt                 time.Time
	// isFlushing holds no checkpoint back until the follower has caught up.
	isFlushing bool

	unreadable, warned map[string]struct{}
}

// New resumes from the saved checkpoints, by key, and keeps none of their memory. It reads nothing yet.
// A damaged checkpoint is dropped with a warning, and its log is read again.
func New(options Options, saved map[string][]byte, sink Sink) *Follower {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.Roots = slices.Clone(options.Roots)
	f := &Follower{
		options: options, sink: sink, watcher: newWatcher(!options.NoWatch), scratch: make([]byte, 64<<10),
		scopes: map[Root]*scope{}, folders: map[string]*folder{}, links: map[string]string{}, linkTo: map[string]string{},
		logs: map[string]*log{}, byName: map[string]*log{}, byInode: map[uint64]*log{}, tenants: map[string]*tenant{},
		muted: map[*folder]time.Time{},
		busy:  map[*log]struct{}{}, holders: map[*part]struct{}{}, unpacking: map[*log]*unpacking{},
		urgentChanges: map[*log]struct{}{}, lazyChanges: map[*log]struct{}{},
		unreadable: map[string]struct{}{}, warned: map[string]struct{}{},
	}
	f.addWatch = f.watcher.add
	for path, value := range saved {
		f.restore(path, value)
	}
	return f
}

// Poll reads about budget bytes, shared fairly among users, pods and logs. It reports whether it has
// read all the bytes that it knows of; if not, call it again without waiting.
func (f *Follower) Poll(budget int64) (caughtUp bool) {
	f.now = f.options.Now()
	f.takeHints()
	if f.scannedAt.IsZero() || f.isDue(f.scannedAt, f.nextScan()) {
		f.scan()
	}
	if f.isDue(f.tickedAt, f.tickedAt.Add(tickGap)) {
		f.tick()
	}
	for budget = max(budget, 1); ; budget -= f.nextTurn(budget) {
		if !f.areRootsPlaced {
			f.placeRoots()
		}
		if budget <= 0 || len(f.rota) == 0 {
			return len(f.rota) == 0
		}
	}
}

// IsBehind reports whether logs of the origin's user or pod have unread bytes or, given nil, whether any have.
// Settle by it, and one user's endless file delays nobody else.
func (f *Follower) IsBehind(origin *fact.Origin) bool {
	if origin == nil {
		return f.scannedAt.IsZero() || len(f.rota) > 0
	}
	return f.scannedAt.IsZero() || f.tenants[tenantOf(origin)] != nil
}

// Wake receives when a watch has seen something to Poll.
func (f *Follower) Wake() <-chan struct{} { return f.watcher.wake }

// Due is when to Poll even if Wake stays silent.
func (f *Follower) Due() time.Time {
	switch tick := f.tickedAt.Add(tickGap); {
	case len(f.rota) > 0 || !f.areRootsPlaced:
		return f.now
	case len(f.busy)+len(f.muted) > 0 && tick.Before(f.nextScan()):
		return tick
	}
	return f.nextScan()
}

// Rescan makes the next Poll look at every file and folder, and the next Changes hold nothing back.
// Use it before a last drain, and in tests that do not wait for watches.
func (f *Follower) Rescan() { f.scannedAt, f.tickedAt, f.isFlushing = time.Time{}, time.Time{}, true }

// SetRoots replaces the roots. It is cheap if they are the same.
func (f *Follower) SetRoots(roots []Root) {
	if !slices.Equal(roots, f.options.Roots) {
		f.options.Roots, f.areRootsPlaced = slices.Clone(roots), false
	}
}

// Close releases the descriptors and watches.
func (f *Follower) Close() {
	f.watcher.close()
	for p := range f.holders {
		f.release(p)
	}
	for l := range f.unpacking {
		f.stopUnpacking(l)
	}
}
