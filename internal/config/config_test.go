package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"llmtail/internal/config"
)

type (
	flags     = map[string][]string
	variables = map[string]string
)

// load gives the settings of run. The file is llmtail.yaml in a folder of its own.
func load(t testing.TB, yaml string, env variables, given flags) (*config.Config, error) {
	file := filepath.Join(t.TempDir(), "llmtail.yaml")
	if err := os.WriteFile(file, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Sources{Command: "run", File: file, Flags: given, Home: "/home/dev", Getenv: func(name string) string { return env[name] }}.Load(now(t))
}

// mustLoad leaves out where the values came from, so that results can be compared.
func mustLoad(t testing.TB, yaml string, env variables, given flags) *config.Config {
	t.Helper()
	c, err := load(t, yaml, env, given)
	if err != nil {
		t.Fatalf("%q: %v", yaml, err)
	}
	c.File, c.Places = "", nil
	return c
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	c := mustLoad(t, "listen: 1\nstate_dir: /file\nmodel: [a, b]\nno_watch: true\nendpoint: http://localhost:4317",
		variables{"LLMTAIL_STATE_DIR": "/variable", "LLMTAIL_MODEL": "c", "LLMTAIL_NO_WATCH": "off", "LLMTAIL_PATHS": "/a,b" + string(os.PathListSeparator) + "~/c"},
		flags{"model": {"d, e", "f"}, "output": {"out.jsonl"}})
	got := []any{c.Listen, c.StateDir, c.Models, c.NoWatch, c.Paths, c.Endpoint, c.Output, c.DrainTimeout}
	want := []any{"1", "/variable", []string{"d", "e", "f"}, false, []string{"/a,b", filepath.Join("/home/dev", "c")}, "", "out.jsonl", 10 * time.Second}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFileAsPeopleWriteIt(t *testing.T) {
	const clean = "protocol: grpc\nsignals: [traces, logs]\nno_watch: true\nqueue_size: 1500MB\nmax_series: 20000\ndrain_timeout: 90s\n" +
		"header: ['A=1, 2', B=x]\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	want := mustLoad(t, clean, nil, nil)
	if !reflect.DeepEqual(want.Headers, []string{"A=1, 2", "B=x"}) || want.QueueSize != 1_500_000_000 || want.DrainTimeout != 90*time.Second {
		t.Fatalf("the clean file gives %+v", want)
	}
	for name, yaml := range map[string]string{
		"BOM and CRLF":        "\ufeff" + swap("\n", "\r\n"),
		"UTF-16":              string(wide),
		"documents and gaps":  "---\n# a comment\n" + swap("\n", " \n\n") + "listen:\n---\n",
		"letter case":         swap("protocol: grpc", "Protocol: gRPC", "no_watch: true", "no-watch: Yes", "traces", "Traces"),
		"a list as text":      swap("[traces, logs]", "traces, logs,"),
		"a list in lines":     swap("[traces, logs]", "\n  - traces\n  - logs\n  -"),
		"other units":         swap("1500MB", "1.5 gb", "20000", "20_000", "90s", "1 min 30 sec"),
		"grouped digits":      swap("1500MB", "1,500 MB"),
		"headers as a map":    swap("['A=1, 2', B=x]", "\n  A: 1, 2\n  B: x"),
		"headers as items":    swap("['A=1, 2', B=x]", "\n  - A: 1, 2\n  - B: x"),
		"headers in one line": swap("['A=1, 2', B=x]", "A=1, 2,B=x"),
	} {
		if got := mustLoad(t, yaml, nil, nil); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	for yaml, want := range map[string]string{
		"state_dri: /x":                 ":2: state_dri: unknown key; did you mean state_dir?",
		"format: json":                  ":2: format: this is for one call only: use --format",
		"by: day\nby: day":              ":3: by: already set on line 2",
		"by: [day, model]":              ":2: by: it takes one value",
		"by: {a: b}":                    ":2: by: expected a value",
		"no_watch: maybe":               `:2: no_watch: "maybe" is neither true nor false`,
		"max_series: 1.000":             `:2: max_series: "1.000" is not a whole number`,
		"queue_size: 1,5GB":             `:2: queue_size: "1,5GB" is ambiguous`,
		"timeout: 10":                   `:2: timeout: "10" is not a length of time`,
		"endpoint: ftp://localhost":     ":2: endpoint: the endpoint ftp://localhost needs http://",
		"header: s3cret":                ":2: header: write each as NAME=VALUE",
		"output: x\nendpoint: http://h": ":3: endpoint cannot be used with",
		"since: 1h\nuntil: 2h":          ":2: since (2027-03-31T11:00:00+02:00) is not before",
		"model:\n\t- a":                 ":3: found character that cannot start any token; write `key: value` with plain spaces",
		"- a":                           ":2: expected lines of the form `key: value`",
	} {
		_, err := load(t, "# first line\n"+yaml, nil, nil)
		if err == nil || !strings.Contains(err.Error(), "llmtail.yaml"+want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gives %v, want %s", yaml, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("header: &h {a: b}\nmodel: [*h]\n---\nsince: 2h\n")
	f.Add("endpoint: []\noutput: ''\npaths: [a, ~]\n")
	f.Fuzz(func(t *testing.T, yaml string) {
		if _, err := load(t, yaml, nil, nil); err != nil && !strings.Contains(err.Error(), "llmtail.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestEveryFormOfEndpointIsTaken(t *testing.T) {
	for _, address := range []string{"http://localhost:4318", "localhost:4317", "dns:///localhost:4317", "unix://" + filepath.ToSlash(t.TempDir()) + "/otlp.sock"} {
		if c := mustLoad(t, "endpoint: "+address, nil, nil); c.Endpoint != address {
			t.Errorf("got the endpoint %q, want %q", c.Endpoint, address)
		}
	}
}
