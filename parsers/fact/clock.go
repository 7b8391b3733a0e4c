package fact

import (
	"math"
	"time"
)

const (
	minuteEnd = len("2006-01-02T15:04")
	secondEnd = len("2006-01-02T15:04:05")
	zoneBytes = len("+07:00")
)

// Clock reads the RFC 3339 times of one log. Neighbouring lines mostly share their minute, so it keeps the last one.
type Clock struct {
	minute [minuteEnd]byte
	zone   [zoneBytes]byte
	start  Time
}

// Parse is ParseTime.
func (c *Clock) Parse(text string) Time {
	if at, _, rest := CutTime(c, text); at != 0 && rest == "" {
		return at
	}
	return ParseTime(text)
}

// CutTime reads the time that opens text, and counts the digits of its fraction. The time is 0 if there is none.
func CutTime[T string | []byte](c *Clock, text T) (at Time, fractionDigits int, rest T) {
	if !HasTimeShape(text) || text[minuteEnd+1]-'0' > 5 || text[minuteEnd+2]-'0' > 9 {
		return 0, 0, rest
	}
	millis := Millis(text[minuteEnd+1]-'0')*10*Second + Millis(text[minuteEnd+2]-'0')*Second
	i := secondEnd
	if text[i] == '.' {
		for i++; i < len(text) && text[i]-'0' <= 9; i++ {
			if fractionDigits++; fractionDigits <= 3 {
				millis += Millis(text[i]-'0') * fractionPlaces[fractionDigits-1]
			}
		}
	}
	zone := [zoneBytes]byte{'+', '0', '0', ':', '0', '0'}
	if i < len(text) && text[i] == 'Z' {
		i++
	} else if i += zoneBytes; i <= len(text) {
		copy(zone[:], text[i-zoneBytes:i])
	} else {
		return 0, 0, rest
	}
	if string(text[:minuteEnd]) != string(c.minute[:]) || zone != c.zone {
		copy(c.minute[:], text)
		c.zone, c.start = zone, ParseTime(string(c.minute[:])+":00"+string(zone[:]))
	}
	return c.start.Add(millis), fractionDigits, text[i:]
}

var fractionPlaces = [...]Millis{100, 10, 1}

// HasTimeShape is a cheap test of whether text opens with a time.
func HasTimeShape[T string | []byte](text T) bool {
	return len(text) > secondEnd && text[4] == '-' && text[10] == 'T' && text[minuteEnd] == ':'
}

var timeLayouts = [...]string{
	time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
}

// ParseTime reads an RFC 3339 time, also as other tools respell it. Anything else is unknown,
// as is a time without a zone, or a year that OTLP cannot carry.
func ParseTime(text string) Time {
	if len(text) < len("2006-01-02T15:04:05Z") || text[4] != '-' {
		return 0
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return TimeInRange(t)
		}
	}
	return 0
}

// MaxTime is the first moment that OTLP cannot carry.
const MaxTime = math.MaxInt64 / 1_000_000

// TimeInRange converts a time from a log. One that OTLP cannot carry is unknown.
func TimeInRange(t time.Time) Time {
	if ms := t.UnixMilli(); ms > 0 && ms < MaxTime {
		return Time(ms)
	}
	return 0
}
