package source

import (
	"crypto/sha256"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
)

// selectShard keeps the files whose origin falls to one shard. It goes by names alone, and only by
// their part below the folder that all roots share, so that the place of the mount does not matter.
func selectShard(files []file, roots []string, shard, shards int) []file {
	base := commonFolder(roots)
	names := originNames{base: base, inDotFolder: slices.ContainsFunc(base, isDotName), homes: map[string]bool{}}
	for i := range files {
		folders, _ := names.split(&files[i])
		if dot := slices.IndexFunc(folders, isDotName); dot >= 0 {
			if dot > 0 && folders[dot-1] == "home" {
				dot-- // What lies beside a single user's "home" is of the same machine.
			}
			names.homes[strings.Join(folders[:dot], "/")] = true
		}
	}
	return slices.DeleteFunc(files, func(f file) bool {
		hash := sha256.Sum256([]byte(names.of(&f)))
		return binary.BigEndian.Uint64(hash[:])%uint64(shards) != uint64(shard)
	})
}

// originNames names the origin of a file: the unit that no agent session is expected to leave.
type originNames struct {
	base        []string
	inDotFolder bool
	// homes has the folders that hold a dot-folder, as a home does wherever it was copied to.
	homes map[string]bool
}

func (n *originNames) of(f *file) string {
	switch origin := OriginVia(f.path, f.link); {
	case origin.PodUID != "":
		return "pod " + origin.PodUID
	case origin.Pod != "":
		return "pod " + origin.Namespace + "/" + origin.Pod
	case origin.ContainerID != "":
		return "container " + origin.ContainerID
	}
	folders, name := n.split(f)
	if _, depth := findHome(folders); depth > 0 {
		return n.outermostHome(folders[:depth], 1, depth)
	}
	if hasArchiveName(name) && !slices.ContainsFunc(folders, isDotName) {
		return strings.Join(append(folders, name), "/")
	}
	if n.inDotFolder {
		return n.outermostHome(folders, 0, 0)
	}
	return n.outermostHome(folders, 0, min(1, len(folders)))
}

// outermostHome returns the shortest start of folders, from minDepth, that is a home, or else the start of fallbackDepth.
func (n *originNames) outermostHome(folders []string, minDepth, fallbackDepth int) string {
	for depth := minDepth; depth <= len(folders); depth++ {
		if home := strings.Join(folders[:depth], "/"); n.homes[home] {
			return home
		}
	}
	return strings.Join(folders[:fallbackDepth], "/")
}

// split returns the folders of a file below the base, and its name.
func (n *originNames) split(f *file) (folders []string, name string) {
	parts := strings.Split(f.path, "/")
	if f.link != "" {
		parts = strings.Split(filepath.ToSlash(f.link), "/")
	}
	last := len(parts) - 1
	return parts[min(len(n.base), last):last], parts[last]
}

func commonFolder(roots []string) (common []string) {
	for i, root := range roots {
		parts := strings.Split(strings.TrimSuffix(filepath.ToSlash(root), "/"), "/")
		if i == 0 {
			common = parts
		}
		shared := 0
		for shared < min(len(common), len(parts)) && common[shared] == parts[shared] {
			shared++
		}
		common = common[:shared]
	}
	return common
}
