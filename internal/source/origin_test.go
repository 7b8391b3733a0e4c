package source

import (
	"slices"
	"strings"
	"testing"

	"llmtail/parsers/fact"
)

func TestUsers(t *testing.T) {
	t.Setenv("HOME", "/var/lib/ci")
	t.Setenv("USERPROFILE", "/var/lib/ci")
	for path, want := range map[string]string{
		"/home/ann/.qwen/a":                          "ann",
		"C:/Users/Ann Lee/.claude/a":                 "Ann Lee",
		"/root/debug.log":                            "root",
		"/host/root/.codex/a":                        "root",
		"/host/root/home/ann/debug.log":              "ann",
		"/home/bob/a.tar.gz/home/ann/.pi/a":          "ann",
		"/data/a.zip/root/debug.log":                 "root",
		"/home/ann/.gemini/tmp/home/chats/a.json":    "ann",
		"/var/lib/ci/.qwen/a":                        currentUser(),
		"/var/lib/ci2/.qwen/a":                       "",
		"/data/home/.qwen/a":                         "",
		"/data/home/logs/debug.log":                  "",
		"/data/root/debug.log":                       "",
		"/home/debug.log":                            "",
		"/home/bob/copy/pods/ns_pod_uid/agent/0.log": "",
		"-": "",
	} {
		if got := OriginOf(path).User; got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestContainers(t *testing.T) {
	const uid = "0f8fad5b-d9cb-469f-a165-70867728950e"
	id := strings.Repeat("0f", 32)
	for path, want := range map[string]fact.Origin{
		"/mnt/ns_web-1_" + uid + "/agent/3.log.20270102-030405.gz":                   {Namespace: "ns", Pod: "web-1", PodUID: uid, Container: "agent"},
		"/var/log/pods/" + uid + "/agent/0.log":                                      {PodUID: uid, Container: "agent"},
		"/var/log/containers/web-1_ns_my-agent-" + id + ".log":                       {Namespace: "ns", Pod: "web-1", Container: "my-agent", ContainerID: id},
		"/var/lib/docker/containers/" + id + "/" + id + "-json.log.1":                {ContainerID: id},
		"/var/lib/kubelet/pods/" + uid + "/volumes/kubernetes.io~empty-dir/home/x/a": {PodUID: uid},
		"/var/lib/kubelet/pods/" + uid + "/volumes/k/data/home/ann/.qwen/a":          {PodUID: uid, User: "ann"},
		"/var/lib/kubelet/pods/" + uid + "/volumes/k/data/ns_other_uid/agent/0.log":  {PodUID: uid},
		"/data/my_test_run/agent/0.log":                                              {},
	} {
		want.Path = RotationOf(path).Live
		if got := OriginOf(path); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func TestRotations(t *testing.T) {
	oldestFirst := []string{
		"d/0.log-20261231.zst", "d/0.log.2027-01-01", "d/0.log.20270102-030405.gz", "d/0.log.20270102-030405", "d/0.log_2027-01-02T04-00",
		"d/0.log.10.GZ", "d/0.log.9", "d/0.log.1", "d/0.log.0", "d/0.log.gz", "d/0.log",
	}
	for i, path := range oldestFirst {
		r := RotationOf(path)
		if r.Live != "d/0.log" || slices.ContainsFunc(oldestFirst[i+1:], func(newer string) bool { return r.Compare(RotationOf(newer)) >= 0 }) {
			t.Errorf("%s is out of place: %+v", path, r)
		}
	}
	for _, path := range []string{"d.1/a", "d/.gz", "d/.1", "d/agent-1.2.3", "d/rollout-2027-01-02T03-04-05.jsonl", "d/a.12345678"} {
		if r := RotationOf(path); r.Live != path || r.IsRotated() {
			t.Errorf("%s counts as rotated: %+v", path, r)
		}
	}
}
