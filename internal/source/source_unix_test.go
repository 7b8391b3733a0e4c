//go:build unix

package source

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"llmtail/parsers/fact"
)

func TestFoldersGiveEachRegularFileOnce(t *testing.T) {
	root, outside := folderOf(t, entry{"a.txt", "1\n"}), folderOf(t, entry{"secret", "no\n"})
	must(t, os.Symlink("a.txt", root+"/latest"))
	must(t, os.Link(root+"/a.txt", root+"/hard"))
	must(t, os.Symlink(root, root+"/loop"))
	must(t, os.Symlink(outside, root+"/folder"))
	must(t, os.Symlink(outside+"/secret", root+"/file"))
	must(t, syscall.Mkfifo(root+"/fifo", 0o600))
	want := map[string]string{"a.txt": "1"}
	readPaths(t, root).expect(t, root, want)
	readPaths(t, root+"/latest", root).expect(t, root, want)
	readPaths(t, root+"/**/{a.txt,fifo,secret}").expect(t, root, want)
	readPaths(t, root+"/**").expect(t, root, want)
}

func TestNamedPipe(t *testing.T) {
	root := folderOf(t)
	must(t, syscall.Mkfifo(root+"/fifo", 0o600))
	go func() { _ = os.WriteFile(root+"/fifo", []byte(gz("1\n")), 0o600) }()
	readPaths(t, root+"/fifo").expect(t, root, map[string]string{"fifo": "1"})
}

func TestContainerLinks(t *testing.T) {
	const uid = "0f8fad5b-d9cb-469f-a165-70867728950e"
	id := strings.Repeat("ab", 32)
	root := folderOf(t, entry{"pods/ns_pod_" + uid + "/agent/0.log", "1\n"}, entry{"containers/other", ""})
	target := filepath.Join(root, "pods/ns_pod_"+uid+"/agent/0.log")
	must(t, os.Symlink(target, root+"/containers/pod_ns_agent-"+id+".log"))
	got := readPaths(t, root+"/containers/*.log", root+"/pods").logs
	want := fact.Origin{Path: target, Namespace: "ns", Pod: "pod", PodUID: uid, Container: "agent", ContainerID: id}
	if len(got) != 1 || got[0].origin != want {
		t.Errorf("got %d logs, the first from %+v", len(got), got[0].origin)
	}
}
