// Package parsertest runs parsers in tests, and checks what every parser must keep to.
package parsertest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Files is the text of some logs, by relative path.
type Files map[string]string

// Lines joins lines into a log.
func Lines(lines ...string) string { return strings.Join(lines, "\n") + "\n" }

// Load writes the files and reads them as every command does.
func Load(t testing.TB, agent *parsers.Agent, files Files) *pipeline.Logs {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	logs := pipeline.Load(t.Context(), []*parsers.Agent{agent}, source.Input{Paths: []string{dir}}, nil)
	must(t, logs.Err)
	return logs
}

// Rows gives the files' requests by end time. Numbers in a row are float64.
func Rows(t testing.TB, agent *parsers.Agent, files Files) []corpus.Row {
	t.Helper()
	var rows []corpus.Row
	for request := range Load(t, agent, files).Requests(pipeline.Filter{}) {
		rows = append(rows, corpus.RowOf(request))
	}
	return rows
}

// Result gives all that the files' sessions hold.
func Result(t testing.TB, agent *parsers.Agent, files Files) (all correlate.Result) {
	t.Helper()
	for r := range Load(t, agent, files).Sessions(pipeline.Filter{}) {
		all.Requests, all.Retries, all.Tools = append(all.Requests, r.Requests...), append(all.Retries, r.Retries...), append(all.Tools, r.Tools...)
		all.Subagents, all.Prompts = append(all.Subagents, r.Subagents...), append(all.Prompts, r.Prompts...)
	}
	return all
}

// Expect checks that there is one row for each want, with the fields that it lists. A nil value must be absent.
func Expect(t testing.TB, rows []corpus.Row, wants ...corpus.Row) {
	t.Helper()
	if len(rows) != len(wants) {
		t.Fatalf("got %d rows, want %d: %v", len(rows), len(wants), rows)
	}
	for i, want := range wants {
		for field, value := range want {
			if n, isInt := value.(int); isInt {
				value = float64(n)
			}
			if !reflect.DeepEqual(rows[i][field], value) {
				t.Errorf("row %d: %s is %v, want %v", i, field, rows[i][field], value)
			}
		}
	}
}

// Decoded is all that one log gave.
type Decoded struct {
	// Facts has every revision, and no presence.
	Facts   []fact.Fact
	Skipped []parsers.Reading
	Formats []parsers.Recognised
	// States is the saved state after each record, if the decoder was restarted there.
	States [][]byte
}

// Fact implements parsers.Sink.
func (d *Decoded) Fact(_ *parsers.Agent, f *fact.Fact) {
	if f.Kind != fact.Presence {
		d.Facts = append(d.Facts, *f)
	}
}

type sink struct{ *Decoded }

func (s sink) Skipped(reason parsers.Reading) { s.Decoded.Skipped = append(s.Decoded.Skipped, reason) }

// Decode reads one log. Each line is overwritten once it is read, so a parser that keeps a borrowed string shows.
func Decode(t testing.TB, agents []*parsers.Agent, path string, log []byte) *Decoded {
	t.Helper()
	return decode(t, agents, path, log, false)
}

func decode(t testing.TB, agents []*parsers.Agent, path string, log []byte, restarts bool) *Decoded {
	t.Helper()
	out := &Decoded{}
	decoder := parsers.NewDecoder(agents, path, sink{out})
	var framer framing.Framer
	for raw := range bytes.Lines(log) {
		line, result := framer.Add(bytes.TrimSuffix(raw, []byte("\n")), framing.Position{})
		if result != framing.Whole {
			continue
		}
		lent := []byte(line.Text)
		line.Text = parsers.Borrow(lent)
		decoder.Line(line)
		clear(lent)
		if restarts && !decoder.MidRecord() {
			decoder.Flush()
			state, err := decoder.State()
			must(t, err)
			out.States, decoder = append(out.States, state), parsers.NewDecoder(agents, path, sink{out})
			must(t, decoder.Restore(state))
		}
	}
	decoder.Finish()
	out.Formats = decoder.Formats()
	return out
}

// Check holds a log against what every parser must keep to: a restart after any record changes
// no fact, and none of the secrets reaches a fact or the saved state.
func Check(t testing.TB, agents []*parsers.Agent, path string, log []byte, secrets ...string) {
	t.Helper()
	straight, restarted := decode(t, agents, path, log, false), decode(t, agents, path, log, true)
	if !slices.Equal(straight.Facts, restarted.Facts) {
		i := 0
		for i < min(len(straight.Facts), len(restarted.Facts)) && straight.Facts[i] == restarted.Facts[i] {
			i++
		}
		t.Errorf("%s: restarts change fact %d:\n%+v\n%+v", path, i, straight.Facts[i:min(i+1, len(straight.Facts))], restarted.Facts[i:min(i+1, len(restarted.Facts))])
	}
	for _, secret := range secrets {
		if strings.Contains(fmt.Sprintf("%+v", straight.Facts), secret) {
			t.Errorf("%s: %q reached a fact", path, secret)
		}
		if bytes.Contains(bytes.Join(restarted.States, nil), []byte(secret)) {
			t.Errorf("%s: %q reached the saved state", path, secret)
		}
	}
}

// Survive requires that any bytes give facts that pack without loss, and rows whose numbers are not negative.
func Survive(t testing.TB, agent *parsers.Agent, path string, log []byte) {
	t.Helper()
	facts := Decode(t, []*parsers.Agent{agent}, path, log).Facts
	var packer fact.Packer
	var packed []byte
	for i := range facts {
		packed = packer.Append(packed, &facts[i])
	}
	if unpacked, err := fact.Unpack(nil, packed, nil); err != nil || !slices.Equal(unpacked, facts) {
		t.Fatalf("packing changed the facts: %v", err)
	}
	settled := correlate.Settle(&agent.Agent, correlate.Session{Facts: facts}, correlate.Watermark{Final: true}, emptyLedger{})
	for i := range settled.Requests {
		for field, value := range corpus.RowOf(&settled.Requests[i]) {
			if n, isNumber := value.(float64); isNumber && n < 0 {
				t.Errorf("%s is %v", field, n)
			}
		}
	}
}

type emptyLedger struct{}

func (emptyLedger) Receipts(_, _ fact.Time) []correlate.Receipt { return nil }
func (emptyLedger) Claimed(correlate.Claim) bool                { return false }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
