package config_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"llmtail/internal/config"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheSampleFileListsEverySetting(t *testing.T) {
	sample := read(t, "../../configs/llmtail.yaml")
	if c := mustLoad(t, sample, nil, nil); c.Endpoint+c.Output+c.Listen != "" {
		t.Errorf("as shipped, it sets a destination: %+v", c)
	}
	// A setting has no space after its #, and a remark has one.
	var keys []string
	for _, line := range regexp.MustCompile(`(?m)^#((\w+): (.*))$`).FindAllStringSubmatch(sample, -1) {
		keys = append(keys, line[2])
		mustLoad(t, line[1], nil, nil)
		for _, s := range config.Settings {
			if value := strings.ReplaceAll(strings.Trim(line[3], "[]"), " ", ""); s.Key() == line[2] && s.Default != "" && value != s.Default {
				t.Errorf("%s should show its default, %s", line[0], s.Default)
			}
		}
	}
	if want := config.Keys(); !slices.Equal(slices.Sorted(slices.Values(keys)), slices.Sorted(slices.Values(want))) {
		t.Errorf("configs/llmtail.yaml lists\n%v, want\n%v", keys, want)
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual := read(t, "../../docs/commands.md")
	for _, s := range config.Settings {
		name, fallback := "`--"+s.Name+"`", ""
		if s.Name == config.PathsSetting {
			name = "`paths`"
		} else if s.PerCall {
			name += " †"
		}
		if s.Default != "" {
			fallback = "`" + s.Default + "` "
		}
		commands := strings.NewReplacer(
			"run, backfill, requests, report, explain, doctor, tap", "all", "run, backfill, requests, report, explain, doctor", "all but tap",
		).Replace(strings.Join(s.Commands, ", "))
		if row := "\n| " + name + " | " + commands + " | " + fallback + "|"; !strings.Contains(manual, row) {
			t.Errorf("docs/commands.md has no row that begins%s", row)
		}
	}
	if rows := len(regexp.MustCompile("(?m)^\\| `(--|paths)").FindAllString(manual, -1)); rows != len(config.Settings) {
		t.Errorf("docs/commands.md has %d rows for %d settings", rows, len(config.Settings))
	}
}
