package yamlformat

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// value is one of a JSON value, a word from a line of text, and the result of an expression.
// It may borrow the line's memory. The zero value is absent.
type value struct {
	json  jsonview.Value
	word  string
	other any
}

func (v value) isAbsent() bool { return !v.json.Exists() && v.word == "" && v.other == nil }

// text spells a string, a number or a boolean.
func (v value) text() string {
	switch {
	case v.json.IsString():
		return v.json.Text()
	case v.json.IsObject() || v.json.IsArray():
		return ""
	case v.json.Exists():
		return v.json.Raw()
	}
	switch other := v.other.(type) {
	case string:
		return other
	case bool:
		return strconv.FormatBool(other)
	case int:
		return strconv.Itoa(other)
	case int64:
		return strconv.FormatInt(other, 10)
	case float64:
		return strconv.FormatFloat(other, 'f', -1, 64)
	}
	return v.word
}

// number also reads a number that the log writes as text. Text from an expression is none, as "1" + "2" is "12".
func (v value) number() (n float64, isNumber bool) {
	switch other := v.other.(type) {
	case nil:
		return parseNumber(strings.TrimSpace(v.text()))
	case int:
		return float64(other), true
	case int64:
		return float64(other), true
	case float64:
		return other, !math.IsNaN(other) && !math.IsInf(other, 0)
	}
	return 0, false
}

func parseNumber(text string) (n float64, isNumber bool) {
	// ParseFloat also takes words such as "inf", and allocates to refuse.
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && c != '.' && c != '+' && c|0x20 != 'e' && (c != '-' || i > 0 && text[i-1]|0x20 != 'e') {
			return 0, false
		}
	}
	if text == "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil
}

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 42

func (v value) count() fact.Number {
	if n, isNumber := v.number(); isNumber && n >= 0 && n < maxCount {
		return fact.Some(int64(math.Round(n)))
	}
	return fact.Number{}
}

// flag reads a yes or a no.
func (v value) flag() (isTrue, isKnown bool) {
	if isTrue, isKnown = v.other.(bool); isKnown || len(v.json.Raw()) > len(`" false "`) {
		return isTrue, isKnown
	}
	switch strings.ToLower(strings.TrimSpace(v.text())) {
	case "true", "yes", "1":
		return true, true
	case "false", "no", "0":
		return false, true
	}
	return false, false
}

// isFilled reports whether there is anything but false or an empty text, list or object. It decodes no content.
func (v value) isFilled() bool {
	switch {
	case v.json.IsString():
		return v.json.Peek() != ""
	case v.json.IsObject() || v.json.IsArray():
		return len(strings.TrimSpace(v.json.Raw()[1:])) > 1
	}
	switch other := v.other.(type) {
	case []any:
		return len(other) > 0
	case map[string]any:
		return len(other) > 0
	}
	return !v.isAbsent() && !v.json.IsFalse() && v.other != false && v.other != ""
}

// holds reads a condition: a yes or a no where the log writes one, and otherwise whether there is anything.
func (v value) holds() bool {
	if isTrue, isKnown := v.flag(); isKnown {
		return isTrue
	}
	return v.isFilled()
}

// native is the value as an expression sees it. A line of text has no types, so there a number's spelling is a number.
func (v value) native() any {
	switch {
	case v.json.IsString():
		return v.json.Text()
	case v.json.IsObject() || v.json.IsArray() || v.json.IsTrue() || v.json.IsFalse():
		return gjson.Parse(v.json.Raw()).Value()
	case v.other != nil || v.isAbsent():
		return v.other
	}
	text := v.text()
	if whole, err := strconv.Atoi(text); err == nil {
		return whole
	}
	if n, isNumber := parseNumber(text); isNumber {
		return n
	}
	return text
}

const maxLabelBytes, maxLabelWords = 128, 4

// label is the value as an id or a name. What reads like prose may be content, so a hash stands for it.
func (v value) label() string {
	text := strings.TrimSpace(v.text())
	isProse, words := len(text) > maxLabelBytes, 1
	for i := 0; i < len(text) && !isProse; i++ {
		if text[i] <= ' ' {
			words++
			isProse = text[i] != ' ' || words > maxLabelWords
		}
	}
	if isProse {
		return "#" + strconv.FormatUint(uint64(fact.KeyOf(text)), 16)
	}
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
