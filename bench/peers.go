//go:build unix

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"llmtail/bench/logs"
)

func (b *bench) oneTurn(name string) (logs.Written, error) {
	shape := b.usual()
	shape.Bytes, shape.Files, shape.Turns = 0, 1, 1
	return b.input(name, "small", shape)
}

func besideCcusage(b *bench) error {
	heading("Input", "`wc -l`", "ccusage", "`llmtail report`", "Wall", "CPU", "Memory")
	for _, c := range []struct{ recipe, agent string }{
		{"qwen-chat", "qwen"}, {"claude-transcript", "claude"}, {"codex-rollout", "codex"}, {"gemini-chat", "gemini"}, {"pi-session", "pi"},
	} {
		in, err := b.input(c.recipe, "", b.usual())
		small, smallErr := b.oneTurn(c.recipe)
		peer, peerErr := b.ccusageJob(c.agent, in, small)
		if err := errors.Join(err, smallErr, peerErr); err != nil {
			return err
		}
		costs, err := b.measure(wc(in), peer, b.report(in))
		if err != nil {
			return err
		}
		theirs, ours := costs[1], costs[2]
		row(describe(c.recipe, in), fmt.Sprintf("%.2f s", costs[0].wall.Seconds()), theirs, ours,
			ratio(theirs.wall, ours.wall), ratio(theirs.cpu, ours.cpu), ratio(theirs.peak, ours.peak))
	}
	return nil
}

func besideCollector(b *bench) error {
	heading("Input", "`wc -l`", "Collector", "`backfill`", "Ratio", "`run`", "Ratio")
	for _, r := range logs.Recipes {
		if r.Marker == "" || r.Requests+r.Retries == 0 {
			continue
		}
		in, err := b.input(r.Name, "", b.usual())
		peer, peerErr := b.collectorJob(r, in)
		if err := errors.Join(err, peerErr); err != nil {
			return err
		}
		costs, err := b.measure(wc(in), peer, b.backfill(in), b.catchUp(in))
		if err != nil {
			return err
		}
		cell := func(c cost) string { return fmt.Sprintf("%.0f, %.0f MB", c.speed(in.Bytes), c.peak) }
		row(describe(r.Name, in), fmt.Sprintf("%.0f", costs[0].speed(in.Bytes)), cell(costs[1]),
			cell(costs[2]), ratio(costs[1].cpu, costs[2].cpu), cell(costs[3]), ratio(costs[1].cpu, costs[3].cpu))
	}
	return nil
}

func besideDecompressors(b *bench) error {
	in, err := b.input("qwen-chat", "", b.usual())
	if err != nil {
		return err
	}
	heading("Archive", "Decompressing alone", "`llmtail report`", "Wall", "CPU")
	for _, c := range []struct {
		name         string
		pack, unpack []string
	}{
		{"logs.tar.gz", []string{"tar", "-czf"}, []string{"gzip", "-t"}},
		{"logs.tar.zst", []string{"tar", "--zstd", "-cf"}, []string{"zstd", "-qt"}},
		{"logs.zip", []string{"zip", "-qr"}, []string{"unzip", "-qt"}},
	} {
		archive := filepath.Join(b.dir, c.name)
		pack := exec.Command(c.pack[0], append(c.pack[1:], archive, ".")...)
		pack.Dir = in.Dir
		if output, err := pack.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", c.pack[0], err, output)
		}
		costs, err := b.measure(job{args: append(c.unpack, archive)}, b.report(in, archive))
		if err != nil {
			return err
		}
		row(c.name, costs[0], costs[1], ratio(costs[1].wall, costs[0].wall), ratio(costs[1].cpu, costs[0].cpu))
	}
	return nil
}
