package logs

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// turn is one playing of a recording.
type turn struct {
	random *rand.Rand
	// session and number, which counts from 0 within the session, make its ids fresh.
	session, number uint64
	shift           time.Duration
	// results are the tool results, by the text that each replaces.
	results map[string]string
	content content
}

// A template is a recording's text with its ids, times, counters and tool results left open.
type template []func(text []byte, t *turn) []byte

// The recordings were all made within weeks of Unix time 1,799,000,000.
var slots = regexp.MustCompile(`(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)` +
	`|(?P<unix>\b179\d{7}(?:\d{3})?\b)` +
	`|(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,})` +
	`|(?P<counter>########\d+|"ordinal":\d+)` +
	`|(?P<totals>"(?:total|thread)_token_usage":\{[^}]*\})` +
	`|(?P<result>(?:hello|buy milk|step one|nothing|notes\.txt|/home/dev/project|late)\\n)`)

var number = regexp.MustCompile(`\d+`)

// compile keeps the ids in lasting for a whole session.
func compile(text, lasting string) (t template) {
	literal := func(part string) {
		t = append(t, func(text []byte, _ *turn) []byte { return append(text, part...) })
	}
	done := 0
	for _, match := range slots.FindAllStringSubmatchIndex(text, -1) {
		literal(text[done:match[0]])
		done = match[1]
		for group, kind := range slots.SubexpNames() {
			if group > 0 && match[2*group] >= 0 {
				t = append(t, slot(kind, text[match[0]:done], lasting))
			}
		}
	}
	literal(text[done:])
	return t
}

func slot(kind, original, lasting string) func([]byte, *turn) []byte {
	switch kind {
	case "time":
		const layout = "2006-01-02T15:04:05"
		at, _ := time.Parse(layout, original)
		return func(text []byte, t *turn) []byte { return at.Add(t.shift).AppendFormat(text, layout) }
	case "unix":
		seconds, _ := strconv.ParseInt(original[:10], 10, 64)
		return func(text []byte, t *turn) []byte {
			return append(strconv.AppendInt(text, seconds+int64(t.shift.Seconds()), 10), original[10:]...)
		}
	case "id":
		return freshID(original, strings.Contains(lasting, original))
	case "result":
		return func(text []byte, t *turn) []byte {
			if t.results[original] == "" {
				t.results[original] = t.content.result(t.random)
			}
			return append(text, t.results[original]...)
		}
	default:
		// Counters and running totals must grow from turn to turn.
		return func(text []byte, t *turn) []byte {
			return append(text, number.ReplaceAllStringFunc(original, func(digits string) string {
				n, _ := strconv.ParseUint(digits, 10, 64)
				return strconv.FormatUint(n+t.number*100_000, 10)
			})...)
		}
	}
}

func freshID(original string, lasts bool) func([]byte, *turn) []byte {
	hash := xxhash.Sum64String(original)
	return func(text []byte, t *turn) []byte {
		seed := hash
		if !lasts {
			seed += t.number + 1
		}
		random, begin := rand.NewPCG(seed, t.session), len(text)
		for len(text) < begin+len(original) {
			text = hex.AppendEncode(text, binary.BigEndian.AppendUint64(make([]byte, 0, 8), random.Uint64()))
		}
		for i := range len(original) {
			if original[i] == '-' {
				text[begin+i] = '-'
			}
		}
		return text[:begin+len(original)]
	}
}

func (t template) play(text []byte, turn *turn) []byte {
	for _, part := range t {
		text = part(text, turn)
	}
	return text
}
