package follow

import (
	"cmp"
	"path/filepath"
	"slices"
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

// placeRoots hangs each root on the deepest of its folders that exists, from where watches see the rest appear.
func (f *Follower) placeRoots() {
	f.areRootsPlaced = true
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
	if rel, err := filepath.Rel(s.home, path); s.isHome() && (err != nil || !filepath.IsLocal(rel)) {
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
