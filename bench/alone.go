//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"llmtail/bench/logs"
)

func eachFormat(b *bench) error {
	heading("Input", "`wc -l`", "`llmtail report`", "Memory")
	for _, r := range logs.Recipes {
		in, err := b.input(r.Name, "", b.usual())
		if err != nil {
			return err
		}
		costs, err := b.measure(wc(in), b.report(in))
		if err != nil {
			return err
		}
		row(describe(r.Name, in), fmt.Sprintf("%.0f", costs[0].speed(in.Bytes)), fmt.Sprintf("%.0f", costs[1].speed(in.Bytes)), fmt.Sprintf("%.0f MB", costs[1].peak))
	}
	return nil
}

func eachCommand(b *bench) error {
	small, smallErr := b.oneTurn("qwen-chat")
	large, largeErr := b.input("qwen-chat", "", b.usual())
	if err := errors.Join(smallErr, largeErr); err != nil {
		return err
	}
	jobs := func(in logs.Written) []job {
		return []job{
			b.report(in), b.command("report", "--html=report.html", in.Dir), b.command("explain", "slowest", in.Dir), b.command("doctor", in.Dir),
			b.requests(in, "table"), b.requests(in, "jsonl"), b.requests(in, "csv"),
			b.command("backfill", in.Dir), b.command("backfill", "--output=otlp.jsonl", in.Dir), b.backfill(in),
		}
	}
	heading("Command", "One small log", describe("qwen-chat", large))
	for i, j := range jobs(small) {
		costs, err := b.measure(j, jobs(large)[i])
		if err != nil {
			return err
		}
		command := strings.ReplaceAll(strings.Join(j.args[1:len(j.args)-1], " "), "http://"+b.sink.address, "URL")
		row("`"+command+"`", fmt.Sprintf("%d ms", costs[0].wall.Milliseconds()), costs[1])
	}
	return nil
}

func atScale(b *bench) error {
	large, oneFile, manyFiles := b.usual(), b.usual(), b.usual()
	large.Bytes = 10 * b.bytes
	oneFile.Bytes, oneFile.OneFile, oneFile.Start = 10*b.bytes, true, oneFile.Start.AddDate(0, -2, 0)
	manyFiles.Bytes, manyFiles.Files, manyFiles.Turns, manyFiles.SmallResults = 0, int(b.bytes/5000), 1, true
	heading("Input", "`backfill`", "MB per CPU-second", "Memory budget")
	for _, write := range []func() (logs.Written, error){
		func() (logs.Written, error) { return b.input("qwen-chat", "base", b.usual()) },
		func() (logs.Written, error) { return b.input("qwen-chat", "tenfold", large) },
		func() (logs.Written, error) { return b.input("qwen-chat", "one-file", oneFile) },
		func() (logs.Written, error) { return b.input("qwen-chat", "many-files", manyFiles) },
		func() (logs.Written, error) { return b.openRequests(1) },
		func() (logs.Written, error) { return b.openRequests(10_000) },
	} {
		in, err := write()
		if err != nil {
			return err
		}
		costs, err := b.measure(b.backfill(in))
		if b.discard(in); err != nil {
			return err
		}
		budget := 40 + float64(400*in.Requests+2*in.LargestRecord)/1e6
		row(describe(filepath.Base(in.Dir), in), costs[0], fmt.Sprintf("%.0f", costs[0].speed(in.Bytes)), fmt.Sprintf("%.0f MB", budget))
	}
	return nil
}

// openRequests writes a plain request log in which so many requests are running at every moment.
func (b *bench) openRequests(open int) (logs.Written, error) {
	in := logs.Written{Dir: filepath.Join(b.dir, fmt.Sprint("request-log-", open, "-open")), Files: 1, Requests: 100_000}
	if err := os.MkdirAll(in.Dir, 0o755); err != nil {
		return in, err
	}
	file, err := os.Create(filepath.Join(in.Dir, "requests.jsonl"))
	if err != nil {
		return in, err
	}
	out, start := bufio.NewWriter(file), b.usual().Start
	for step := range in.Requests + open {
		for i, event := range []struct {
			request int
			rest    string
		}{
			{step, `"request","model":"qwen3-coder-plus"`},
			{step - open/2, `"chunk","chunk":{"choices":[{"index":0,"delta":{"content":"word"}}]}`},
			{step - open, `"end","usage":{"prompt_tokens":2037,"completion_tokens":107}`},
		} {
			if at := start.Add(time.Duration(10*step+i) * time.Millisecond); 0 <= event.request && event.request < in.Requests {
				n, _ := fmt.Fprintf(out, `{"ts":%q,"prompt_id":"p%d","event":%s}`+"\n", at.UTC().Format(time.RFC3339Nano), event.request, event.rest)
				in.Bytes += int64(n)
			}
		}
	}
	return in, errors.Join(out.Flush(), file.Close())
}
