package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"llmtail/emit/emittest"
	"llmtail/internal/corpus"
)

func TestBackfillDeliversARetriedRequest(t *testing.T) {
	home := twiceRetried(t)
	for _, protocol := range emittest.Protocols {
		t.Run(protocol, func(t *testing.T) {
			receiver := emittest.Start(t)
			out := runLlmtail(t, 0, nil, "backfill", home, "--endpoint", receiver.Endpoint(protocol), "--protocol", protocol)
			got := receiver.Received()
			requests := got.Named("qwen-code.llm_request")
			if len(requests) != 1 || len(got.Records) != 2 || len(got.Named(".llm_attempt")) != 3 || len(got.Named(".api_retry")) != 2 {
				t.Fatalf("got %+v and %+v", got.Spans, got.Records)
			}
			request := requests[0]
			for key, want := range map[string]any{
				"duration_ms": int64(12000), "request_setup_ms": int64(11500), "ttft_ms": int64(200), "sampling_ms": int64(300),
				"attempt": int64(3), "retry_total_delay_ms": int64(10000), "output_tokens_per_second": 200.0,
			} {
				if request.Attributes[key] != want {
					t.Errorf("%s is %v, want %v", key, request.Attributes[key], want)
				}
			}
			for i, r := range got.Records {
				if r.Event != "qwen-code.api_retry" || r.Span != request.ID || r.Trace != request.Trace ||
					r.Attributes["attempt_number"] != int64(i+1) || r.Attributes["retry_delay_ms"] != int64(5000) || r.Attributes["status_code"] != int64(503) {
					t.Errorf("got the record %+v", r)
				}
			}
			phases := map[any]string{}
			for _, p := range got.Points {
				if p.Metric == "qwen-code.api.request.breakdown" {
					phases[p.Attributes["phase"]] = fmt.Sprint(p.Count, "×", p.Sum)
				}
			}
			if fmt.Sprint(phases) != "map[network_latency:1×200 request_preparation:1×11500 response_processing:1×300]" {
				t.Errorf("got the phases %v", phases)
			}
			expectWords(t, out.stderr, "Read 1 log.", "1 request (0 failed) and 2 retries", fmt.Sprintf("7 spans, 2 log records, %d metric points", len(got.Points)),
				"oldest data is from 2025-03-10T12:00:00Z", "out_of_order_time_window")
		})
	}
}

func TestBackfillOfTheRecordings(t *testing.T) {
	args := []string{corpus.Dir(), "--signals", "traces,logs,metrics,requests"}
	got, out := backfillLines(t, nil, args...)
	if _, again := backfillLines(t, nil, args...); again != out {
		t.Error("a second run wrote other bytes")
	}
	for _, content := range []string{"word0", "idea0", "notes.txt", "read the notes", "filler", "failure 400"} {
		if strings.Contains(out.stdout+out.stderr, content) {
			t.Errorf("%q was exported", content)
		}
	}
	if !regexp.MustCompile(`"traceId":"[0-9a-f]{32}","spanId":"[0-9a-f]{16}"`).MatchString(out.stdout) {
		t.Error("the ids are not in hex")
	}

	spans := map[string]emittest.Span{}
	for _, span := range got.Spans {
		if _, isTaken := spans[span.ID]; isTaken {
			t.Errorf("two spans have the id of %+v", span)
		}
		spans[span.ID] = span
	}
	for _, span := range got.Spans {
		if isRoot := strings.HasSuffix(span.Name, ".interaction"); isRoot != (span.Parent == "") || !isRoot && spans[span.Parent].Trace != span.Trace {
			t.Errorf("%+v lies under %+v", span, spans[span.Parent])
		}
	}
	events := map[string]int64{}
	for _, record := range got.Records {
		events[record.Event[strings.LastIndex(record.Event, ".")+1:]]++
	}
	rows := int64(strings.Count(runLlmtail(t, 0, nil, "requests", "--format", "jsonl", corpus.Dir()).stdout, "\n"))
	if rows == 0 || int64(len(got.Named(".llm_request"))) != rows || events["request"] != rows || dailyTotal(got, "llmtail.requests") != rows ||
		dailyTotal(got, "llmtail.retries") != events["api_retry"] {
		t.Errorf("%d rows, but %d spans, the records %v and totals of %d and %d",
			rows, len(got.Named(".llm_request")), events, dailyTotal(got, "llmtail.requests"), dailyTotal(got, "llmtail.retries"))
	}
}

