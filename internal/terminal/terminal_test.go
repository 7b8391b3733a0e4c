package terminal_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"llmtail/internal/terminal"
)

func TestNumbers(t *testing.T) {
	for ms, want := range map[int64]string{
		0: "0ms", 999: "999ms", 1000: "1.00s", 9994: "9.99s", 9995: "10.0s", 59_949: "59.9s", 59_950: "1m00s", 3_599_499: "59m59s", 3_599_500: "1h00m", 360_000_000: "100h00m",
	} {
		if got := terminal.Duration(ms); got != want {
			t.Errorf("%d ms is %s, want %s", ms, got, want)
		}
	}
	for share, want := range map[[2]int]string{{0, 0}: "-", {0, 9}: "0%", {1, 999}: "<1%", {1, 3}: "33%", {998, 999}: ">99%", {9, 9}: "100%"} {
		if got := terminal.Percent(share[0], share[1]); got != want {
			t.Errorf("%v is %s, want %s", share, got, want)
		}
	}
}

func TestCutKeepsWholeCharactersAndExtras(t *testing.T) {
	extras := terminal.Text{{Text: "ttft 1s"}, {Text: ", 100 tok", IsExtra: true}}
	for want, cut := range map[string]terminal.Text{
		"abcde":   terminal.Plain.Of("abcde").Cut(5),
		"abcd…":   terminal.Plain.Of("abcdef").Cut(5),
		"通义…":     terminal.Plain.Of("通义千问").Cut(6),
		"a👩‍🔬…":   terminal.Plain.Of("a👩‍🔬bcd").Cut(4),
		`\x1b…`:   terminal.Plain.Of("\x1b[2J").Cut(5),
		"ttft 1s": extras.Cut(12),
	} {
		var out strings.Builder
		if terminal.New(&out, func(string) string { return "" }).Line(cut); out.String() != want+"\n" {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}

func TestATableDropsAndThenShrinks(t *testing.T) {
	for columns, want := range map[string]string{
		"":   "NAME          AGENT   N\n通义-a-model  qwen   12\n",
		"20": "NAME       AGENT   N\n通义-a-m…  qwen   12\n",
		"14": "NAME         N\n通义-a-mo…  12\n",
	} {
		var out strings.Builder
		screen := terminal.New(&out, func(name string) string { return map[string]string{"COLUMNS": columns}[name] })
		table := screen.Table(terminal.Column{Title: "NAME", Shrink: 6}, terminal.Column{Title: "EMPTY", Optional: true},
			terminal.Column{Title: "AGENT", Drop: 1}, terminal.Column{Title: "N", Right: true})
		table.Row(terminal.Plain.Of("通义-a-model"), nil, terminal.Plain.Of("qwen"), terminal.Red.Of("12"))
		if table.Flush(); out.String() != want {
			t.Errorf("at %q columns:\n%swant\n%s", columns, &out, want)
		}
	}
}

func FuzzAnyTextStaysText(f *testing.F) {
	f.Add("\x1b]0;x\a\u009b\u202e\xff通义\r\n", uint8(9))
	f.Add("e\u0301👩‍🔬 plain", uint8(3))
	f.Fuzz(func(t *testing.T, text string, width uint8) {
		var out strings.Builder
		screen := terminal.New(&out, func(string) string { return "" })
		screen.Width = int(width) + 1
		screen.Line(terminal.Plain.Of(text))
		line := strings.TrimSuffix(out.String(), "\n")
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.ContainsRune(line, '\u202e') {
			t.Errorf("%q is printed as %q", text, line)
		}
		var encoded strings.Builder
		var decoded string
		if err := terminal.WriteJSON(&encoded, text); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(encoded.String()), &decoded); err != nil || utf8.ValidString(text) && decoded != text {
			t.Errorf("%q comes back from JSON as %q, %v", text, decoded, err)
		}
	})
}
