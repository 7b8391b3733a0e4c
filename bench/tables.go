//go:build unix

package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"llmtail/bench/logs"
	"llmtail/internal/terminal"
)

var tables = []struct {
	name string
	make func(*bench) error
}{
	{"ccusage", besideCcusage},
	{"collector", besideCollector},
	{"archives", besideDecompressors},
	{"formats", eachFormat},
	{"commands", eachCommand},
	{"scale", atScale},
}

func heading(titles ...any) {
	row(titles...)
	fmt.Println(strings.Repeat("|---", len(titles)) + "|")
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}

func describe(name string, in logs.Written) string {
	return fmt.Sprintf("%s: %s, %s, %s", name, humanize.Bytes(uint64(in.Bytes)), terminal.Counted(in.Files, "file"), terminal.Counted(in.Requests, "request"))
}

func ratio[T time.Duration | float64](a, b T) string {
	return fmt.Sprintf("%.1f×", float64(a)/float64(b))
}
