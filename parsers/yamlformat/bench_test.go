package yamlformat_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
	"llmtail/parsers/yamlformat"
)

// BenchmarkStart is what the embedded formats add to every command.
func BenchmarkStart(b *testing.B) {
	texts := []string{shippedText(b, "pi"), shippedText(b, "request-log")}
	for b.Loop() {
		for _, text := range texts {
			if _, err := yamlformat.LoadTrusted("f", []byte(text)); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// BenchmarkDecode sets the YAML formats beside parsers written in Go, on logs of the same kind.
func BenchmarkDecode(b *testing.B) {
	agents, err := builtin.Agents()
	if err != nil {
		b.Fatal(err)
	}
	run := func(name string, agents []*parsers.Agent, log []byte) {
		var lines []parsers.Line
		var framer framing.Framer
		for raw := range bytes.Lines(log) {
			if line, result := framer.Add(bytes.TrimSuffix(raw, []byte("\n")), framing.Position{}); result == framing.Whole {
				line.Text = strings.Clone(line.Text)
				lines = append(lines, line)
			}
		}
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			decoder := parsers.NewDecoder(agents, "log", &debugger{})
			for b.Loop() {
				for _, line := range lines {
					decoder.Line(line)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(lines)), "ns/line")
		})
	}
	for _, name := range []string{"pi-0.73.1/tool-loop", "claude-code-2.1.358/tool-loop", "qwen-code-0.24.4/tool-loop"} {
		for path, log := range corpus.Cases(b, name)[0].Logs(b) {
			if path == "container.log" {
				run(name+"/stdout", agents, log)
			} else if bytes.Contains(log, []byte(`"assistant"`)) && bytes.HasPrefix(log, []byte(`{"`)) {
				run(name+"/session", agents, log)
			}
		}
	}
	var plain []byte
	for i := range 1000 {
		id := fmt.Sprintf(`"request_id":"r%d"`, i)
		plain = fmt.Appendln(plain, at(i*100, "request", id, `"model":"m"`))
		for j := range 10 {
			plain = fmt.Appendln(plain, at(i*100+j, "chunk", id, word))
		}
		plain = fmt.Appendln(plain, at(i*100+50, "end", id, sixty))
	}
	run("request-log", agents, plain)
	unknown := bytes.Repeat([]byte(`{"level":"info","ts":"2027-01-02T18:00:00Z","msg":"served","type":"http","status":200}`+"\n"), 100)
	run("unknown/all", agents, unknown)
	run("unknown/without-yaml", agents[:len(agents)-2], unknown)
}
