package qwen

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"llmtail/parsers/fact"
)

var (
	// httpRetry gives the attempt, the status, the word before the delay, the delay and its unit.
	httpRetry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\[Persistent\] )?Attempt (\d+)(?: failed(?: with (?:status )?(\w+)[\w ()-]*)?|: response rejected by content check)\. ` +
			`Retrying(?:[a-z ]* (in|of) ([\d.]+)(m?s))?`)
	})
	// streamRetry gives the attempt, the delay and its unit.
	streamRetry = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:Invalid stream \[\w*\]|Rate limit throttling detected) \(retry (\d+)/\d+\)\. Waiting ([\d.]+)(m?s)`)
	})
)

// readWarning understands the debug entries about model calls. MCP servers and chat channels retry under other tags.
func readWarning(e *entry) (f fact.Fact, ok bool) {
	f.Verdict = fact.Retried
	switch e.tag {
	case "RETRY":
		ok = readHTTPRetry(&f, e.text)
	case "QWEN_CODE_CHAT":
		ok = readStreamRetry(&f, e.text) || readDecision(&f, e.text)
	}
	return f, ok
}

func readHTTPRetry(f *fact.Fact, text string) bool {
	match := httpRetry().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	f.Number, f.Delay = number(match[1], 1), delay(match[4], match[5])
	if match[3] == "in" && match[5] == "s" {
		f.Flags = fact.RoundedDelay
	}
	if f.Error = describe(int(number(match[2], 1).Value), text); strings.Contains(match[0], "rejected") {
		f.Error = fact.Rejected
	}
	return true
}

func readStreamRetry(f *fact.Fact, text string) bool {
	match := streamRetry().FindStringSubmatch(text)
	if match == nil {
		return false
	}
	f.Number, f.Delay = number(match[1], 1), delay(match[2], match[3])
	if strings.HasPrefix(text, "Invalid") {
		f.Error = fact.Rejected
	}
	return true
}

// readDecision reads the entries that leave their numbers to an object after them.
func readDecision(f *fact.Fact, text string) bool {
	decision, fields, _ := strings.Cut(text, " {")
	// A short object is printed on the same line.
	for field := range strings.SplitSeq(strings.TrimSuffix(fields, " }"), ",") {
		readField(f, " "+field)
	}
	switch decision {
	case "Rate limit retry scheduled", "Transport stream retry scheduled", "Transport stream continuation scheduled", "Server stream retry scheduled":
		return true
	case "Rate limit retry exhausted", "Transport stream retry not taken", "Server stream retry not taken":
		f.Verdict = fact.Final
		return true
	}
	return strings.HasPrefix(text, `[FALLBACK] Model "`) && strings.Contains(text, " exhausted retries")
}

// readField takes in one line of the object that a warning prints, and reports whether it mattered.
func readField(f *fact.Fact, line string) bool {
	key, value, _ := strings.Cut(strings.TrimSuffix(line, ","), ": ")
	switch key {
	case "  retryDelayMs":
		f.Delay = number(value, 1)
	case "  attempt":
		f.Number = number(value, 1)
	case "  statusCode":
		f.Error = f.Error.Or(fact.NewError(int(number(value, 1).Value), "", ""))
	case "  transportCode":
		code := strings.Trim(value, "'")
		f.Error = f.Error.Or(fact.NewError(0, "", code))
	default:
		return false
	}
	return true
}

// describe reads the error that ends a line, such as "Error: 503 overloaded".
func describe(status int, line string) fact.Error {
	_, message, _ := strings.Cut(line, "Error: ")
	return fact.NewError(status, "", message)
}

func delay(value, unit string) fact.Number {
	if unit == "s" {
		return number(value, float64(fact.Second))
	}
	return number(value, 1)
}

func number(text string, scale float64) fact.Number {
	if value, err := strconv.ParseFloat(text, 64); err == nil && value >= 0 && value*scale <= math.MaxInt32 {
		return fact.Some(int64(math.Round(value * scale)))
	}
	return fact.Number{}
}