// dailyTotal sums the last point of each series on each day.
func dailyTotal(got *emittest.Received, metric string) (total int64) {
	last := map[string]int64{}
	for _, p := range got.Points {
		if p.Metric == metric {
			last[p.Series()+p.Start.String()] = p.Count
		}
	}
	for _, count := range last {
		total += count
	}
	return total
}

func TestBackfillKeepsContentOffTheWire(t *testing.T) {
	home := newQwenChat("s1", "2025-03-10T12:00:00Z").answer().tool().fail(100, 400, "invalid prompt: "+qwenContent).save(t, t.TempDir())
	args := []string{"backfill", home, "--signals", "traces,logs,metrics,requests"}
	file, receiver := filepath.Join(t.TempDir(), "out.jsonl"), emittest.Start(t)
	all := fmt.Sprint(runLlmtail(t, 0, nil, append(args, "--output", file)...), string(corpus.Read(t, file)))
	for _, protocol := range emittest.Protocols {
		all += fmt.Sprint(runLlmtail(t, 0, nil, append(args, "--endpoint", receiver.Endpoint(protocol), "--protocol", protocol)...))
	}
	for _, call := range receiver.Calls() {
		all += string(call.Data)
	}
	all += fmt.Sprint(runLlmtail(t, 0, nil, args...))
	if got := receiver.Received(); strings.Contains(all, qwenContent) || len(got.Named(".tool")) != 2 || got.Total("llmtail.requests", "outcome", "failure") != 1 {
		t.Errorf("got %q", all)
	}
}

func TestBackfillShardsTogetherEqualOneRun(t *testing.T) {
	const hosts, shards = 12, 3
	fleet := t.TempDir()
	for i := range hosts {
		newQwenChat(fmt.Sprint("s", i), "2025-03-10T12:00:00Z").fail(100, 429, "slow down").wait(1000*(i+1)).answer().save(t, filepath.Join(fleet, fmt.Sprint("host", i), "home", "dev"))
	}
	items := func(r *emittest.Received) (list []string) {
		for _, span := range r.Spans {
			list = append(list, fmt.Sprint(span))
		}
		for _, record := range r.Records {
			list = append(list, fmt.Sprint(record))
		}
		return slices.Sorted(slices.Values(list))
	}
	whole, _ := backfillLines(t, nil, fleet)
	var together emittest.Received
	writers := map[any]bool{}
	for i := range shards {
		part, _ := backfillLines(t, []string{fmt.Sprint("JOB_COMPLETION_INDEX=", i)}, fleet, "--shard", fmt.Sprint(shards))
		together.Spans, together.Records = append(together.Spans, part.Spans...), append(together.Records, part.Records...)
		together.Points = append(together.Points, part.Points...)
		for _, p := range part.Points {
			writers[p.Resource["service.instance.id"]] = true
		}
	}
	if !slices.Equal(items(whole), items(&together)) || together.Total("llmtail.requests") != hosts || len(writers) != shards {
		t.Errorf("the writers %v sent %d of %d items, and count %d requests", slices.Collect(maps.Keys(writers)), len(items(&together)), len(items(whole)), together.Total("llmtail.requests"))
	}
}

func TestBackfillOverMoreDaysRepeatsWhatWasSent(t *testing.T) {
	home := newQwenChat("s1", "2025-03-10T23:58:00Z").answer().save(t, t.TempDir())
	first, _ := backfillLines(t, nil, home, "--step", "30s")
	newQwenChat("s0", "2025-03-09T23:59:50Z").answer().save(t, home)
	newQwenChat("s2", "2025-03-11T00:00:10Z").answer().save(t, home)
	second, _ := backfillLines(t, nil, home, "--step", "30s")
	var day []string
	for _, p := range second.Points {
		if p.Time.Day() == 10 {
			day = append(day, fmt.Sprint(p))
		}
	}
	for _, p := range first.Points {
		if !slices.Contains(day, fmt.Sprint(p)) {
			t.Fatalf("%+v was not repeated", p)
		}
	}
	if len(day) != len(first.Points) || dailyTotal(second, "llmtail.requests") != 3 {
		t.Errorf("%d points became %d", len(first.Points), len(day))
	}
}

