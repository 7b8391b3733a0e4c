package builtin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"llmtail/parsers/builtin"
)

func writeFormat(t *testing.T, dir, name, agent string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte("agent: "+agent+"\nrecognise: {a: b}\nrules: [{event: end}]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOwnFormatsComeFirstAndReplaceEmbeddedOnes(t *testing.T) {
	dir := t.TempDir()
	twice := writeFormat(t, dir, "a.yaml", "gateway")
	writeFormat(t, dir, "b.YML", "pi")
	writeFormat(t, dir, ".a.yaml", "hidden")
	writeFormat(t, dir, "a.yaml.bak", "backup")
	agents, err := builtin.Agents(dir, twice)
	var names []string
	for _, agent := range agents {
		names = append(names, agent.Name)
	}
	if got := strings.Join(names, " "); err != nil || got != "gateway pi qwen-code claude-code gemini-cli codex request-log" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFormatsThatCannotBeUsed(t *testing.T) {
	dir := t.TempDir()
	for want, paths := range map[string][]string{
		"taken by a built-in parser": {writeFormat(t, dir, "a.yaml", "codex")},
		"b.yaml; choose another":     {writeFormat(t, dir, "b.yaml", "same"), writeFormat(t, dir, "c.yaml", "same")},
		"d.yaml:1: a name":           {writeFormat(t, dir, "d.yaml", "two words")},
		"cannot read the formats":    {filepath.Join(dir, "gone.yaml")},
	} {
		if _, err := builtin.Agents(paths...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
