//go:build integration && linux

package backends

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	day = 24 * time.Hour

	failedAttempt = 200 * time.Millisecond
	backoff       = 500 * time.Millisecond
	sampling      = 2 * time.Second
	inputTokens   = 900
	outputTokens  = 60
)

// request is the truth that a log is written from. Each is a prompt and a session of its own.
type request struct {
	id      string
	end     time.Time
	ttft    time.Duration
	retries int
	// hasFailed means that the final attempt was refused, and has no TTFT.
	hasFailed bool
}

func (r request) setup() time.Duration { return time.Duration(r.retries) * (failedAttempt + backoff) }

func (r request) duration() time.Duration {
	if r.hasFailed {
		return r.setup() + failedAttempt
	}
	return r.setup() + r.ttft + sampling
}

// lines are in the request-log format.
func (r request) lines() (lines []string) {
	add := func(at time.Time, event, more string) {
		lines = append(lines, fmt.Sprintf(`{"ts":%q,"session_id":%q,"prompt_id":%[2]q,"model":"coder","event":%q%s}`, at.UTC().Format(time.RFC3339Nano), r.id, event, more))
	}
	begin := r.end.Add(-r.duration())
	add(begin, "request", "")
	for i := range r.retries {
		add(begin.Add(failedAttempt+time.Duration(i)*(failedAttempt+backoff)), "retry", fmt.Sprintf(`,"status_code":503,"retry_delay_ms":%d`, backoff.Milliseconds()))
	}
	if r.hasFailed {
		add(r.end, "end", `,"success":false,"status_code":400`)
		return lines
	}
	add(r.end.Add(-sampling), "chunk", `,"text":"hello"`)
	add(r.end, "end", fmt.Sprintf(`,"input_tokens":%d,"output_tokens":%d`, inputTokens, outputTokens))
	return lines
}

type traffic []request

// burst is n requests that end together. The first and every third after it were retried twice, and every fifth failed.
func burst(n int, end time.Time, ttft time.Duration) (requests traffic) {
	for i := range n {
		r := request{id: rand.Text(), end: end.Truncate(time.Millisecond), ttft: ttft, hasFailed: i%5 == 4}
		if i%3 == 0 {
			r.retries = 2
		}
		requests = append(requests, r)
	}
	return requests
}

// justEnded is a burst for a follower that is already running. Its retries too are after the follower began.
func justEnded(n int, ttft time.Duration) traffic {
	end := time.Now().Add(request{ttft: ttft, retries: 2}.duration())
	time.Sleep(time.Until(end))
	return burst(n, end, ttft)
}

func (requests traffic) text(linePrefix string) string {
	var text strings.Builder
	for _, r := range requests {
		for _, line := range r.lines() {
			text.WriteString(linePrefix + line + "\n")
		}
	}
	return text.String()
}

// logAs appends the requests to a log in the user's home folder below root.
func (requests traffic) logAs(t *testing.T, root, user string) traffic {
	appendTo(t, filepath.Join(root, "home", user, "requests.jsonl"), requests.text(""))
	return requests
}

// logInPod writes the requests as the kubelet keeps a new pod's output, and returns the pod's folder.
func (requests traffic) logInPod(t *testing.T, root, namespace string) string {
	name := strings.ToLower(requests[0].id)
	pod := filepath.Join(root, "pods", fmt.Sprintf("%s_job-%s_%x-0000-4000-8000-000000000000", namespace, name, name[:4]))
	appendTo(t, filepath.Join(pod, "agent", "0.log"), requests.text(time.Now().UTC().Format(time.RFC3339Nano)+" stdout F "))
	return pod
}

// midnight is the UTC midnight that began the day some days ago.
func midnight(daysAgo int) time.Time {
	return time.Now().Truncate(day).Add(-time.Duration(daysAgo) * day)
}
