package follow

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"llmtail/internal/source"
)

// maxNames bounds one listing of a folder in another user's home.
const maxNames = homeBytes / entryBytes

var errQuota = errors.New("this home holds more files than are followed for one user")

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
}

func (f *Follower) newFolder(path, anchor string, s *scope) *folder {
	d := &folder{path: path, anchor: anchor, scope: s}
	origin := f.originOf(d, filepath.Join(path, "0.log"))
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
	f.forgetEntries(d, func(string) bool { return true })
	if d.isWatched {
		f.watcher.remove(d.path)
		d.scope.watches--
	}
	delete(f.folders, d.path)
	delete(f.unreadable, d.path)
}

// turn looks at the entries that were hinted at, or at all.
func (d *folder) turn(f *Follower, _ int64) (cost int64, next sequel) {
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
			names, err = f.list(d, dir, func(string) bool { return true })
		}
	}
	switch {
	case isMissing(err):
		f.forgetEntries(d, func(string) bool { return true })
		f.isPlaced = f.isPlaced && f.tops[d] == nil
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

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// watch is repeated with every listing, since another folder may have taken this one's name.
func (f *Follower) watch(d *folder) {
	if d.isWatched {
		d.scope.watches--
	}
	err := errQuota
	if d.scope.home == "" || d.scope.watches < homeWatches {
		err = f.addWatch(d.path)
	}
	if d.isWatched = err == nil; d.isWatched {
		d.scope.watches++
	} else if !errors.Is(err, errNoWatches) && !isMissing(err) {
		f.warnOnce("watch "+d.scope.home, "cannot watch a folder, so its logs arrive late but whole; raise fs.inotify.max_user_watches and max_user_instances",
			"folder", d.path, "error", err)
	}
}

// list gives a folder's sorted names among those of interest, and forgets the ones that are gone.
func (f *Follower) list(d *folder, dir *os.Root, isOfInterest func(name string) bool) ([]string, error) {
	handle, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	limit := -1
	if d.scope.home != "" {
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

func (f *Follower) forgetEntries(d *folder, isGone func(name string) bool) {
	for name := range d.children {
		if isGone(name) {
			f.forgetChild(d, name)
		}
	}
	for _, l := range d.logs {
		for i := len(l.files) - 1; i >= 0; i-- {
			if isGone(l.files[i].name) {
				f.forgetFile(l, i)
			}
		}
	}
	maps.DeleteFunc(f.links, func(link, _ string) bool {
		isStale := filepath.Dir(link) == d.path && isGone(filepath.Base(link))
		f.isPlaced = f.isPlaced && !isStale
		return isStale
	})
}

func (f *Follower) forgetChild(d *folder, name string) {
	if child := d.children[name]; child != nil {
		delete(d.children, name)
		d.scope.release(d, name)
		child.inherited = nil
		f.repattern(child)
		// Had the folder only moved, its new name may have shared the watches that just went.
		f.hurryScan()
	}
}

// examine brings what is known of one entry up to date.
func (f *Follower) examine(d *folder, dir *os.Root, patterns []pattern, name string, isHinted bool) {
	w := wishFor(patterns, name)
	var info fs.FileInfo
	if w.isFile || w.below != nil {
		var err error
		if info, err = dir.Lstat(name); err != nil && !isMissing(err) {
			f.cannotRead(d.path, err)
			return
		}
	}
	isFolder := info != nil && info.IsDir()
	if info != nil && info.Mode()&fs.ModeSymlink != 0 && w.isNamed {
		isFolder = f.followLink(d, name, w)
	}
	if isFolder && w.below != nil {
		f.noteChild(d, name, w, isHinted)
	} else {
		f.forgetChild(d, name)
	}
	if info != nil && info.Mode().IsRegular() && w.isFile && !source.IsTemporary(name) {
		f.noteFile(d, name, info, isHinted)
	} else if l := d.logs[liveNameOf(name)]; l != nil {
		if i, isKnown := l.find(name); isKnown {
			f.forgetFile(l, i)
		}
	}
}

// followLink reports whether a link that a root names leads to a folder. One that leads to a file makes
// a root of that file, since watches and rotations happen where the file really is.
func (f *Follower) followLink(d *folder, name string, w wish) (isFolder bool) {
	link := filepath.Join(d.path, name)
	if d.scope.hasFolder(link) {
		return true
	}
	if d.scope.home != "" {
		f.warnOnce(link, "a link in a user's home is followed only if it is relative and leads to a folder in that home; "+
			"run llmtail as that user to follow it", "link", link)
		return false
	}
	if target, err := filepath.EvalSymlinks(link); err == nil && w.isFile && f.links[link] != target {
		f.links[link], f.isPlaced = target, false
	}
	return false
}

func (f *Follower) noteChild(d *folder, name string, w wish, isHinted bool) {
	child := d.children[name]
	if child == nil {
		if !d.scope.admit(d, name) {
			f.cannotRead(d.path, errQuota)
			return
		}
		path, anchor := filepath.Join(d.path, name), d.anchor
		if w.isNamed && d.scope.home == "" {
			anchor = path
		}
		if child = f.folders[path]; child == nil {
			child = f.newFolder(path, anchor, d.scope)
		}
		if d.children == nil {
			d.children = map[string]*folder{}
		}
		d.children[filepath.Base(path)] = child
	}
	if isHinted || !slices.EqualFunc(child.inherited, w.below, slices.Equal) {
		child.inherited = w.below
		f.queueListing(child)
	}
}

func (f *Follower) noteFile(d *folder, name string, info fs.FileInfo, isHinted bool) {
	liveName := liveNameOf(name)
	l, i, isKnown := d.logs[liveName], 0, false
	if l != nil {
		i, isKnown = l.find(name)
	}
	if !isKnown {
		if l != nil && d.scope.home != "" && len(l.files) >= homeSiblings || !d.scope.admit(d, name) {
			f.cannotRead(d.path, errQuota)
			return
		}
		if l == nil {
			l = f.attachLog(d, liveName)
		}
		if name == liveName {
			name = l.name()
		}
		l.files = slices.Insert(l.files, i, &file{name: name})
		l.isShuffled = true
		f.fileCount++
	}
	known := l.files[i]
	l.restamp(known, stampOf(info))
	if (isHinted || !known.isRead()) && !f.isBelowFloor(l) {
		f.queueLog(l)
	}
}

func (f *Follower) forgetFile(l *log, i int) {
	name := l.files[i].name
	l.folder.scope.release(l.folder, name)
	delete(f.unreadable, filepath.Join(l.folder.path, name))
	l.files = slices.Delete(l.files, i, i+1)
	l.isShuffled = true
	f.fileCount--
	f.queueLog(l)
}

// takeHints queues what the watches have seen.
func (f *Follower) takeHints() {
	hints, hasOverflow := f.watcher.take()
	if hasOverflow {
		f.hurryScan()
	}
	for path, isWrite := range hints {
		if l := f.logs[path]; l != nil && isWrite && len(l.files) > 0 {
			f.noteWrite(l)
			continue
		}
		path = filepath.Clean(path)
		if d := f.folders[path]; d != nil && !isWrite {
			f.queueListing(d)
		}
		if d := f.folders[filepath.Dir(path)]; d != nil {
			f.noteEntry(d, filepath.Base(path))
		}
	}
}

func (f *Follower) noteEntry(d *folder, name string) {
	if w := wishFor(f.patternsOf(d), name); !w.isFile && w.below == nil {
		return
	}
	if len(d.hinted) < maxHints {
		d.hinted = append(d.hinted, name)
	} else {
		d.needsListing = true
	}
	f.queueFolder(d)
}
