//go:build unix

package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"llmtail/bench/logs"
)

func wc(in logs.Written) job {
	return job{args: []string{"find", in.Dir, "-type", "f", "-exec", "wc", "-l", "{}", "+"}}
}

func (b *bench) command(args ...string) job { return job{args: append([]string{b.llmtail}, args...)} }

func (b *bench) report(in logs.Written, paths ...string) job {
	if len(paths) == 0 {
		paths = []string{in.Dir}
	}
	j := b.command(append([]string{"report", "--format=json"}, paths...)...)
	j.check = func(stdout []byte) error {
		var report struct{ Total struct{ Requests int } }
		return errors.Join(json.Unmarshal(stdout, &report), expect("requests", report.Total.Requests, in.Requests))
	}
	return j
}

func (b *bench) requests(in logs.Written, format string) job {
	j := b.command("requests", "--format", format, in.Dir)
	j.check = func(stdout []byte) error {
		// A table and a CSV file begin with a heading.
		return expect("rows", min(bytes.Count(stdout, []byte("\n")), in.Requests), in.Requests)
	}
	return j
}

func (b *bench) backfill(in logs.Written) job {
	j := b.command("backfill", "--endpoint=http://"+b.sink.address, "--protocol=grpc", in.Dir)
	j.check = func([]byte) error {
		if in.Requests > 0 && b.sink.points.Load() == 0 {
			return errors.New("incomplete output: no metrics")
		}
		return b.delivered(in)
	}
	return j
}

func (b *bench) catchUp(in logs.Written) job {
	j := b.command("run", "--endpoint=http://"+b.sink.address, "--protocol=grpc", "--state-dir=state", "--since=29d", in.Dir)
	j.isDone = func() bool { return b.delivered(in) == nil }
	j.check = func([]byte) error { return b.delivered(in) }
	return j
}

func (b *bench) delivered(in logs.Written) error {
	return errors.Join(
		expect("requests", int(b.sink.requests.Load()), in.Requests),
		expect("retries", int(b.sink.records.Load()), in.Retries),
	)
}

var ccusageTokens = regexp.MustCompile(`(?s)"totals".*?"totalTokens":\s*(\d+)`)

// ccusageJob must count as many tokens in each turn as it does in one alone.
func (b *bench) ccusageJob(agent string, in, oneTurn logs.Written) (job, error) {
	var perTurn int
	tokens := func(stdout []byte) (n int) {
		if match := ccusageTokens.FindSubmatch(stdout); match != nil {
			n, _ = strconv.Atoi(string(match[1]))
		}
		return n
	}
	j := job{args: []string{b.ccusage, agent, "daily", "--offline", "--json"}, home: oneTurn.Dir}
	j.check = func(stdout []byte) error {
		if perTurn = tokens(stdout); perTurn == 0 {
			return errors.New("ccusage finds no tokens")
		}
		return nil
	}
	_, err := b.once(j)
	j.home, j.check = in.Dir, func(stdout []byte) error { return expect("tokens", tokens(stdout), perTurn*in.Turns) }
	return j, err
}

//go:embed collector.yaml
var collectorSettings string

func (b *bench) collectorJob(r logs.Recipe, in logs.Written) (job, error) {
	var settings strings.Builder
	err := template.Must(template.New("").Parse(collectorSettings)).Execute(&settings, map[string]any{
		"Dir": in.Dir, "Marker": r.Marker, "Sink": b.sink.address,
		"IsContainer": strings.HasSuffix(r.Name, "-container"), "IsText": strings.HasSuffix(r.Name, "-debug"),
	})
	return job{
		args:   []string{b.collector, "--config=yaml:" + settings.String()},
		isDone: func() bool { return int(b.sink.records.Load()) >= in.Marks },
		check:  func([]byte) error { return expect("records", int(b.sink.records.Load()), in.Marks) },
	}, err
}
