//go:build !unix

package follow

import (
	"io/fs"
	"os"
)

const readFlags = os.O_RDONLY

func inodeOf(fs.FileInfo) uint64 { return 0 }

func ownerOf(fs.FileInfo) int { return 0 }

func hasName(fs.FileInfo) bool { return false }

func holeEnd(_ *os.File, offset, _ int64) int64 { return offset }
