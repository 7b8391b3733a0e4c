package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"llmtail/emit/emittest"
	"llmtail/internal/corpus"
)

type reportJSON struct {
	Total   jsonObject
	Groups  []jsonObject
	Slowest []struct {
		TraceID string `json:"trace_id"`
		Cause   string
		Time    map[string]int64 `json:"prompt_time_ms"`
	} `json:"slowest_prompts"`
}

func reportOn(t testing.TB, env []string, args ...string) reportJSON {
	t.Helper()
	return decodeJSON[reportJSON](t, runLlmtail(t, 0, env, append([]string{"report", "--format", "json"}, args...)...).stdout)
}

func requestRows(t testing.TB, args ...string) (rows []jsonObject) {
	t.Helper()
	for line := range strings.Lines(runLlmtail(t, 0, nil, append([]string{"requests", "--format", "jsonl"}, args...)...).stdout) {
		rows = append(rows, decodeJSON[jsonObject](t, line))
	}
	return rows
}

// busyDays has retries, failures, tools, questions to a person and overlapping sub-agents, around two midnights.
func busyDays(t testing.TB) string {
	random := rand.New(rand.NewPCG(1, 2))
	l := &chatLog{}
	request := func(at int) int {
		for random.IntN(4) == 0 {
			l.failure(at, at+100, 429, "429 slow down")
			at += 100 + random.IntN(900)
		}
		return l.answer(at, 1+random.IntN(900), 1+random.IntN(900), random.IntN(200))
	}
	for i := range 60 {
		at := i * 50 * 60_000
		l.model, l.thread = fmt.Sprint("model-", random.IntN(3)), ""
		l.prompt(at)
		at = request(at + random.IntN(50))
		end := at + 1 + random.IntN(2000)
		for helper := range random.IntN(3) {
			l.thread = fmt.Sprint("helper", i, "-", helper)
			end = max(end, request(at+random.IntN(500)))
		}
		l.thread = ""
		l.tool(at, end, []string{"read_file", "ask_user_question"}[random.IntN(2)])
		if at = end + random.IntN(50); random.IntN(6) == 0 {
			l.failure(at, at+80, 400, "400 bad")
		} else {
			request(at)
		}
	}
	return l.save(t)
}

func TestReportAgreesWithTheRows(t *testing.T) {
	t.Parallel()
	zone, err := time.LoadLocation("Asia/Kolkata")
	if err != nil {
		t.Fatal(err)
	}
	busy := busyDays(t)
	for by, logs := range map[string]string{"model": corpus.Dir(), "agent": corpus.Dir(), "day": busy, "project": busy} {
		rows, groups := requestRows(t, logs), map[string][]jsonObject{}
		for _, row := range rows {
			key, _ := row[by].(string)
			if by == "day" {
				end, _ := time.Parse(time.RFC3339, row["end_time"].(string))
				key = end.In(zone).Format(time.DateOnly)
			}
			groups[key] = append(groups[key], row)
		}
		report := reportOn(t, []string{"TZ=" + zone.String()}, "--by", by, logs)
		wantFigures(t, by+" total", report.Total, rows)
		for _, group := range report.Groups {
			key := group["key"].(string)
			wantFigures(t, key, group, groups[key])
			delete(groups, key)
		}
		if len(groups) > 0 || len(rows) < 100 {
			t.Errorf("by %s: of %d rows, the report lacks %v", by, len(rows), slices.Collect(maps.Keys(groups)))
		}
	}
}

func wantFigures(t *testing.T, group string, got jsonObject, rows []jsonObject) {
	t.Helper()
	column := func(name string) (values []float64) {
		for _, row := range rows {
			if value, isKnown := row[name].(float64); isKnown {
				values = append(values, value)
			}
		}
		slices.Sort(values)
		return values
	}
	var failures, retries, retried int
	for _, row := range rows {
		if row["success"] == false {
			failures++
		}
		if attempt, _ := row["attempt"].(float64); attempt > 1 {
			retried++
		}
		list, _ := row["retries"].([]any)
		retries += len(list)
	}
	want := jsonObject{"requests": len(rows), "failures": failures, "retries": retries, "retry_rate": jsonObject{"count": 0}}
	if n := len(column("attempt")); n > 0 {
		want["retry_rate"] = jsonObject{"count": n, "retried": retried, "rate": float64(retried) / float64(n)}
	}
	for _, name := range []string{"ttft_ms", "duration_ms", "first_output_ms", "first_byte_ms", "output_tokens_per_second"} {
		values := column(name)
		figure := jsonObject{"count": len(values)}
		for _, percent := range []int{50, 95, 99} {
			if len(values) > 0 {
				figure[fmt.Sprint("p", percent)] = values[int(math.Ceil(float64(percent*len(values))/100))-1]
			}
		}
		want[name] = figure
	}
	for _, name := range []string{"input_tokens", "cached_input_tokens", "output_tokens"} {
		sum := 0.0
		for _, value := range column(name) {
			sum += value
		}
		if want[name] = nil; len(column(name)) > 0 {
			want[name] = jsonObject{"count": len(column(name)), "sum": sum}
		}
	}
	for name := range want {
		gotText, _ := json.Marshal(got[name])
		if wantText, _ := json.Marshal(want[name]); string(gotText) != string(wantText) {
			t.Errorf("%s: %s is %s, want %s", group, name, gotText, wantText)
		}
	}
}

