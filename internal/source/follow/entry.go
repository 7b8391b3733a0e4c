package follow

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"llmtail/internal/source"
)

// examine brings what is known of one entry up to date.
func (f *Follower) examine(d *folder, dir *os.Root, patterns []pattern, name string, isHinted bool) {
	w := wishFor(patterns, name)
	w.isNamed = w.isNamed && !d.isInVolume
	var info fs.FileInfo
	if w.isFile || w.below != nil {
		var err error
		if info, err = dir.Lstat(name); err != nil && !source.IsMissing(err) {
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
	if d.scope.isHome() {
		f.warnOnce(link, "a link in a user's home is followed only if it is relative and leads to a folder in that home; "+
			"run llmtail as that user to follow it", "link", link)
		return false
	}
	if target, err := filepath.EvalSymlinks(link); err == nil && w.isFile && f.links[link] != target {
		f.links[link], f.areRootsPlaced = target, false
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
		if w.isNamed && !d.scope.isHome() {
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

func (f *Follower) noteFile(d *folder, name string, info fs.FileInfo, isHinted bool) {
	liveName := liveNameOf(name)
	l, i, isKnown := d.logs[liveName], 0, false
	if l != nil {
		i, isKnown = l.find(name)
	}
	if !isKnown {
		hasTooManySiblings := l != nil && d.scope.isHome() && len(l.files) >= homeSiblings
		if hasTooManySiblings || !d.scope.admit(d, name) {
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
		f.areRootsPlaced = f.areRootsPlaced && !isStale
		return isStale
	})
}
