//go:build integration && linux

package deploy

import (
	"debug/buildinfo"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// clone holds the last commit, as a user would get it. Changes that are not committed are not in it.
func clone(t *testing.T) string {
	need(t, "git", "go")
	folder := t.TempDir()
	succeed(t, command(t, folder, nil, "git", "clone", "--quiet", "--no-tags", "file://"+checkout, "."))
	return folder
}

func wantVersion(t *testing.T, got, want string) {
	t.Helper()
	if got != "llmtail version "+want {
		t.Errorf("--version says %q, want %s", got, want)
	}
}

// wantUserService tries the one documented command, and that the service is back after the next login.
func wantUserService(m *machine, program string) {
	u := m.annsUnit()
	m.do("ann", program+" service --endpoint "+m.receiver.Endpoint("http/protobuf"))
	u.wantVerified()
	u.wantExport()
	m.do("root", "systemctl restart ann")
	u.wantExport()
	u.systemctl("disable --now llmtail")
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	source, bin := clone(t), t.TempDir()
	install := func() string {
		// Go's own default, whatever this machine has chosen.
		succeed(t, command(t, source, []string{"GOBIN=" + bin, "GOFLAGS=-buildvcs=auto"}, "go", "install", "./cmd/llmtail"))
		return succeed(t, command(t, bin, nil, "./llmtail", "--version"))
	}
	commit := succeed(t, command(t, source, []string{"TZ=UTC"}, "git", "log", "-1", "--abbrev=12", "--date=format-local:%Y%m%d%H%M%S", "--format=%cd-%h"))
	wantVersion(t, install(), "0.0.0-"+commit)
	succeed(t, command(t, source, nil, "git", "tag", "v0.7.1"))
	wantVersion(t, install(), "0.7.1")

	// The machine has no checkout, and this folder is on no PATH and needs quoting.
	const program = "/home/ann/100% go/bin/llmtail"
	m := boot(t)
	m.install(bin+"/llmtail", "ann", program)
	wantUserService(m, "'"+program+"'")
	wantText(t, m.do("ann", "'"+program+"' report"), "qwen3")
}

func TestRelease(t *testing.T) {
	t.Parallel()
	need(t, "goreleaser", "dpkg", "rpm", "tar", "sha256sum")
	source := clone(t)
	succeed(t, command(t, source, nil, "git", "tag", "v0.7.2"))
	succeed(t, command(t, source, nil, "goreleaser", "release", "--clean"))
	dist := filepath.Join(source, "dist")
	inDist := func(args ...string) string { return succeed(t, command(t, dist, nil, args...)) }
	inDist("sha256sum", "--check", "checksums.txt")

	for _, target := range []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"} {
		name := "llmtail_0.7.2_" + target
		wantText(t, inDist("tar", "-xvf", name+".tar.gz"), "man/llmtail.1.gz", "completions/llmtail.zsh", "configs/llmtail.yaml", "sidecar/job.yaml", "systemd/user/llmtail.service", "docs/install.md")
		wantTarget(t, filepath.Join(dist, name, "llmtail"), target)
	}
	wantTarget(t, filepath.Join(dist, "windows_windows_amd64_v1", "llmtail.exe"), "windows_amd64")
	native := "llmtail_0.7.2_linux_" + runtime.GOARCH
	wantVersion(t, inDist(native+"/llmtail", "--version"), "0.7.2")

	for _, arch := range []string{"amd64", "arm64"} {
		name := "llmtail_0.7.2_linux_" + arch
		for _, listing := range []string{inDist("dpkg", "--contents", name+".deb"), inDist("rpm", "--query", "--list", "--package", name+".rpm")} {
			wantText(t, listing, "/usr/bin/llmtail", "/etc/llmtail/llmtail.yaml", "/usr/lib/systemd/system/llmtail.service", "/usr/lib/systemd/user/llmtail.service",
				"/usr/share/man/man1/llmtail.1.gz", "/usr/share/bash-completion/completions/llmtail", "/_llmtail", "/llmtail.fish")
		}
	}

	m := boot(t)
	m.install(filepath.Join(dist, native+".rpm"), "root", "/tmp/llmtail.rpm")
	m.do("root", "rpm --install --nodeps /tmp/llmtail.rpm")
	wantVersion(t, m.do("ann", "llmtail --version"), "0.7.2")
	m.do("root", "rpm --erase llmtail")

	m.install(filepath.Join(dist, native+".deb"), "root", "/tmp/llmtail.deb")
	m.do("root", "dpkg --install /tmp/llmtail.deb")
	wantVersion(t, m.do("ann", "llmtail --version"), "0.7.2")
	wantText(t, m.do("ann", "zcat /usr/share/man/man1/llmtail.1.gz"), "backfill")
	wantUserService(m, "llmtail")
	wantUpgradeAndRemoval(m.systemUnit())
}

func wantUpgradeAndRemoval(u unit) {
	u.do("root", "echo 'endpoint: "+u.receiver.Endpoint("http/protobuf")+"' >>"+u.config)
	u.systemctl("enable --now llmtail")
	u.wantExport()
	before := u.property("MainPID")
	u.do("root", "dpkg --install /tmp/llmtail.deb")
	if u.property("MainPID") == before {
		u.Error("an upgrade left the old process running")
	}
	u.wantExport()
	u.do("root", "dpkg --remove llmtail")
	if state := u.property("ActiveState"); state != "inactive" {
		u.Errorf("after the removal, the service is %s", state)
	}
}

func wantTarget(t *testing.T, program, target string) {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		t.Fatal(err)
	}
	system, arch, _ := strings.Cut(target, "_")
	wantText(t, info.String(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
}
