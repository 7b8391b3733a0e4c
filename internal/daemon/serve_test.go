//go:build linux

package daemon

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"llmtail/emit/emittest"
	"llmtail/emit/otlp"
	"llmtail/internal/store"
)

const defaultState = ".local/state/llmtail/"

// say ends a request in a new session, a little ahead of the clock so that it is surely a live one.
func (f folder) say(n, failures int) {
	f.Helper()
	c := newChat(n)
	f.append(c.name(), c.turn(time.Now().Add(time.Second), fmt.Sprint("r", n), failures))
}

func awaitRequests(p *process, collector *emittest.Receiver, count int) {
	p.Helper()
	p.eventually(fmt.Sprint(count, " requests"), func() bool { return len(distinct(collector.Received().Named(".llm_request"))) == count })
}

func TestWithNoDestinationRequestsArePrintedAndNothingIsKept(t *testing.T) {
	t.Parallel()
	home := folder{t, t.TempDir()}
	first, second := home.run(), home.run()
	home.say(1, 1)
	for _, p := range []*process{first, second} {
		p.await("retry 1 after 503")
		p.await("ttft 2ms")
		p.stop()
	}
	if entries, _ := os.ReadDir(home.dir); len(entries) != 1 || strings.Contains(first.output.String(), canary) {
		t.Errorf("the home holds %v, and the output is\n%s", entries, &first.output)
	}
}

func TestRefusalsToStart(t *testing.T) {
	t.Parallel()
	home := folder{t, t.TempDir()}
	home.launch(nil, "--require-destination").expectExit(2, "endpoint: http://localhost:4317")
	home.launch(nil, "--listen", "metrics").expectExit(2, "neither a port nor host:port")
	home.launch(nil, "-").expectExit(2, "llmtail backfill -")
	first := home.run("--output", "out.jsonl", "--require-destination")
	home.launch(nil, "--output", "other.jsonl").expectExit(1, "another llmtail is using it")
	first.stop()
	if info, err := os.Stat(home.path(defaultState + store.FileName)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the state is %v, %v", info, err)
	}
}

func TestAPathThatDoesNotExistYetIsNamedAndAwaited(t *testing.T) {
	t.Parallel()
	home := folder{t, t.TempDir()}
	p := home.run(".qwen")
	p.await("does not exist yet")
	home.say(1, 0)
	p.await("ttft 2ms")
}

func TestTheListenerServesTotalsThatSurviveAKill(t *testing.T) {
	t.Parallel()
	home := folder{t, t.TempDir()}
	for n := 1; n <= 2; n++ {
		p := home.run("--listen", "0")
		home.say(n, 1)
		p.await("ttft 2ms")
		page := p.get("/metrics")
		for _, name := range []string{"llmtail_requests_total", "llmtail_retries_total", "llmtail_request_ttft_seconds_count", "llmtail_files_recognised"} {
			_, rest, _ := strings.Cut(page, "\n"+name)
			if line, _, _ := strings.Cut(rest, "\n"); !strings.HasSuffix(line, fmt.Sprint(" ", n)) {
				t.Errorf("%s is %q, want %d", name, line, n)
			}
		}
		if health := p.get("/healthz"); health != "ok\n" {
			t.Errorf("/healthz says %q", health)
		}
		p.kill()
	}
}

func TestTheListenerMarksTotalsThatAreAlsoPushed(t *testing.T) {
	t.Parallel()
	for signals, want := range map[string]bool{"traces,metrics": true, "traces": false} {
		home, collector := folder{t, t.TempDir()}, emittest.Start(t)
		p := home.run("--listen", "0", "--endpoint", collector.Endpoint("http/protobuf"), "--signals", signals)
		home.say(1, 0)
		awaitRequests(p, collector, 1)
		for line := range strings.Lines(p.get("/metrics")) {
			if strings.Contains(line, `llmtail_pushed="true"`) != (want && strings.Contains(line, "llmtail_mode")) {
				t.Errorf("--signals %s serves %s", signals, line)
			}
		}
	}
}

