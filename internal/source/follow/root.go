package follow

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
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

// scope is whose files a folder holds. The roots of one home share a scope.
type scope struct {
	home, user string
	// owner is the id of the user who owns home.
	owner int
	// bytes and watches are what a home takes of its quotas.
	bytes, watches int
}

// A home's quotas keep one user from exhausting what all users share.
const (
	homeBytes   = 48 << 20
	homeWatches = 4096
	// homeSiblings bounds the rotated files of one log.
	homeSiblings = 1024
	// entryBytes is about what a file or folder costs in memory, besides its path.
	entryBytes = 512
)

// admit charges a file or folder to the scope, if it has room.
func (s *scope) admit(folder *folder, name string) bool {
	cost := entryBytes + len(folder.path) + len(name)
	if s.home != "" && s.bytes+cost > homeBytes {
		return false
	}
	s.bytes += cost
	return true
}

func (s *scope) release(folder *folder, name string) {
	s.bytes -= entryBytes + len(folder.path) + len(name)
}

// pattern is the rest of a root below some folder, one glob for each level. What it names is wanted
// whole, so the empty pattern wants everything.
type pattern []string

const anyDepth = "**"

// wish is what patterns want of one entry of a folder.
type wish struct {
	// below is for the entry's own entries, should it be a folder.
	below  []pattern
	isFile bool
	// isNamed means that a pattern picked the entry out, so it may be a link.
	isNamed bool
}

func wishFor(patterns []pattern, name string) wish {
	var w wish
	for _, p := range patterns {
		w.add(p, name)
	}
	return w
}

func (w *wish) add(p pattern, name string) {
	switch {
	case len(p) == 0:
		w.isFile, w.below = true, addPattern(w.below, p)
	case p[0] == anyDepth:
		w.below = addPattern(w.below, p)
		w.add(p[1:], name)
	case matches(p[0], name):
		w.isFile, w.isNamed, w.below = w.isFile || len(p) == 1, true, addPattern(w.below, p[1:])
	case len(p) == 1 && matches(p[0], liveNameOf(name)):
		w.isFile = true
	}
}

func matches(glob, name string) bool { return glob == name || doublestar.MatchUnvalidated(glob, name) }

func addPattern(patterns []pattern, p pattern) []pattern {
	if slices.ContainsFunc(patterns, func(q pattern) bool { return slices.Equal(p, q) }) {
		return patterns
	}
	return append(patterns, p)
}

// placeRoots hangs each root on the deepest of its folders that exists, from where watches see the rest appear.
func (f *Follower) placeRoots() {
	f.isPlaced = true
	before := f.tops
	f.tops = map[*folder][]pattern{}
	for _, root := range f.options.Roots {
		f.place(root)
	}
	clear(f.linkTo)
	for link, target := range f.links {
		f.linkTo[target] = link
		f.place(Root{Path: target})
	}
	for top := range before {
		if f.tops[top] == nil {
			f.repattern(top)
		}
	}
	for top, patterns := range f.tops {
		if !slices.EqualFunc(patterns, before[top], slices.Equal) {
			f.repattern(top)
		}
	}
}

func (f *Follower) place(root Root) {
	path, err := filepath.Abs(root.Path)
	if err != nil {
		f.warnOnce(root.Path, "cannot follow a path; give it in full", "path", root.Path, "error", err)
		return
	}
	s := f.scopeOf(root)
	if rel, err := filepath.Rel(s.home, path); s.home != "" && (err != nil || !filepath.IsLocal(rel)) {
		f.warnOnce(path, "a path outside its user's home is not followed; name it in paths", "path", path, "home", s.home)
		return
	}
	var rest pattern
	for !s.hasFolder(path) {
		if path == s.home || path == filepath.Dir(path) {
			return
		}
		rest = slices.Insert(rest, 0, filepath.Base(path))
		path = filepath.Dir(path)
	}
	top := f.folders[path]
	if top == nil {
		top = f.newFolder(path, cmp.Or(s.home, path), s)
	}
	f.tops[top] = addPattern(f.tops[top], rest)
}

func (f *Follower) scopeOf(root Root) *scope {
	if root.Home != "" {
		root.Home, _ = filepath.Abs(root.Home) // It fails only if the path's did.
	}
	root.Path = ""
	s := f.scopes[root]
	if s == nil {
		s = &scope{home: root.Home, user: root.User}
		f.scopes[root] = s
	}
	if info, err := os.Stat(s.home); err == nil {
		s.owner = ownerOf(info)
	}
	return s
}

func (s *scope) hasFolder(path string) bool {
	if s.home == "" {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	}
	dir, err := openWithin(s.home, path)
	if err == nil {
		dir.Close()
	}
	return err == nil
}

// openWithin opens a folder without following any link out of anchor.
func openWithin(anchor, path string) (*os.Root, error) {
	// The dot makes the open fail, where it would block, if a FIFO has taken a folder's place.
	const itself = string(filepath.Separator) + "."
	root, err := os.OpenRoot(anchor + itself)
	if err != nil || path == anchor {
		return root, err
	}
	defer root.Close()
	return root.OpenRoot(strings.TrimLeft(path[len(anchor):], string(filepath.Separator)) + itself)
}
