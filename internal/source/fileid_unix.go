//go:build unix

package source

import (
	"io/fs"
	"syscall"
)

// fileID is equal for all the names of one file.
type fileID struct{ device, inode uint64 }

func idOf(_ string, info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on some systems.
}
