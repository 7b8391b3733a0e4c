package builtin_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
)

var update = flag.Bool("update", false, "rewrite the table of docs/agents.md")

// columns are the fields that set one log apart from another.
var columns = []struct{ title, field string }{
	{"Duration", "duration_ms"}, {"TTFT", "ttft_ms"}, {"First output", "first_output_ms"}, {"Sampling", "sampling_ms"},
	{"First byte", "first_byte_ms"}, {"Stall", "max_chunk_gap_ms"}, {"Attempt", "attempt"}, {"Setup", "request_setup_ms"},
	{"Retries", "retries"}, {"Tokens", "output_tokens"},
}

func agents(t *testing.T) []*parsers.Agent {
	t.Helper()
	all, err := builtin.Agents()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func table(all []*parsers.Agent) string {
	prose := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "~", `\~`)
	header := []string{"Agent", "Source", "Switch"}
	for _, column := range columns {
		header = append(header, column.title)
	}
	rows := [][]string{append(header, "Blind spots"), slices.Repeat([]string{"---"}, len(header)+1)}
	for _, agent := range all {
		for _, format := range agent.Formats {
			if format.New == nil {
				continue
			}
			guide := format.Guide
			row := []string{"`" + agent.Name + "`", "**" + format.Name + "**: " + prose.Replace(guide.Where), "None"}
			if guide.Switch != "" {
				row[2] = "`" + guide.Switch + "`"
			}
			for _, column := range columns {
				row = append(row, map[bool]string{true: "✓"}[slices.Contains(guide.Gives, column.field)])
			}
			rows = append(rows, append(row, prose.Replace(guide.BlindSpots)))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	return text.String()
}

func TestTheTableOfAgentsIsCurrent(t *testing.T) {
	const page, begin, end = "../../docs/agents.md", "<!-- begin table -->\n", "<!-- end table -->"
	text := string(corpus.Read(t, page))
	before, rest, _ := strings.Cut(text, begin)
	_, after, _ := strings.Cut(rest, end)
	want := before + begin + table(agents(t)) + end + after
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if text != want {
		t.Error("docs/agents.md is out of date; run: go test ./parsers/builtin -update")
	}
}

// noteFields adds the fields that some request of the files has.
func noteFields(t *testing.T, all []*parsers.Agent, paths []string, fields map[string]bool) {
	t.Helper()
	for request := range pipeline.Load(t.Context(), all, source.Input{Paths: paths}, nil).Requests(pipeline.Filter{}) {
		for field, value := range corpus.RowOf(request) {
			list, isList := value.([]any)
			fields[field] = fields[field] || value != nil && (!isList || len(list) > 0)
		}
	}
}

// filesByFormat sorts the logs of a folder.
func filesByFormat(t *testing.T, all []*parsers.Agent, dir string) map[*parsers.Format][]string {
	t.Helper()
	files := map[*parsers.Format][]string{}
	pipeline.Load(t.Context(), all, source.Input{Paths: []string{dir}}, func(file *pipeline.File) {
		for _, found := range file.Formats {
			path := filepath.FromSlash(file.Origin.Path)
			if _, err := os.Stat(path); err != nil {
				path += ".gz"
			}
			files[found.Format] = append(files[found.Format], path)
		}
	})
	return files
}

// onlyFormat leaves out the other formats that a container's log may hold.
func onlyFormat(all []*parsers.Agent, format *parsers.Format) []*parsers.Agent {
	only := *all[slices.IndexFunc(all, func(agent *parsers.Agent) bool { return slices.Contains(agent.Formats, format) })]
	only.Formats = []*parsers.Format{format}
	return []*parsers.Agent{&only}
}

func TestGuidesAgreeWithTheRecordings(t *testing.T) {
	all := agents(t)
	dirs := []string{"../../docs/examples"}
	for _, c := range corpus.Cases(t, "") {
		dirs = append(dirs, c.Dir)
	}
	type evidence struct{ alone, besideDefault map[string]bool }
	seen := map[*parsers.Format]*evidence{}
	for _, dir := range dirs {
		files := filesByFormat(t, all, dir)
		var defaults []string
		for format, paths := range files {
			if format.Guide.Switch == "" {
				defaults = append(defaults, paths...)
			}
		}
		for format, paths := range files {
			seen[format] = cmp.Or(seen[format], &evidence{map[string]bool{}, map[string]bool{}})
			if format.New != nil {
				noteFields(t, onlyFormat(all, format), paths, seen[format].alone)
			}
			if format.Guide.Switch != "" {
				noteFields(t, all, slices.Concat(paths, defaults), seen[format].besideDefault)
			}
		}
	}
	for _, agent := range all {
		for _, format := range agent.Formats {
			name, guide, shown := agent.Name+" "+format.Name, format.Guide, seen[format]
			if format.New == nil {
				continue
			}
			if shown == nil || guide.Where == "" || guide.BlindSpots == "" {
				t.Errorf("%s needs a recording, and a guide with Where and BlindSpots", name)
				continue
			}
			for _, field := range guide.Gives {
				if !shown.alone[field] && !shown.besideDefault[field] {
					t.Errorf("%s claims %s, which no recording of it gives", name, field)
				}
			}
			for _, column := range columns {
				if shown.alone[column.field] && !slices.Contains(guide.Gives, column.field) {
					t.Errorf("%s gives %s, which its guide leaves out", name, column.field)
				}
			}
		}
	}
}
