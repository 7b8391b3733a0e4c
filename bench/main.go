//go:build unix

// Command bench measures llmtail beside wc, ccusage and an OpenTelemetry Collector, and prints the tables of
// docs/performance.md. Start it through bench/run, which installs the peers.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"llmtail/bench/logs"
)

// bench is one run of the benchmark.
type bench struct {
	llmtail, ccusage, collector string
	dir                         string
	seed                        uint64
	bytes                       int64
	runs                        int
	keep                        bool
	sink                        *sink
	inputs                      map[string]logs.Written
}

func main() {
	log.SetFlags(0)
	b := &bench{inputs: map[string]logs.Written{}}
	flag.StringVar(&b.llmtail, "llmtail", "llmtail", "the binary to measure")
	flag.StringVar(&b.ccusage, "ccusage", "ccusage", "ccusage's native binary")
	flag.StringVar(&b.collector, "collector", "collector", "a Collector with the filelog receiver")
	flag.StringVar(&b.dir, "keep", "", "write the logs to this new folder, and leave them there")
	flag.Uint64Var(&b.seed, "seed", 1, "the seed of the logs")
	flag.IntVar(&b.runs, "runs", 3, "how many runs each figure is the median of")
	megabytes := flag.Int64("mb", 500, "the size of each input; the largest is ten times this")
	only := flag.String("only", "", "a regular expression for the tables to make")
	flag.Parse()
	b.bytes, b.keep = *megabytes*1e6, b.dir != ""
	if err := b.run(*only); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(only string) (err error) {
	selects, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if !b.keep {
		if b.dir, err = os.MkdirTemp("", "llmtail-bench"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if b.sink, err = startSink(); err != nil {
		return err
	}
	// A failed measurement ends its table, and the others go on.
	var failures []error
	for _, t := range tables {
		if selects.MatchString(t.name) {
			fmt.Printf("\n## %s\n\n", t.name)
			failures = append(failures, t.make(b))
		}
	}
	return errors.Join(failures...)
}

func recipe(name string) logs.Recipe {
	return logs.Recipes[slices.IndexFunc(logs.Recipes, func(r logs.Recipe) bool { return r.Name == name })]
}

// usual is three weeks of sessions of up to 40 prompts. `run` exports nothing older than 30 days.
func (b *bench) usual() logs.Shape {
	const day = 24 * time.Hour
	return logs.Shape{Seed: b.seed, Bytes: b.bytes, Turns: 40, Start: time.Now().Truncate(day).Add(-23 * day), Period: 21 * day}
}

// input writes a recipe's logs once. variant names a shape other than the usual.
func (b *bench) input(name, variant string, shape logs.Shape) (logs.Written, error) {
	key := name + "-" + cmp.Or(variant, "usual")
	if written, isKnown := b.inputs[key]; isKnown {
		return written, nil
	}
	written, err := recipe(name).Write(filepath.Join(b.dir, key), shape)
	b.inputs[key] = written
	return written, err
}

// discard frees the disk of an input that no later table needs.
func (b *bench) discard(in logs.Written) {
	if !b.keep {
		_ = os.RemoveAll(in.Dir) // The whole folder goes at the end.
	}
}
