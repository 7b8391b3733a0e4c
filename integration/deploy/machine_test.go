//go:build integration && linux

package deploy

import (
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"llmtail/emit/emittest"
)

// machine is a real systemd as PID 1 in namespaces of its own, with the users root, ann and bob.
type machine struct {
	*testing.T
	pid int
	// receiver listens on the machine's loopback, which is all the network that it has.
	receiver *emittest.Receiver
	// sessions has the user of each session that was written.
	sessions map[string]string
}

// boot moves the calling goroutine, for good, into the machine's network.
func boot(t *testing.T) *machine {
	need(t, "systemctl", "nsenter", "setpriv", "pivot_root")
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		t.Fatalf("this test needs root, to make namespaces: %v", err)
	}
	var console strings.Builder
	init := exec.Command("testdata/boot", t.TempDir())
	init.Stdout, init.Stderr = &console, &console
	init.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWCGROUP,
		UseCgroupFD:  true, CgroupFD: int(newCgroup(t).Fd()), Setsid: true,
	}
	if err := init.Start(); err != nil {
		t.Fatal(err)
	}
	m := &machine{T: t, pid: init.Process.Pid, sessions: map[string]string{}}
	isUp := false
	t.Cleanup(func() {
		if t.Failed() && isUp {
			t.Log(m.try("root", "journalctl --no-pager -o cat -n 60"))
		}
		_ = init.Process.Kill()
		if _ = init.Wait(); !isUp {
			t.Log(console.String())
		}
	})
	// Before this, a command would still meet the host's files.
	eventually(t, "systemd", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.pid))
		if strings.Contains(string(status), ") Z") {
			t.Fatal("the machine did not boot")
		}
		return strings.Contains(string(status), "(systemd)")
	})
	eventually(t, "the boot", func() bool { return m.try("root", "systemctl is-system-running") == "running" })
	isUp, m.receiver = true, emittest.Start(t)
	return m
}

func newCgroup(t *testing.T) *os.File {
	mounts, _ := os.ReadFile("/proc/mounts")
	mount := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 rw`).FindSubmatch(mounts)
	if mount == nil {
		t.Fatal("this test needs a writable cgroup2 mount")
	}
	path, err := os.MkdirTemp(string(mount[1]), "llmtail-test-")
	if err != nil {
		t.Fatal(err)
	}
	group, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		group.Close()
		eventually(t, "the cgroup to empty", func() bool { return exec.Command("find", path, "-depth", "-type", "d", "-delete").Run() == nil })
	})
	return group
}

// shell runs a script in the machine as a user, in their home folder.
func (m *machine) shell(user, script string) *exec.Cmd {
	uid := map[string]string{"root": "0", "ann": "1000", "bob": "1001"}[user]
	cmd := exec.Command("nsenter", "--target", strconv.Itoa(m.pid), "--all", "--root", "--wd", "--setuid", uid, "--setgid", uid,
		"/bin/sh", "-ec", "export HOME=~"+user+"; cd; "+script)
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/usr/sbin", "XDG_RUNTIME_DIR=/run/user/" + uid}
	return cmd
}

func (m *machine) do(user, script string) string {
	m.Helper()
	return succeed(m.T, m.shell(user, script))
}

// try is for a script that may fail.
func (m *machine) try(user, script string) string {
	out, _ := m.shell(user, script).CombinedOutput()
	return strings.TrimSpace(string(out))
}

// put writes a file, with the folders that lead to it. umask decides who may read them.
func (m *machine) put(user, umask, path string, content io.Reader) {
	m.Helper()
	cmd := m.shell(user, fmt.Sprintf("umask %s; mkdir -p '%s'; cat >'%s'", umask, filepath.Dir(path), path))
	cmd.Stdin = content
	succeed(m.T, cmd)
}

// install copies a file of the host, with its mode.
func (m *machine) install(from, user, to string) {
	m.Helper()
	file, err := os.Open(from)
	if err != nil {
		m.Fatal(err)
	}
	defer file.Close()
	info, _ := file.Stat()
	m.put(user, "022", to, file)
	m.do(user, fmt.Sprintf("chmod %o '%s'", info.Mode().Perm(), to))
}

// converse writes a request of a new session where only its user may read it.
func (m *machine) converse(user string) {
	m.Helper()
	session := fmt.Sprintf("%08d-2222-4333-8444-555555555555", len(m.sessions))
	m.sessions[session] = user
	m.put(user, "077", chatFile(session), strings.NewReader(chat(session)))
}

// wantRequestsOf waits until the receiver has every request of these users, each under one id and its user's name, and no other.
func (m *machine) wantRequestsOf(users ...string) {
	m.Helper()
	want := maps.Clone(m.sessions)
	maps.DeleteFunc(want, func(_, user string) bool { return !slices.Contains(users, user) })
	got, ids := map[string]string{}, map[string]bool{}
	eventually(m.T, fmt.Sprint(len(want), " requests"), func() bool {
		for _, span := range m.receiver.Received().Named(".llm_request") {
			got[fmt.Sprint(span.Attributes["session.id"])], ids[span.ID] = fmt.Sprint(span.Resource["user.name"]), true
		}
		return len(got) >= len(want)
	})
	if !maps.Equal(got, want) || len(ids) != len(want) {
		m.Fatalf("got %v under %d ids, want %v", got, len(ids), want)
	}
}
