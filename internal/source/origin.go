package source

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"llmtail/parsers/fact"
)

// OriginOf tells from an absolute path where a log's agent ran. It opens no file.
func OriginOf(path string) fact.Origin {
	origin := fact.Origin{Path: RotationOf(filepath.ToSlash(path)).Live}
	parts := strings.Split(origin.Path, "/")
	folders, name := parts[:len(parts)-1], parts[len(parts)-1]
	if inside, ok := findContainer(&origin, folders, name); ok {
		// Whoever keeps a copy of a node's files did not run its containers.
		origin.User, _ = findHome(inside)
	} else if origin.User, _ = findHome(folders); origin.User == "" {
		origin.User = currentUserIfHome(origin.Path)
	}
	return origin
}

// OriginVia adds what only the name of a link to the file tells, such as the container id in /var/log/containers.
// link may be empty.
func OriginVia(path, link string) fact.Origin {
	origin := OriginOf(path)
	if link != "" {
		via := OriginOf(link)
		origin.User = cmp.Or(origin.User, via.User)
		origin.Namespace = cmp.Or(origin.Namespace, via.Namespace)
		origin.Pod = cmp.Or(origin.Pod, via.Pod)
		origin.PodUID = cmp.Or(origin.PodUID, via.PodUID)
		origin.Container = cmp.Or(origin.Container, via.Container)
		origin.ContainerID = cmp.Or(origin.ContainerID, via.ContainerID)
	}
	return origin
}

// findContainer fills in what the path tells of a pod or container, and returns the folders below its own.
func findContainer(origin *fact.Origin, folders []string, name string) (inside []string, ok bool) {
	// A volume comes first: a pod chooses the names inside its own, and could pass for another pod.
	for i := 1; i < len(folders); i++ {
		if (folders[i] == "volumes" || folders[i] == "volume-subpaths") && isPodUID(folders[i-1]) {
			origin.PodUID = folders[i-1]
			// Skip the volume's kind and name, as a volume is often called "home".
			return folders[min(i+3, len(folders)):], true
		}
	}
	if findLinkName(origin, name) || findPodLog(origin, folders, name) {
		return nil, true
	}
	if id, ok := strings.CutSuffix(name, "-json.log"); ok && isContainerID(id) {
		origin.ContainerID = id
		return nil, true
	}
	return nil, false
}

// findPodLog reads <namespace>_<pod>_<uid>/<container>/<restarts>.log. Old kubelets wrote only the uid.
func findPodLog(origin *fact.Origin, folders []string, name string) bool {
	restarts, ok := strings.CutSuffix(name, ".log")
	if !ok || !consistsOf(restarts, "0123456789") || len(folders) < 2 {
		return false
	}
	switch pod := strings.Split(folders[len(folders)-2], "_"); {
	case len(pod) == 3 && (isPodUID(pod[2]) || slices.Contains(folders, "pods")):
		origin.Namespace, origin.Pod, origin.PodUID = pod[0], pod[1], pod[2]
	case len(pod) == 1 && isPodUID(pod[0]):
		origin.PodUID = pod[0]
	default:
		return false
	}
	origin.Container = folders[len(folders)-1]
	return true
}

// findLinkName reads <pod>_<namespace>_<container>-<id>.log, the names in /var/log/containers.
func findLinkName(origin *fact.Origin, name string) bool {
	name, ok := strings.CutSuffix(name, ".log")
	dash := strings.LastIndexByte(name, '-')
	if !ok || dash < 0 || !isContainerID(name[dash+1:]) {
		return false
	}
	parts := strings.Split(name[:dash], "_")
	if len(parts) != 3 {
		return false
	}
	origin.Pod, origin.Namespace, origin.Container, origin.ContainerID = parts[0], parts[1], parts[2], name[dash+1:]
	return true
}

// findHome returns the owner of the innermost home among folders, and how many folders lead to it.
// A home that goes on with a dot-folder is preferred, since a project may be called "home" too.
func findHome(folders []string) (owner string, depth int) {
	for i := len(folders) - 1; i >= 0; i-- {
		beforeDotFolder := i+1 < len(folders) && isDotName(folders[i+1])
		isUser := i > 0 && (folders[i-1] == "home" || folders[i-1] == "Users") && isUserName(folders[i])
		isRoot := folders[i] == "root" && (beforeDotFolder || i == 0 || folders[i-1] == "" || hasArchiveName(folders[i-1]))
		if !isUser && !isRoot {
			continue
		}
		if beforeDotFolder {
			return folders[i], i + 1
		}
		if owner == "" {
			owner, depth = folders[i], i+1
		}
	}
	return owner, depth
}

// isUserName refuses what lies in a folder that is itself one user's home and is called "home".
func isUserName(name string) bool {
	return !isDotName(name) && name != "log" && name != "logs" && !hasArchiveName(name)
}

func currentUserIfHome(path string) string {
	home, _ := os.UserHomeDir()
	home = strings.TrimRight(filepath.ToSlash(home), "/")
	if rest, ok := strings.CutPrefix(path, home); !ok || home == "" || !strings.HasPrefix(rest, "/") {
		return ""
	}
	return currentUser()
}

var currentUser = sync.OnceValue(func() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
})

func hasArchiveName(path string) bool {
	switch strings.ToLower(filepath.Ext(RotationOf(path).Live)) {
	case ".tar", ".tgz", ".tzst", ".zip":
		return true
	}
	return false
}

func isDotName(name string) bool { return strings.HasPrefix(name, ".") }

const hexDigits = "0123456789abcdef"

// isPodUID accepts a UUID, or the hash that a static pod has in its place.
func isPodUID(text string) bool {
	return len(text) == 36 && consistsOf(text, hexDigits+"-") || len(text) == 32 && consistsOf(text, hexDigits)
}

func isContainerID(text string) bool { return len(text) == 64 && consistsOf(text, hexDigits) }

func consistsOf(text, letters string) bool { return text != "" && strings.Trim(text, letters) == "" }
