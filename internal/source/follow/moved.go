package follow

import (
	"os"
	"path/filepath"
	"strings"
)

// borrowCheckpoint copies the checkpoint of a log that may have moved here. The content decides whether it fits.
func (v *visit) borrowCheckpoint() bool {
	for _, x := range v.files {
		for _, old := range [...]*log{v.byInode[x.stamp.Inode], v.byName[v.name()]} {
			if old == nil || old == v.log || !v.mayHaveMoved(old) {
				continue
			}
			var err error
			if v.checkpoint, err = decodeCheckpoint(v.encodeCheckpoint(old)); err == nil {
				for _, p := range v.Parts {
					p.IsGone, p.Stamp = true, stamp{}
				}
				// The old log must not go on reading the same file through its descriptor.
				for _, p := range old.Parts {
					if p.Stamp.Inode == x.stamp.Inode {
						v.release(p)
					}
				}
				return true
			}
		}
	}
	return false
}

// mayHaveMoved holds for a log of the same tenant whose newest file has left its place.
func (v *visit) mayHaveMoved(old *log) bool {
	if len(old.Parts) == 0 || v.folder.scope.isHome() && !strings.HasPrefix(old.path, v.folder.scope.home+string(filepath.Separator)) {
		return false
	}
	if origin := v.originOf(v.folder, old.path); tenantOf(&origin) != v.folder.tenant {
		return false
	}
	newest := old.Parts[len(old.Parts)-1]
	info, err := os.Lstat(old.path)
	return err != nil || newest.IsGone || inodeOf(info) != newest.Stamp.Inode
}
