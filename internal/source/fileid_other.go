//go:build !unix

package source

import "io/fs"

// fileID is equal for all the spellings of one path.
type fileID struct{ path string }

func idOf(path string, _ fs.FileInfo) fileID { return fileID{path} }
