package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Period runs from From up to, but not including, To. A moment has both the same.
type Period struct{ From, To time.Time }

// ParseTime reads a moment, such as 2h or an RFC 3339 time, or a whole day or month in now's zone.
func ParseTime(text string, now time.Time) (Period, error) {
	period, err := parseTime(normalise(text), now)
	if err == nil && period.From.Unix() <= 0 {
		// No log is older, and the stages after this one take the zero time as unknown.
		period.From = time.Unix(1, 0)
		period.To = slices.MaxFunc([]time.Time{period.From, period.To}, time.Time.Compare)
	}
	if err != nil {
		return Period{}, fmt.Errorf("%q %w", text, err)
	}
	return period, nil
}

// normalise leaves capitals and single spaces, which is what the layouts expect.
func normalise(text string) string {
	return strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ", ", " "))), " ")
}

var errNotATime = errors.New("is not a time: write 2h, 7d, yesterday, 2026-12-31, \"2026-12-31 14:00\" or RFC 3339")

func parseTime(text string, now time.Time) (Period, error) {
	switch text {
	case "":
		return Period{}, errNotATime
	case "NOW":
		return Period{now, now}, nil
	}
	if length, ok := parseLength(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " AGO")); ok {
		return Period{now.Add(-length), now.Add(-length)}, nil
	}
	if at, ok := parseEpoch(text); ok {
		return Period{at, at}, nil
	}
	if month, ok := parseAny(text, now.Location(), "2006-01", "Jan 2006", "January 2006"); ok {
		return Period{month, month.AddDate(0, 1, 0)}, nil
	}
	date, clock := cutClock(text)
	day, err := parseDay(date, now)
	if err != nil {
		return Period{}, err
	}
	if clock == "" {
		return Period{startOf(day, now.Location()), startOf(day.AddDate(0, 0, 1), now.Location())}, nil
	}
	at, err := parseClock(day, clock, now.Location())
	return Period{at, at}, err
}

// startOf is a day's first moment, which is 01:00 where summer time skips midnight.
func startOf(day time.Time, zone *time.Location) time.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() {
		_, start = start.ZoneBounds()
	}
	return start
}

// cutClock splits before the hour, which is the number in front of the first colon.
func cutClock(text string) (date, clock string) {
	before, _, found := strings.Cut(text, ":")
	if !found {
		return text, ""
	}
	date = strings.TrimRightFunc(before, unicode.IsDigit)
	return strings.TrimSpace(strings.TrimSuffix(date, "T")), text[len(date):]
}

// parseDay gives a date as its midnight in UTC. No text at all is today.
func parseDay(text string, now time.Time) (time.Time, error) {
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
	switch text {
	case "", "TODAY":
		return today, nil
	case "YESTERDAY":
		return today.AddDate(0, 0, -1), nil
	}
	for back := range 7 {
		day := today.AddDate(0, 0, -back)
		if name := strings.ToUpper(day.Weekday().String()); text == name || text == name[:3] {
			return day, nil
		}
	}
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" -/.", r) }), " ")
	if day, ok := parseAny(text, time.UTC, "2006 1 2", "20060102", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "Mon 2 Jan 2006"); ok {
		return day, nil
	}
	dayFirst, isDayFirst := parseAny(text, time.UTC, "2 1 2006")
	monthFirst, isMonthFirst := parseAny(text, time.UTC, "1 2 2006")
	switch {
	case isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst):
		return time.Time{}, fmt.Errorf("is ambiguous: write %s for %s or %s for %s", dayFirst.Format(time.DateOnly),
			dayFirst.Format("2 January"), monthFirst.Format(time.DateOnly), monthFirst.Format("2 January"))
	case isDayFirst:
		return dayFirst, nil
	case isMonthFirst:
		return monthFirst, nil
	}
	if _, ok := parseAny(text, time.UTC, "2 1 06", "1 2 06", "06 1 2", "2 1", "1 2", "Jan 2", "January 2", "2 Jan", "2 January"); ok {
		return time.Time{}, errors.New("is ambiguous without a four-digit year: write it as YYYY-MM-DD")
	}
	return time.Time{}, errNotATime
}