// precedence is the documented order in which overlapping phases count, the strongest last.
var precedence = []string{"rest", "tools", "retrying", "model_unsplit", "first_output", "first_token", "generating", "person"}

func TestReportAgreesWithTheSpans(t *testing.T) {
	t.Parallel()
	for name, logs := range map[string]string{"recordings": corpus.Dir(), "busy days": busyDays(t)} {
		received, err := emittest.ParseLines([]byte(runLlmtail(t, 0, nil, "backfill", logs, "--output", "-", "--signals", "traces").stdout))
		if err != nil {
			t.Fatal(err)
		}
		traces, prompts, want := map[string][]emittest.Span{}, map[string]map[string]int64{}, map[string]int64{}
		for _, span := range received.Spans {
			traces[span.Trace] = append(traces[span.Trace], span)
		}
		for _, request := range received.Named(".llm_request") {
			if prompts[request.Trace] == nil {
				prompts[request.Trace] = paintTrace(traces[request.Trace])
				for phase, ms := range prompts[request.Trace] {
					want[phase] += ms
				}
			}
		}
		report := reportOn(t, nil, logs)
		total := decodeJSON[map[string]int64](t, jsonLine(report.Total["prompt_time_ms"].(jsonObject)))
		wantSplit(t, name, total, want)
		for _, prompt := range report.Slowest {
			wantSplit(t, prompt.TraceID, prompt.Time, prompts[prompt.TraceID])
		}
		if report.Total["prompts"] != float64(len(prompts)) || name == "busy days" && want["person"] == 0 {
			t.Errorf("%s: %v prompts, want %d, with %d ms for a person", name, report.Total["prompts"], len(prompts), want["person"])
		}
	}
}

func wantSplit(t *testing.T, name string, got, want map[string]int64) {
	t.Helper()
	got["rest"] += got["untimed"]
	var total int64
	for _, phase := range precedence {
		if total += want[phase]; got[phase] != want[phase] {
			t.Errorf("%s: %s is %d ms, want %d", name, phase, got[phase], want[phase])
		}
	}
	if got["total"] != total-want["person"] {
		t.Errorf("%s: the total is %d ms, want %d", name, got["total"], total-want["person"])
	}
}

// paintTrace marks every millisecond of a trace with the strongest phase that covers it, and counts them.
func paintTrace(spans []emittest.Span) map[string]int64 {
	first, last := int64(math.MaxInt64), int64(0)
	for _, span := range spans {
		first, last = min(first, span.Start.UnixMilli()), max(last, span.End.UnixMilli())
	}
	cells := make([]int8, last-first)
	paint := func(phase string, from, to int64) {
		strength := int8(slices.Index(precedence, phase))
		for ms := from; ms < to; ms++ {
			cells[ms-first] = max(cells[ms-first], strength)
		}
	}
	for _, span := range spans {
		switch name, _ := span.Attributes["tool.name"].(string); {
		case strings.HasSuffix(span.Name, ".llm_request"):
			paintRequest(span, spans, paint)
		case name == "ask_user_question":
			paint("person", span.Start.UnixMilli(), span.End.UnixMilli())
		case strings.HasSuffix(span.Name, ".tool"):
			paint("tools", span.Start.UnixMilli(), span.End.UnixMilli())
		}
	}
	counts := make([]int64, len(precedence))
	for _, strength := range cells {
		counts[strength]++
	}
	split := map[string]int64{}
	for strength, ms := range counts {
		split[precedence[strength]] = ms
	}
	return split
}

func paintRequest(request emittest.Span, trace []emittest.Span, paint func(phase string, from, to int64)) {
	start, end := request.Start.UnixMilli(), request.End.UnixMilli()
	var finalStart int64
	for _, part := range trace {
		if part.Parent != request.ID {
			continue
		}
		start = min(start, part.Start.UnixMilli())
		if isFinal := strings.HasSuffix(part.Name, ".llm_attempt") && part.End.Equal(request.End); !isFinal {
			finalStart = max(finalStart, part.End.UnixMilli())
		} else if part.Attributes["duration_ms"] != nil {
			finalStart = part.Start.UnixMilli()
		}
	}
	finalStart = max(finalStart, start)
	paint("retrying", start, finalStart)
	sampling, isSplit := request.Attributes["sampling_ms"].(int64)
	switch {
	case !isSplit:
		paint("model_unsplit", finalStart, end)
	case request.Attributes["ttft_ms"] != nil:
		paint("first_token", finalStart, end-sampling)
	default:
		paint("first_output", finalStart, end-sampling)
	}
	paint("generating", end-sampling, end)
}

func TestReportTellsWhetherItHasBecomeSlower(t *testing.T) {
	const day = 24 * 3_600_000
	l := &chatLog{}
	for _, l.model = range []string{"steady", "slower"} {
		l.usual(l.prompts*60_000, 10)
	}
	l.model = "steady"
	l.usual(day, 10)
	l.model = "slower"
	for i := range 10 {
		at := day + (10+i)*60_000
		l.prompt(at)
		l.answer(at, 1600+i, 1000, 100)
	}
	out := runLlmtail(t, 0, nil, "report", l.save(t), "--since", "2027-01-03", "--until", "2027-01-03", "--baseline", "previous").stdout
	wantPhrases(t, out, "20 requests in 20 prompts", "Against the baseline 2027-01-02 00:00 to 2027-01-03 00:00 Worse: slower (first token, duration).",
		"slower first token p50 400ms 10 1.60s 10 ×4.0 worse", "steady first token p50 400ms 10 400ms 10 +0% similar")
}
