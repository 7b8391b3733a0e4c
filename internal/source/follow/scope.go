package follow

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"llmtail/internal/source"
	"llmtail/parsers/fact"
)

// scope is whose files a folder holds. The roots of one home share a scope.
type scope struct {
	home, user string
	// origin is what the path of home tells.
	origin fact.Origin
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
	// homeDepth bounds the folders on the way to a file, as each of them has to be opened.
	homeDepth = 32
	// entryBytes is about what a file or folder costs in memory, besides its path.
	entryBytes = 512
)

// admit charges a file or folder to the scope, if it has room.
func (s *scope) admit(folder *folder, name string) bool {
	cost := entryBytes + len(folder.path) + len(name)
	if s.isHome() {
		depth := strings.Count(strings.TrimPrefix(folder.path, s.home), string(filepath.Separator))
		if s.bytes+cost > homeBytes || depth >= homeDepth {
			return false
		}
	}
	s.bytes += cost
	return true
}

func (s *scope) release(folder *folder, name string) {
	s.bytes -= entryBytes + len(folder.path) + len(name)
}

func (f *Follower) scopeOf(root Root) *scope {
	if root.Home != "" {
		root.Home, _ = filepath.Abs(root.Home) // It fails only if the path's did.
	}
	root.Path = ""
	s := f.scopes[root]
	if s == nil {
		s = newScope(root.Home, root.User)
		f.scopes[root] = s
	}
	s.findOwner()
	return s
}

func newScope(home, user string) *scope {
	s := &scope{home: home, user: user}
	if s.isHome() {
		s.origin = source.OriginOf(filepath.Join(home, ".log", "log"))
	}
	return s
}

func (s *scope) findOwner() {
	if info, err := os.Stat(s.home); err == nil {
		s.owner = ownerOf(info)
	}
}

// CheckWithin says why a Follower would not open a file or folder in another user's home. Both paths are absolute.
func CheckWithin(home, path string) error {
	s := newScope(home, "")
	s.findOwner()
	if s.hasFolder(path) {
		return nil
	}
	dir, err := openWithin(home, filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Lstat(filepath.Base(path)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return errLink
	}
	handle, err := openFile(dir, s, filepath.Base(path))
	if err != nil {
		return err
	}
	return handle.Close()
}

// isHome holds for another user's home, which is not trusted and has quotas.
func (s *scope) isHome() bool { return s.home != "" }

// isVolume holds for a home in a pod's volume. The kubelet names and owns that, and no hard link can lead out of its mount.
func (s *scope) isVolume() bool { return s.origin.PodUID != "" }

func (s *scope) hasFolder(path string) bool {
	if !s.isHome() {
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

// openFile refuses whatever has taken a regular file's place, and hard links to the files of others.
func openFile(dir *os.Root, s *scope, name string) (*os.File, error) {
	handle, err := dir.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	info, err := handle.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errChanged
	case s.isHome() && !s.isVolume() && ownerOf(info) != s.owner:
		err = errNotOwned
	default:
		return handle, nil
	}
	handle.Close()
	return nil, err
}