func parseClock(day time.Time, clock string, zone *time.Location) (time.Time, error) {
	clock = strings.NewReplacer(" ", "", "UTC", "Z", "GMT", "Z").Replace(clock)
	for _, layout := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
		layout = time.DateOnly + " " + layout
		if at, ok := parseAny(day.Format(time.DateOnly)+" "+clock, zone, layout, layout+"Z07:00", layout+"Z0700", layout+"Z07"); ok {
			return at, nil
		}
	}
	return time.Time{}, errNotATime
}

func parseAny(text string, zone *time.Location, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// parseEpoch reads Unix seconds or milliseconds.
func parseEpoch(text string) (time.Time, bool) {
	digits := strings.TrimPrefix(text, "@")
	n, err := strconv.ParseInt(digits, 10, 64)
	if len(digits) == 13 {
		return time.UnixMilli(n), err == nil
	}
	return time.Unix(n, 0), err == nil && len(digits) == 10
}

// parseLength reads normalised lengths such as 90S, 1H30M and 2 WEEKS.
func parseLength(text string) (time.Duration, bool) {
	var total float64
	for rest := strings.ReplaceAll(text, " ", ""); rest != ""; {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		afterUnit := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		n, err := strconv.ParseFloat(strings.TrimSuffix(rest, afterNumber), 64)
		unit := lengthUnit(strings.TrimSuffix(afterNumber, afterUnit))
		if err != nil || unit == 0 {
			return 0, false
		}
		total, rest = total+n*float64(unit), afterUnit
	}
	return time.Duration(min(total, math.MaxInt64/2)), text != ""
}

func lengthUnit(name string) time.Duration {
	const day = 24 * time.Hour
	switch name {
	case "MS":
		return time.Millisecond
	case "S", "SEC", "SECS", "SECOND", "SECONDS":
		return time.Second
	case "M", "MIN", "MINS", "MINUTE", "MINUTES":
		return time.Minute
	case "H", "HR", "HRS", "HOUR", "HOURS":
		return time.Hour
	case "D", "DAY", "DAYS":
		return day
	case "W", "WEEK", "WEEKS":
		return 7 * day
	case "MO", "MONTH", "MONTHS":
		return 30 * day
	case "Y", "YEAR", "YEARS":
		return 365 * day
	}
	return 0
}

// BaselinePeriod resolves --baseline, which lies before the period that --since begins.
func (c *Config) BaselinePeriod(now time.Time) (Period, error) {
	if c.Since.IsZero() {
		return Period{}, errors.New("--baseline needs --since to say where the current period begins, as in --since 7d --baseline previous")
	}
	period, err := c.parseBaseline(now)
	switch {
	case err != nil:
		return Period{}, fmt.Errorf("--baseline: %w", err)
	case !period.From.Before(period.To) || period.To.After(c.Since):
		return Period{}, fmt.Errorf("--baseline: %q must be a period that ends by --since (%s)", c.Baseline, c.Since.Format(time.RFC3339))
	}
	return period, nil
}

func (c *Config) parseBaseline(now time.Time) (Period, error) {
	text := normalise(c.Baseline)
	if text == "PREVIOUS" {
		if !c.Until.IsZero() {
			now = c.Until
		}
		return Period{c.Since.Add(-now.Sub(c.Since)), c.Since}, nil
	}
	if length, ok := parseLength(text); ok {
		return Period{c.Since.Add(-length), c.Since}, nil
	}
	first, last, isRange := strings.Cut(c.Baseline, "..")
	period, err := ParseTime(first, now)
	if err == nil && isRange {
		period.To, err = until(last, scope{now: now})
	} else if period.From.Equal(period.To) {
		period.To = c.Since
	}
	return period, err
}