func TestSystemdIsToldAndSIGTERMDrains(t *testing.T) {
	t.Parallel()
	home, collector := folder{t, t.TempDir()}, emittest.Start(t)
	variable, told := notifySocket(t)
	p := home.launch([]string{variable, "WATCHDOG_USEC=200000", "STATE_DIRECTORY=" + home.path("state")},
		"--endpoint", collector.Endpoint("grpc"), "--protocol", "grpc", "--no-watch", "--scan-every", "1h", "--drain-timeout", "2m")
	p.eventually("READY and the watchdog", func() bool {
		return strings.HasPrefix(told.String(), "READY=1") && strings.Count(told.String(), "WATCHDOG=1") > 2
	})
	home.say(1, 0)
	p.stop()
	p.eventually("STOPPING", func() bool { return strings.Contains(told.String(), "STOPPING=1") })
	got := collector.Received()
	if len(got.Named(".llm_request")) != 1 || got.Total("llmtail.requests") != 1 || got.Points[0].Count != 0 || got.Points[0].Attributes["llmtail.mode"] != "live" {
		t.Errorf("got %+v", got)
	}
	if health, err := Inspect(home.path("state")); err != nil || !health.Exists || health.QueueBytes != 0 {
		t.Errorf("got %+v, %v", health, err)
	}
}

func TestSIGHUPRenewsATokenAndABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	home, collector := folder{t, t.TempDir()}, emittest.Start(t)
	collector.RequireToken("new")
	home.configure(collector, "http/protobuf", "old")
	p := home.run("--config", configName, "--listen", "0")
	home.say(1, 0)
	p.await("cannot send spans")
	if health := p.get("/healthz"); !strings.Contains(health, "401") {
		t.Errorf("/healthz says %q", health)
	}
	home.replace(configName, "endpiont: x\n")
	p.signal(syscall.SIGHUP)
	p.await("the old settings stay")
	home.configure(collector, "grpc", "new")
	p.signal(syscall.SIGHUP)
	awaitRequests(p, collector, 1)
	home.say(2, 0)
	awaitRequests(p, collector, 2)
	p.get("/metrics")
	if p.stop(); collector.Received().Total("llmtail.requests") != 2 {
		t.Errorf("got %+v", collector.Received().Points)
	}
}

const configName = "llmtail.yaml"

func (f folder) configure(collector *emittest.Receiver, protocol, token string) {
	f.replace(configName+".new", fmt.Sprintf("endpoint: %s\nprotocol: %s\nheader: Authorization=Bearer %s\ndrain_timeout: 2m\n", collector.Endpoint(protocol), protocol, token))
	f.rename(configName+".new", configName)
}

func TestOnlyARefusalOfTheDataDropsIt(t *testing.T) {
	t.Parallel()
	home, collector := folder{t, t.TempDir()}, emittest.Start(t)
	answer := func(statuses map[otlp.Signal]int) {
		collector.ReplyWith(func(call emittest.Call) emittest.Reply { return emittest.Reply{Status: statuses[call.Signal]} })
	}
	answer(map[otlp.Signal]int{otlp.Traces: http.StatusBadRequest, otlp.Logs: http.StatusNotFound})
	args := []string{"--endpoint", collector.Endpoint("http/protobuf"), "--listen", "0", "--drain-timeout", "2m"}
	p := home.run(args...)
	home.say(1, 1)
	p.await("the destination refused spans")
	p.await("cannot send log records")
	if page := p.get("/metrics"); strings.Contains(page, `dropped_items_total{reason="refused",signal="traces"} 0`) {
		t.Errorf("the refusal is not counted:\n%s", page)
	}
	answer(map[otlp.Signal]int{otlp.Logs: http.StatusNotFound})
	home.say(2, 1)
	awaitRequests(p, collector, 1)
	p.signal(syscall.SIGTERM)
	p.expectExit(0, "2 records could not be sent")

	answer(nil)
	home.run(args...).stop()
	if got := collector.Received(); len(got.Records) != 2 || len(got.Named(".llm_request")) != 1 || got.Total("llmtail.requests") != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAFullDiskPausesTheWorkAndLosesNothing(t *testing.T) {
	t.Parallel()
	home, collector := folder{t, t.TempDir()}, emittest.Start(t)
	p := home.run("--endpoint", collector.Endpoint("http/protobuf"), "--listen", "0", "--drain-timeout", "2m")
	limitFiles := func(size uint64) {
		must(t, unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	home.say(1, 0)
	awaitRequests(p, collector, 1)
	limitFiles(1)
	home.say(2, 0)
	p.await("cannot write the state")
	home.say(3, 0)
	if page := p.get("/metrics"); !strings.Contains(page, `llmtail_paused{reason="state"} 1`) || len(collector.Received().Named(".llm_request")) != 1 {
		t.Errorf("work that is not committed has left, or the pause does not show:\n%s", page)
	}
	limitFiles(unix.RLIM_INFINITY)
	awaitRequests(p, collector, 3)
	if p.stop(); collector.Received().Total("llmtail.requests") != 3 {
		t.Errorf("got %+v", collector.Received().Points)
	}
}
