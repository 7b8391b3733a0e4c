package follow

import (
	"cmp"
	"container/list"
	"time"

	"llmtail/parsers/fact"
)

const (
	// turnBytes is how much of one log is read before the next gets its turn.
	turnBytes = 2 << 20
	// turnCost is what a turn takes from a budget, besides the bytes that it reads.
	turnCost = 32 << 10

	// scanTimePerFile spaces the scans so that they take about a thousandth of a core.
	scanTimePerFile = 6 * time.Millisecond
	// filesPerFolder is how many files cost as much to scan as one folder or root.
	filesPerFolder         = 8
	minScanGap, maxScanGap = time.Second, 5 * time.Minute
	// tickGap is how often busy logs are looked at where no watch speaks for them.
	tickGap = 250 * time.Millisecond
)

// task is a folder or a log with work to do.
type task interface {
	turn(f *Follower, budget int64) (cost int64, next requeue)
}

// requeue says when a task needs its next turn.
type requeue uint8

const (
	finished requeue = iota
	afterOthers
	// beforeOthers is for a task that holds a decompressor, so that a tenant holds only one.
	beforeOthers
)

// tenant is a user or a pod with work to do. Tenants get equal shares, however many files they have
// and however dear their turns are.
type tenant struct {
	name  string
	tasks list.List
	// spent is the cost that the tenant's rounds, of turnBytes each, have not yet paid for.
	spent int64
}

func tenantOf(origin *fact.Origin) string { return cmp.Or(origin.PodUID, origin.User) }

func (f *Follower) enqueue(name string, work task) {
	t := f.tenants[name]
	if t == nil {
		t = &tenant{name: name}
		f.tenants[name], f.rota = t, append(f.rota, t)
	}
	t.tasks.PushBack(work)
}

// nextTurn gives one turn to the first tenant who has some of a share left.
func (f *Follower) nextTurn(budget int64) (cost int64) {
	for t := f.rota[0]; t.spent >= turnBytes; t = f.rota[0] {
		t.spent -= turnBytes
		f.rota = append(f.rota[1:], t)
	}
	t := f.rota[0]
	first := t.tasks.Front()
	cost, next := first.Value.(task).turn(f, min(budget, turnBytes))
	t.spent += cost
	switch next {
	case finished:
		t.tasks.Remove(first)
	case afterOthers:
		t.tasks.MoveToBack(first)
	case beforeOthers:
	}
	if t.tasks.Len() == 0 {
		f.rota = f.rota[1:]
		delete(f.tenants, t.name)
	}
	return cost
}

func (f *Follower) scanGap() time.Duration {
	if f.options.ScanEvery > 0 {
		return f.options.ScanEvery
	}
	files := f.fileCount + filesPerFolder*(len(f.folders)+len(f.options.Roots))
	return min(max(time.Duration(files)*scanTimePerFile, minScanGap), maxScanGap)
}

// hurryScan brings the next scan forward, but not so far that a flood of events could keep scans running.
func (f *Follower) hurryScan() { f.isHurried = true }

func (f *Follower) nextScan() time.Time {
	if f.isHurried {
		return f.scannedAt.Add(f.scanGap() / 20)
	}
	return f.scannedAt.Add(f.scanGap())
}

// isDue also holds when the clock was set back.
func (f *Follower) isDue(last, next time.Time) bool { return !f.now.Before(next) || f.now.Before(last) }

// scan looks at everything, whatever the watches said.
func (f *Follower) scan() {
	f.scannedAt, f.isHurried = f.now, false
	f.placeRoots()
	for _, d := range f.folders {
		f.queueListing(d)
	}
	f.prune()
}
