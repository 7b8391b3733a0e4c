//go:build integration && linux

package deploy

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"llmtail/emit/emittest"
)

// unit is llmtail's service in the system's systemd, or in a user's.
type unit struct {
	*machine
	// owner manages it, with the flag manager.
	owner, manager string
	config         string
	// reads lists the users whose requests it exports.
	reads []string
}

func (m *machine) systemUnit() unit {
	return unit{m, "root", "--system", "/etc/llmtail/llmtail.yaml", []string{"root", "ann", "bob"}}
}

func (m *machine) annsUnit() unit {
	m.do("root", "systemctl start ann")
	return unit{m, "ann", "--user", ".config/llmtail/llmtail.yaml", []string{"ann"}}
}

func (u unit) systemctl(args string) string {
	u.Helper()
	return u.do(u.owner, "systemctl "+u.manager+" "+args)
}

func (u unit) property(name string) string { return u.systemctl("show llmtail --value -p " + name) }

func (u unit) configure(text string) { u.put(u.owner, "022", u.config, strings.NewReader(text)) }

// wantExport adds a request for every user, and waits for those that the unit should read.
func (u unit) wantExport() {
	u.Helper()
	for _, user := range []string{"root", "ann", "bob"} {
		u.converse(user)
	}
	u.wantRequestsOf(u.reads...)
}

func (u unit) awaitJournal(text string) {
	u.Helper()
	eventually(u.T, text+" in the journal", func() bool { return strings.Contains(u.do("root", "journalctl -o cat"), text) })
}

func (u unit) awaitRestarts(count string) {
	u.Helper()
	eventually(u.T, "restart "+count, func() bool { return u.property("NRestarts") == count && u.property("SubState") == "running" })
}

// wantVerified reads the output, because systemd-analyze exits 0 on an unknown key.
func (u unit) wantVerified() {
	u.Helper()
	if out := u.do(u.owner, "systemd-analyze "+u.manager+" verify "+u.property("FragmentPath")); out != "" {
		u.Errorf("systemd-analyze verify says: %s", out)
	}
}

// exercise takes an installed unit through its life.
func (u unit) exercise() {
	u.wantVerified()

	wantText(u.T, u.try(u.owner, "systemctl "+u.manager+" start llmtail"), "failed")
	u.awaitJournal("endpoint: http://localhost:4317")
	// One that is about to restart is "activating".
	if state := u.property("ActiveState") + " " + u.property("NRestarts"); state != "failed 0" {
		u.Fatalf("without a destination, the state and restarts are %q", state)
	}

	u.configure("endpoint: " + u.receiver.Endpoint("http/protobuf"))
	u.receiver.RequireToken("TOKEN")
	u.put(u.owner, "077", filepath.Dir(u.config)+"/environment", strings.NewReader("OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20TOKEN\n"))
	u.systemctl("enable --now llmtail")
	u.wantExport()

	u.systemctl("kill --signal=KILL llmtail")
	u.wantExport()
	u.awaitRestarts("1")

	// A hang, with a watchdog that is quick enough to wait for.
	quick := map[string]string{"root": "/etc/systemd/system", "ann": ".config/systemd/user"}[u.owner] + "/llmtail.service.d/quick.conf"
	u.put(u.owner, "022", quick, strings.NewReader("[Service]\nWatchdogSec=10s\n"))
	u.systemctl("daemon-reload")
	u.systemctl("restart llmtail")
	first := u.property("WatchdogTimestampMonotonic")
	eventually(u.T, "a sign of life", func() bool { return u.property("WatchdogTimestampMonotonic") != first })
	u.systemctl("kill --signal=STOP llmtail")
	u.awaitJournal("Watchdog timeout")
	u.awaitRestarts("1")
	u.wantExport()

	pid, second := u.property("MainPID"), emittest.Start(u.T)
	u.configure("protocol: grpc\nendpoint: " + second.Endpoint("grpc"))
	u.systemctl("reload llmtail")
	u.awaitJournal("reloaded the settings")
	if now := u.property("MainPID"); now != pid {
		u.Errorf("a reload changed the process from %s to %s", pid, now)
	}
	u.systemctl("stop llmtail")
	if got, want := second.Received().Total("llmtail.requests"), int64(3*len(u.reads)); got != want || u.property("Result") != "success" {
		u.Errorf("it stopped with %s and had counted %d requests, want %d", u.property("Result"), got, want)
	}
}

// bootWithUnits installs by hand, as from an archive.
func bootWithUnits(t *testing.T) *machine {
	need(t, "go", "systemd-analyze")
	program := filepath.Join(t.TempDir(), "llmtail")
	succeed(t, command(t, checkout, []string{"CGO_ENABLED=0"}, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, "./cmd/llmtail"))
	m := boot(t)
	m.install(program, "root", "/usr/local/bin/llmtail")
	for _, kind := range []string{"system", "user"} {
		m.install(checkout+"/systemd/"+kind+"/llmtail.service", "root", "/etc/systemd/"+kind+"/llmtail.service")
	}
	m.do("root", "systemctl daemon-reload")
	return m
}

func TestUserUnit(t *testing.T) {
	t.Parallel()
	bootWithUnits(t).annsUnit().exercise()
}

func TestSystemUnit(t *testing.T) {
	t.Parallel()
	u := bootWithUnits(t).systemUnit()
	u.exercise()

	u.configure("output: /var/log/llmtail/otlp.jsonl")
	u.systemctl("start llmtail")
	status := u.do("root", "cat /proc/"+u.property("MainPID")+"/status")
	wantText(t, status, "CapEff:\t0000000000000004", "Seccomp:\t2", "NoNewPrivs:\t1")
	if strings.Contains(status, "Uid:\t0\t") {
		t.Error("it runs as root")
	}
	u.converse("bob")
	eventually(t, "the output file", func() bool { return strings.Contains(u.try("root", "cat /var/log/llmtail/otlp.jsonl"), ".llm_request") })

	verdict := regexp.MustCompile(`exposure level for llmtail.service: (\S+)`).FindStringSubmatch(u.do("root", "systemd-analyze security llmtail"))
	t.Log(verdict[0])
	if exposure, err := strconv.ParseFloat(verdict[1], 64); err != nil || exposure > 2.5 {
		t.Errorf("the exposure is %s, want at most 2.5", verdict[1])
	}
}
