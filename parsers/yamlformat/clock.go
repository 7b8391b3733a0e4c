package yamlformat

import (
	"math"
	"strings"
	"time"

	"llmtail/parsers/fact"
)

// clock reads the times of one log.
type clock struct {
	// layouts are the log's own, if it names any.
	layouts      []string
	zone         *time.Location
	isZoneStated bool
}

// usualLayouts leave no doubt about day and month. Any of them takes a fraction after the seconds.
var usualLayouts = func() (layouts []string) {
	for _, moment := range []string{
		"2006-01-02T15:04:05", "2006-01-02 15:04:05", "2006/01/02 15:04:05", "20060102T150405",
		"Mon, 2 Jan 2006 15:04:05", "2 Jan 2006 15:04:05", "02/Jan/2006:15:04:05",
	} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " -0700 MST"} {
			layouts = append(layouts, moment+zone)
		}
	}
	return layouts
}()

func (l *loader) clock(settings entries) clock {
	c := clock{zone: time.Local}
	sample := time.Date(2027, 11, 23, 14, 35, 46, 0, time.UTC)
	for _, node := range l.list(settings["time_format"]) {
		layout := l.text(node)
		if read, err := time.Parse(layout, sample.Format(layout)); err != nil || !read.Equal(sample) {
			l.fail(node, "a time format spells the moment 2006-01-02 15:04:05 as the log would, from the year to the second")
		}
		c.layouts = append(c.layouts, layout)
	}
	if node := settings["time_zone"]; node != nil {
		var err error
		c.isZoneStated = true
		if c.zone, err = time.LoadLocation(l.text(node)); err != nil {
			l.fail(node, "%v; write one like UTC or Europe/Berlin", err)
		}
	}
	return c
}

// read gives 0 for what is no time.
func (c *clock) read(v value) fact.Time {
	t, _ := c.readZoned(v)
	return t
}

// readZoned also tells whether the local zone was assumed.
func (c *clock) readZoned(v value) (t fact.Time, isLocal bool) {
	if t, isTime := v.other.(time.Time); isTime {
		return fact.TimeInRange(t), false
	}
	if v.isAbsent() {
		return 0, false
	}
	if n, isNumber := v.other.(float64); isNumber {
		return fromUnix(n), false
	}
	text := strings.TrimSpace(v.text())
	if t, isLocal := c.parse(c.layouts, text); t != 0 {
		return t, isLocal
	}
	if n, isNumber := parseNumber(text); isNumber {
		return fromUnix(n), false
	}
	if t := fact.ParseTime(text); t != 0 {
		return t, false
	}
	text = strings.ToUpper(text)
	// Other abbreviations stand for several zones.
	for _, utc := range [...]string{" UTC", " GMT"} {
		if moment, isUTC := strings.CutSuffix(text, utc); isUTC && !strings.HasSuffix(moment, "+0000") {
			text = moment + "Z"
		}
	}
	return c.parse(usualLayouts, text)
}

func (c *clock) parse(layouts []string, text string) (t fact.Time, isLocal bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, c.zone); err == nil {
			return fact.TimeInRange(t), !c.isZoneStated && !strings.Contains(layout, "07") && !strings.Contains(layout, "MST")
		}
	}
	return 0, false
}

// fromUnix tells seconds, milliseconds, microseconds and nanoseconds apart by their size, which works from 2001 on.
func fromUnix(n float64) fact.Time {
	for _, microseconds := range [...]float64{1e6, 1e3, 1, 1e-3} {
		if ms := math.Round(n*microseconds) / 1e3; ms >= 1e12 && ms < fact.MaxTime {
			return fact.Time(ms)
		}
	}
	return 0
}

// call is the function time of expressions, which gives Unix milliseconds.
func (c *clock) call(args ...any) (any, error) {
	if t := c.read(value{other: args[0]}); t != 0 {
		return float64(t), nil
	}
	return nil, nil
}
