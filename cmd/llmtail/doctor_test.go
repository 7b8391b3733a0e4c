package main

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"llmtail/emit/emittest"
	"llmtail/emit/otlp"
	"llmtail/internal/store"
)

func oneStorm(t *testing.T) string {
	l := &chatLog{model: "qwen3"}
	l.retryStorm(0)
	return l.save(t)
}

func TestDoctorAsksTheDestination(t *testing.T) {
	t.Parallel()
	logs := oneStorm(t)
	for _, protocol := range emittest.Protocols {
		receiver := emittest.Start(t)
		doctor := func(code int, args ...string) string {
			return runLlmtail(t, code, nil, append(args, "doctor", logs, "--endpoint", receiver.Endpoint(protocol), "--protocol", protocol)...).stdout
		}
		wantPhrases(t, doctor(0), "✓ traces, logs, metrics: "+receiver.Endpoint(protocol), "answers.")
		if got := receiver.Received(); len(got.Spans)+len(got.Records)+len(got.Points) > 0 {
			t.Errorf("doctor sent data: %+v", got)
		}

		receiver.ReplyWith(func(call emittest.Call) (reply emittest.Reply) {
			if call.Signal == otlp.Metrics {
				reply.Status = http.StatusNotFound
			}
			return reply
		})
		wantPhrases(t, doctor(0), "✓ traces, logs:", "! metrics:")
		receiver.ReplyWith(nil)

		receiver.RequireToken("right")
		wantPhrases(t, doctor(1, "--header", "Authorization=Bearer wrong"), "✗ traces")
		wantPhrases(t, doctor(0, "--header", "Authorization=Bearer right"), "✓ traces")
		receiver.Stop()
		wantPhrases(t, doctor(1), "✗ traces", "refused")
	}
}

func TestDoctorLooksAtTheState(t *testing.T) {
	t.Parallel()
	logs, state, receiver := oneStorm(t), t.TempDir(), emittest.Start(t)
	doctor := func(code int) string { return runLlmtail(t, code, nil, "doctor", logs, "--state-dir", state).stdout }
	wantPhrases(t, doctor(0), "None in "+state)

	follower := llmtailCommand(t, nil, "run", logs, "--state-dir", state, "--endpoint", receiver.Endpoint("grpc"), "--protocol", "grpc", "--since", "2020-01-01")
	if err := follower.Start(); err != nil {
		t.Fatal(err)
	}
	receiver.WaitFor("a request", func(r *emittest.Received) bool { return len(r.Spans) > 0 })
	running := doctor(0)
	if err := follower.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := follower.Wait(); err != nil {
		t.Fatal(err)
	}
	wantPhrases(t, running, "`llmtail run` is running")
	advice := regexp.MustCompile(`llmtail backfill --until (\S+)`).FindStringSubmatch(running)
	if advice == nil {
		t.Fatalf("no --until for a backfill in:\n%s", running)
	}
	wantPhrases(t, doctor(0), "`llmtail run` is not running", advice[0])
	runLlmtail(t, 0, nil, "backfill", logs, "--until", advice[1])

	saveFile(t, filepath.Join(state, store.FileName), "")
	wantPhrases(t, doctor(1), "✗ "+state, "is damaged")
}

func TestDoctorSeesHomesAsRunDoes(t *testing.T) {
	t.Parallel()
	homes, elsewhere := t.TempDir(), t.TempDir()
	at := func(user, path string) string { return filepath.Join(homes, user, path) }
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	doctor := func(code int, paths ...string) string {
		return runLlmtail(t, code, nil, append([]string{"doctor", "--homes", at("*", "")}, paths...)...).stdout
	}
	wantPhrases(t, doctor(1), "Found no agent logs", "none matches")

	storm := oneStorm(t)
	must(os.CopyFS(at("ann", ".qwen/projects"), os.DirFS(storm)))
	must(os.CopyFS(at("bob", "moved/projects"), os.DirFS(storm)))
	must(os.Symlink("moved", at("bob", ".qwen")))
	wantPhrases(t, doctor(0), "Read 2 logs", at("ann", ""), at("bob", ""), "qwen-code")

	must(os.CopyFS(elsewhere, os.DirFS(storm)))
	must(os.MkdirAll(at("cat", ".qwen"), 0o700))
	must(os.Symlink(elsewhere, at("cat", ".qwen/projects")))
	wantPhrases(t, doctor(1), "Read 2 logs", at("cat", ".qwen/projects")+": it is a link")
	wantPhrases(t, doctor(1, elsewhere), "Read 3 logs")
}
