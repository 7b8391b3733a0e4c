package follow

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"llmtail/internal/source"
)

// maxNames bounds one listing of a folder in another user's home.
const maxNames = homeBytes / entryBytes

var errQuota = errors.New("this home holds more files, or deeper folders, than are followed for one user")

// folder is a folder in view.
type folder struct {
	path string
	// anchor is the folder that no link may lead out of on the way here.
	anchor string
	scope  *scope
	tenant string
	// inherited is what the parent's patterns want here.
	inherited []pattern
	children  map[string]*folder
	logs      map[string]*log
	// hinted holds the names to look at in the next turn, unless needsListing asks for all.
	hinted []string

	needsListing, isQueued, isWatched, isDropped bool
	// isInVolume says that a pod can write here, so a link is not to be trusted even if a root's glob names it.
	isInVolume bool
}

func (f *Follower) newFolder(path, anchor string, s *scope) *folder {
	d := &folder{path: path, anchor: anchor, scope: s}
	// Only a file has an origin. Any name reveals a pod's volume, but only the kubelet's reveals a container's log folder.
	origin := f.originOf(d, filepath.Join(path, "log"))
	if d.isInVolume = origin.PodUID != ""; !d.isInVolume {
		origin = f.originOf(d, filepath.Join(path, "0.log"))
	}
	d.tenant = tenantOf(&origin)
	f.folders[path] = d
	return d
}

func (d *folder) open() (*os.Root, error) { return openWithin(d.anchor, d.path) }

func (f *Follower) patternsOf(d *folder) []pattern { return slices.Concat(f.tops[d], d.inherited) }

// repattern acts on a change in what is wanted of a folder.
func (f *Follower) repattern(d *folder) {
	if f.tops[d] == nil && d.inherited == nil {
		f.dropFolder(d)
	} else {
		f.queueListing(d)
	}
}

func (f *Follower) queueListing(d *folder) {
	d.needsListing = true
	f.queueFolder(d)
}

func (f *Follower) queueFolder(d *folder) {
	if !d.isQueued {
		d.isQueued = true
		f.enqueue(d.tenant, d)
	}
}

func (f *Follower) dropFolder(d *folder) {
	if d.isDropped {
		return
	}
	d.isDropped = true
	f.forgetEntries(d, anyName)
	if d.isWatched {
		f.watcher.remove(d.path)
		d.scope.watches--
	}
	delete(f.muted, d)
	delete(f.folders, d.path)
	delete(f.unreadable, d.path)
}

// turn looks at the entries that were hinted at, or at all.
func (d *folder) turn(f *Follower, _ int64) (cost int64, next requeue) {
	names, isListing := d.hinted, d.needsListing
	d.hinted, d.needsListing, d.isQueued = nil, false, false
	if d.isDropped {
		return 0, finished
	}
	dir, err := d.open()
	if err == nil {
		defer dir.Close()
		if isListing {
			delete(f.unreadable, d.path)
			// The watch comes first, so that nothing falls between it and the listing.
			f.watch(d)
			names, err = f.list(d, dir, anyName)
		}
	}
	if err != nil && !d.isChatter() {
		delete(f.muted, d) // The next scan tries again.
	}
	switch {
	case source.IsMissing(err):
		f.forgetEntries(d, anyName)
		f.areRootsPlaced = f.areRootsPlaced && f.tops[d] == nil
	case err != nil:
		f.cannotRead(d.path, err)
	default:
		patterns := f.patternsOf(d)
		for _, name := range names {
			f.examine(d, dir, patterns, name, !isListing)
		}
	}
	return turnCost * int64(1+len(names)/4), finished
}

// list gives a folder's sorted names among those of interest, and forgets the ones that are gone.
func (f *Follower) list(d *folder, dir *os.Root, isOfInterest func(name string) bool) ([]string, error) {
	handle, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	limit := -1
	if d.scope.isHome() {
		limit = maxNames
	}
	names, err := handle.Readdirnames(limit)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	isCut := len(names) == limit
	names = slices.DeleteFunc(names, func(name string) bool { return !isOfInterest(name) })
	slices.Sort(names)
	if isCut {
		f.cannotRead(d.path, errQuota)
		return names, nil
	}
	f.forgetEntries(d, func(name string) bool {
		_, isListed := slices.BinarySearch(names, name)
		return !isListed && isOfInterest(name)
	})
	return names, nil
}

func anyName(string) bool { return true }
