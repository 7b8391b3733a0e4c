package terminal

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Unknown stands where the logs give no number.
const Unknown = "-"

// Duration spells milliseconds to about three digits, as in 840ms, 11.5s and 2m05s.
func Duration(ms int64) string {
	switch seconds := (ms + 500) / 1000; {
	case ms < 1000:
		return strconv.FormatInt(ms, 10) + "ms"
	case ms < 9995:
		return strconv.FormatFloat(float64(ms)/1000, 'f', 2, 64) + "s"
	case ms < 59950:
		return strconv.FormatFloat(float64(ms)/1000, 'f', 1, 64) + "s"
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		minutes := (seconds + 30) / 60
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	}
}

// Minute spells a time in the local zone.
func Minute(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Period spells two local times, and their day only once.
func Period(from, to time.Time) string {
	first, last := Minute(from), Minute(to)
	if first == last {
		return first
	}
	day, _, _ := strings.Cut(first, " ")
	return first + " to " + strings.TrimPrefix(last, day+" ")
}

// Count groups thousands.
func Count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Counted is a count with its noun, which takes an s in the plural.
func Counted[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case noun == "retry":
		noun = "retries"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent never rounds some to none, or most to all.
func Percent[N int | int64](part, whole N) string {
	percent := math.Round(100 * float64(part) / float64(whole))
	switch {
	case whole == 0:
		return Unknown
	case percent == 0 && part > 0:
		return "<1%"
	case percent == 100 && part < whole:
		return ">99%"
	default:
		return strconv.Itoa(int(percent)) + "%"
	}
}