func TestBackfillNamesOnlyAHostThatItKnows(t *testing.T) {
	home := twiceRetried(t)
	hostname, _ := os.Hostname()
	for _, c := range []struct {
		args     []string
		host     any
		instance string
	}{
		{[]string{home}, nil, "backfill"},
		{[]string{home, "--host", "ci-7", "--backfill-id", "second try"}, "ci-7", "backfill,host=ci-7,id=second%20try"},
		{nil, hostname, "backfill,host=" + hostname + ",user=" + currentUser()},
	} {
		got, _ := backfillLines(t, []string{"HOME=" + home}, c.args...)
		if span, point := got.Spans[0].Resource, got.Points[0].Resource; span["host.name"] != c.host || point["service.instance.id"] != c.instance {
			t.Errorf("%q gives %v and %v", c.args, span, point)
		}
	}
}

func TestBackfillPrintsWithoutADestination(t *testing.T) {
	out := runLlmtail(t, 0, nil, "backfill", twiceRetried(t))
	expectWords(t, out.stdout, "Mon 2025-03-10", "12:00:12", "12.0s  2 retries, ttft 200ms, 60 tok, 200/s")
	expectWords(t, out.stderr, "qwen-code", "Nothing was sent")
}

func TestBackfillDryRunOnlyCounts(t *testing.T) {
	file := filepath.Join(t.TempDir(), "out.jsonl")
	out := runLlmtail(t, 0, nil, "backfill", twiceRetried(t), "--dry-run", "--signals", "traces,logs", "--output", file)
	expectWords(t, out.stderr, "would send 7 spans, 2 log records.")
	if _, err := os.Stat(file); err == nil || out.stdout != "" {
		t.Errorf("a dry run wrote %s or %q", file, out.stdout)
	}
}

func TestBackfillTakesTheStandardVariables(t *testing.T) {
	receiver := emittest.Start(t, emittest.MutualTLS)
	receiver.RequireToken("sesame")
	env := []string{"OTEL_RESOURCE_ATTRIBUTES=team=tools"}
	for _, variable := range []string{
		"ENDPOINT=" + receiver.Endpoint("grpc"), "PROTOCOL=grpc", "HEADERS=authorization=Bearer%20sesame", "COMPRESSION=gzip", "TIMEOUT=60000",
		"CERTIFICATE=" + receiver.CAFile, "CLIENT_CERTIFICATE=" + receiver.CertFile, "CLIENT_KEY=" + receiver.KeyFile,
		"METRICS_ENDPOINT=" + receiver.Endpoint("http/json") + "/v1/metrics", "METRICS_PROTOCOL=http/json", "METRICS_TEMPORALITY_PREFERENCE=delta",
		"LOGS_COMPRESSION=none",
	} {
		env = append(env, "OTEL_EXPORTER_OTLP_"+variable)
	}
	runLlmtail(t, 0, env, "backfill", twiceRetried(t))
	ways := map[string]string{}
	for _, call := range receiver.Calls() {
		ways[call.Signal.String()] = fmt.Sprint(call.Protocol, " ", call.Gzipped)
	}
	if got := receiver.Received(); fmt.Sprint(ways) != "map[logs:grpc false metrics:http/json true traces:grpc true]" || !got.Points[0].IsDelta || got.Spans[0].Resource["team"] != "tools" {
		t.Errorf("got %v, %+v and %+v", ways, got.Points[0], got.Spans[0])
	}
}

func TestBackfillFailures(t *testing.T) {
	home, receiver := twiceRetried(t), emittest.Start(t)
	receiver.RequireToken("sesame")
	to := []string{"--endpoint", receiver.Endpoint("grpc"), "--protocol", "grpc"}
	for _, c := range []struct {
		args  []string
		code  int
		words string
	}{
		{to, 1, "7 spans not delivered"},
		{append(to, "--header", "Authorization: Bearer sesame"), 0, "Accepted by"},
		{[]string{"--output", filepath.Join(home, "missing", "out.jsonl")}, 1, "cannot write to"},
		{[]string{"--endpoint", "ftp://127.0.0.1"}, 2, "needs http:// or https://"},
		{[]string{"--shard", "4/4"}, 2, "not from 0 to 3"},
		{[]string{"--shard", "4"}, 2, "JOB_COMPLETION_INDEX is not set"},
		{[]string{"--shard", "0/x"}, 2, "not I/N"},
		{[]string{"--step", "1500ms"}, 2, "whole number of seconds"},
	} {
		expectWords(t, runLlmtail(t, c.code, nil, append([]string{"backfill", home}, c.args...)...).stderr, c.words)
	}
}
