package source

import (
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

// file is one file to read.
type file struct {
	// path is absolute and uses slashes.
	path     string
	rotation Rotation
	size     int64
	named    bool
	// isPipe says that it can be read only once, and that its size is unknown.
	isPipe bool
}

// finder turns paths into files, without opening any.
type finder struct {
	optional bool
	files    []file
	// seen gives the index in files of each file on disk.
	seen map[fileID]int
	// roots holds the folder that each path starts from.
	roots []string
	errs  []error
}

func find(ctx context.Context, in Input) *finder {
	f := &finder{optional: in.Optional, seen: map[fileID]int{}}
	for _, path := range in.Paths {
		f.addPath(ctx, path)
	}
	return f
}

func (f *finder) addPath(ctx context.Context, given string) {
	if given == stdinPath {
		f.addOnce(fileID{}, file{path: stdinPath, named: true, isPipe: true})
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
		f.addFile(path, info, !f.optional)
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
			f.addFile(path, info, false)
		}
	}
}

// addFolder skips every link: one that stays inside leads to a file that is read anyway.
func (f *finder) addFolder(ctx context.Context, folder string) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		f.fail(folder, err, true)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case ctx.Err() != nil:
			return
		case entry.IsDir():
			f.addFolder(ctx, path)
		case entry.Type().IsRegular() && !IsTemporary(path):
			if info, err := entry.Info(); err != nil {
				f.fail(path, err, true)
			} else {
				f.addFile(path, info, false)
			}
		}
	}
}

func (f *finder) addFile(path string, info fs.FileInfo, named bool) {
	f.addOnce(idOf(path, info), file{path: filepath.ToSlash(path), size: info.Size(), named: named, isPipe: !info.Mode().IsRegular()})
}

func (f *finder) addOnce(id fileID, found file) {
	found.rotation = RotationOf(found.path)
	i, ok := f.seen[id]
	if !ok {
		f.seen[id] = len(f.files)
		f.files = append(f.files, found)
		return
	}
	// Of a link and its target, keep the target: its name is the one that its rotated siblings share.
	known := &f.files[i]
	named := known.named || found.named
	if known.path != found.path && isLink(known.path) {
		*known = found
	}
	known.named = named
}

func (f *finder) fail(path string, err error, mayBeMissing bool) {
	if !mayBeMissing || !isMissing(err) {
		f.errs = append(f.errs, failure(path, err))
	}
}

// families groups files by log, each oldest first.
func families[F any](files []F, rotation func(F) Rotation) [][]F {
	slices.SortStableFunc(files, func(a, b F) int {
		ra, rb := rotation(a), rotation(b)
		return cmp.Or(strings.Compare(ra.Live, rb.Live), ra.Compare(rb))
	})
	var groups [][]F
	for start, i := 0, 1; i <= len(files); i++ {
		if i == len(files) || rotation(files[i]).Live != rotation(files[start]).Live {
			groups, start = append(groups, files[start:i]), i
		}
	}
	return groups
}

// failure names the path once, whatever call failed on it.
func failure(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, ErrDamaged) {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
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

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
