//go:build unix

package follow

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// readFlags keep an open from blocking if a FIFO has taken a file's place.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func hasName(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 0 }

// holeEnd is the end of the hole at offset, or offset if there is none.
func holeEnd(handle *os.File, offset, size int64) int64 {
	switch end, err := unix.Seek(int(handle.Fd()), offset, unix.SEEK_DATA); err {
	case nil:
		return min(end, size)
	case unix.ENXIO:
		return size
	}
	return offset
}
