package framing

import (
	"time"

	"llmtail/parsers/fact"
)

const (
	minuteEnd = len("2006-01-02T15:04")
	secondEnd = len("2006-01-02T15:04:05")
	zoneBytes = len("+07:00")
)

// clock reads RFC 3339 times. Neighbouring lines mostly share their minute, so it keeps the last one.
type clock struct {
	minute [minuteEnd]byte
	zone   [zoneBytes]byte
	start  fact.Time
}

// cut reads the time that opens text, and counts the digits of its fraction. The time is 0 if there is none.
func (c *clock) cut(text []byte) (stamp fact.Time, fractionDigits int, rest []byte) {
	if !hasTimeShape(text) {
		return 0, 0, nil
	}
	tens, ones := text[minuteEnd+1]-'0', text[minuteEnd+2]-'0'
	if tens > 5 || ones > 9 {
		return 0, 0, nil
	}
	millis := fact.Millis(tens*10+ones) * fact.Second
	if rest = text[secondEnd:]; rest[0] == '.' {
		rest = rest[1:]
		for fractionDigits < len(rest) && rest[fractionDigits]-'0' <= 9 {
			fractionDigits++
		}
		fraction := [3]byte{'0', '0', '0'}
		copy(fraction[:], rest[:fractionDigits])
		millis += fact.Millis(fraction[0]-'0')*100 + fact.Millis(fraction[1]-'0')*10 + fact.Millis(fraction[2]-'0')
		rest = rest[fractionDigits:]
	}
	var zone [zoneBytes]byte
	switch {
	case len(rest) > 0 && rest[0] == 'Z':
		zone, rest = [zoneBytes]byte{'+', '0', '0', ':', '0', '0'}, rest[1:]
	case len(rest) >= zoneBytes:
		zone, rest = [zoneBytes]byte(rest), rest[zoneBytes:]
	default:
		return 0, 0, nil
	}
	if minute := [minuteEnd]byte(text); minute != c.minute || zone != c.zone {
		c.set(minute, zone)
	}
	return c.start.Add(millis), fractionDigits, rest
}

func (c *clock) set(minute [minuteEnd]byte, zone [zoneBytes]byte) {
	*c = clock{minute: minute, zone: zone}
	if start, err := time.Parse(time.RFC3339, string(minute[:])+":00"+string(zone[:])); err == nil {
		c.start = fact.TimeOf(start)
	}
}

func hasTimeShape(text []byte) bool {
	return len(text) > secondEnd && text[4] == '-' && text[10] == 'T' && text[minuteEnd] == ':'
}
