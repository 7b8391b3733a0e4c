package source

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// stdinPath names standard input, both as a path and as an origin.
const stdinPath = "-"

// member is a file of a log, whether on disk or in an archive.
type member struct {
	// path is absolute and uses slashes. An archive counts as a folder.
	path     string
	rotation Rotation
	// link is the symbolic link that led to the file, if any.
	link  string
	named bool
}

func memberAt(path string) member { return member{path: path, rotation: RotationOf(path)} }

// file is a member that can be opened in any order: one on disk, or in a zip on disk.
type file struct {
	member
	size int64
	// isPipe says that it can be read only once, and that its size is unknown.
	isPipe bool
	// zipped is nil for a file on disk.
	zipped *zip.File
}

// finder turns paths into files, without opening any.
type finder struct {
	optional bool
	check    func(path string) error
	files    []file
	// seen gives the index in files of each file on disk.
	seen map[fileID]int
	// roots holds the folder that each path starts from.
	roots []string
	errs  []error
}

// find returns the files of the input's shard, and the errors of the paths.
func find(ctx context.Context, in Input) ([]file, []error) {
	f := &finder{optional: in.Optional, check: in.Check, seen: map[fileID]int{}}
	for _, path := range in.Paths {
		f.addPath(ctx, path)
	}
	if in.Shards > 1 {
		f.files = selectShard(f.files, f.roots, in.Shard, in.Shards)
	}
	return f.files, f.errs
}

func (f *finder) addPath(ctx context.Context, given string) {
	if given == stdinPath {
		if info, err := os.Stdin.Stat(); err != nil {
			f.fail(given, err, false)
		} else {
			f.add(stdinPath, info).named = true
		}
		return
	}
	info, err := os.Stat(given)
	if err != nil && strings.ContainsAny(given, "*?[{") {
		f.addGlob(ctx, given)
		return
	}
	if err != nil {
		f.fail(given, err, f.optional)
		return
	}
	path := absolute(given)
	if info.IsDir() {
		f.roots = append(f.roots, path)
		f.addFolder(ctx, path)
	} else if info.Mode().IsRegular() || !f.optional {
		f.roots = append(f.roots, filepath.Dir(path))
		f.addTarget(path, info, !f.optional)
	}
}

// addGlob takes each match as a shell would hand it over, but like a folder it leaves out special files.
func (f *finder) addGlob(ctx context.Context, pattern string) {
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithNoFollow())
	if err != nil {
		f.fail(pattern, fmt.Errorf("no such file, and not a valid glob: %w", err), f.optional)
		return
	}
	if len(matches) == 0 && !f.optional {
		f.fail(pattern, fmt.Errorf("nothing matches: %w", fs.ErrNotExist), false)
	}
	root, _ := doublestar.SplitPattern(filepath.ToSlash(pattern))
	f.roots = append(f.roots, absolute(root))
	walked := map[string]bool{}
	for _, match := range matches {
		path := absolute(match)
		if walked[filepath.Dir(path)] {
			walked[path] = true
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			f.fail(match, err, true)
		case info.IsDir():
			walked[path] = true
			f.addFolder(ctx, path)
		case info.Mode().IsRegular() && !IsTemporary(path):
			f.addTarget(path, info, false)
		}
	}
}

// addFolder skips every link: one that stays inside leads to a file that is read anyway.
func (f *finder) addFolder(ctx context.Context, folder string) {
	if f.refuses(folder) {
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		f.fail(folder, err, true)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case ctx.Err() != nil:
			return
		// Only root may open the lost+found at the top of a volume, and no agent writes there.
		case entry.IsDir() && entry.Name() != "lost+found":
			f.addFolder(ctx, path)
		case entry.Type().IsRegular() && !IsTemporary(path) && !f.refuses(path):
			if info, err := entry.Info(); err != nil {
				f.fail(path, err, true)
			} else {
				f.add(path, info)
			}
		}
	}
}

// addTarget adds a file that may be a link. It goes by its target's name, which is the one that
// its rotated siblings share and that may hold a session id.
func (f *finder) addTarget(path string, info fs.FileInfo, named bool) {
	if f.refuses(path) {
		return
	}
	link := ""
	if info.Mode().IsRegular() && isLink(path) {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path, link = target, path
		}
	}
	known := f.add(path, info)
	known.named, known.link = known.named || named, cmp.Or(known.link, link)
}

// add returns the entry of the file, which is new unless the file was reached before.
func (f *finder) add(path string, info fs.FileInfo) *file {
	id := idOf(path, info)
	i, ok := f.seen[id]
	if !ok {
		i, f.seen[id] = len(f.files), len(f.files)
		found := file{member: memberAt(filepath.ToSlash(path)), isPipe: !info.Mode().IsRegular()}
		if !found.isPipe {
			found.size = info.Size()
		}
		f.files = append(f.files, found)
	}
	return &f.files[i]
}

func (f *finder) refuses(path string) bool {
	if f.check == nil {
		return false
	}
	err := f.check(path)
	if err != nil {
		f.fail(path, err, true)
	}
	return err != nil
}

func (f *finder) fail(path string, err error, mayBeMissing bool) {
	if !mayBeMissing || !IsMissing(err) {
		f.errs = append(f.errs, failure(path, err))
	}
}

// families groups files by log, each oldest first.
func families(files []file) [][]file {
	slices.SortFunc(files, func(a, b file) int {
		if order := strings.Compare(a.rotation.Live, b.rotation.Live); order != 0 {
			return order
		}
		return cmp.Or(a.rotation.Compare(b.rotation), strings.Compare(a.path, b.path))
	})
	var groups [][]file
	for start, i := 0, 1; i <= len(files); i++ {
		if i == len(files) || files[i].rotation.Live != files[start].rotation.Live {
			groups, start = append(groups, files[start:i]), i
		}
	}
	return groups
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// IsMissing reports whether err says that there is no such file.
func IsMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
