package config_test

import (
	"strings"
	"testing"
	"time"

	"llmtail/internal/config"
)

// now is a Wednesday, three days after the clocks went forward in its zone.
func now(t testing.TB) time.Time {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2027, 3, 31, 12, 0, 0, 0, zone)
}

func spell(p config.Period, zone *time.Location) string {
	const layout = "2006-01-02 15:04:05.999"
	if p.From.Equal(p.To) {
		return p.From.In(zone).Format(layout)
	}
	return p.From.In(zone).Format(layout) + " to " + p.To.In(zone).Format(layout)
}

func TestTimeSpellings(t *testing.T) {
	now := now(t)
	for want, spellings := range map[string][]string{
		"2027-03-31 12:00:00": {"now", " NOW "},
		"2027-03-31 10:30:00": {
			"90m", "1h30m", "1.5h", "90 min", "-90m", "90 minutes ago", "1H 30M", "90\u00a0min", "10:30", "10:30 am", "today 10:30",
			"2027-03-31 10:30", "2027-03-31T10:30:00", "2027-03-31t08:30:00z", "2027-03-31T14:00:00+05:30", "2027-03-31 03:30:00 -0500",
			"2027-03-31 08:30:00 UTC", "31.03.2027 10:30", "3/31/2027 10:30 AM", "Wed, 31 Mar 2027 08:30:00 GMT", "1806481800", "1806481800000",
		},
		"2027-03-31 10:30:00.25": {"2027-03-31T08:30:00.250Z", "2027-03-31 10:30:00,25"},
		"2027-03-24 11:00:00":    {"7d", "1w", "7 days", "168h"},
		"2027-03-30 00:00:00 to 2027-03-31 00:00:00": {
			"yesterday", "Tuesday", "tue", "2027-03-30", "2027/3/30", "20270330", "30.03.2027", "03/30/2027", "30-Mar-2027", "March 30, 2027", "30 march 2027",
		},
		// This day has 23 hours.
		"2027-03-28 00:00:00 to 2027-03-29 00:00:00": {"sunday", "2027-03-28"},
		"2027-02-02 00:00:00 to 2027-02-03 00:00:00": {"02/02/2027"},
		"2027-02-01 00:00:00 to 2027-03-01 00:00:00": {"2027-02", "Feb 2027"},
		"1970-01-01 01:00:01":                        {"1000y", "0001-01-01"},
	} {
		for _, text := range spellings {
			if period, err := config.ParseTime(text, now); err != nil || spell(period, now.Location()) != want {
				t.Errorf("%q gives %s, %v; want %s", text, spell(period, now.Location()), err, want)
			}
		}
	}
}

func TestTimesThatAreRefused(t *testing.T) {
	for want, spellings := range map[string][]string{
		"write 2027-02-01 for 1 February or 2027-01-02 for 2 January": {"01/02/2027", "1.2.2027 10:00"},
		"without a four-digit year":                                   {"01/02/27", "Jan 2"},
		"is not a time":                                               {"", "7", "h", "soon", "1,5h", "2027-02-30", "2027-03-31 25:00", "2027-03-31 10:00 CST"},
	} {
		for _, text := range spellings {
			if period, err := config.ParseTime(text, now(t)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, %v; want an error with %q", text, period, err, want)
			}
		}
	}
}

func TestADayWithoutAMidnight(t *testing.T) {
	zone, err := time.LoadLocation("America/Sao_Paulo")
	if err != nil {
		t.Fatal(err)
	}
	period, err := config.ParseTime("2017-10-15", now(t).In(zone))
	if want := "2017-10-15 01:00:00 to 2017-10-16 00:00:00"; err != nil || spell(period, zone) != want {
		t.Errorf("got %s, %v; want %s", spell(period, zone), err, want)
	}
}

func TestBaselinePeriod(t *testing.T) {
	now := now(t)
	for baseline, want := range map[string]string{
		"previous":               "2027-03-29 12:00:00 to 2027-03-30 12:00:00",
		"6h":                     "2027-03-30 06:00:00 to 2027-03-30 12:00:00",
		"2027-02":                "2027-02-01 00:00:00 to 2027-03-01 00:00:00",
		"2027-03-01..2027-03-07": "2027-03-01 00:00:00 to 2027-03-08 00:00:00",
		"2027-03-01 08:00":       "2027-03-01 08:00:00 to 2027-03-30 12:00:00",
		"today":                  "must be a period that ends by --since",
		"2d..3d":                 "must be a period that ends by --since",
		"before":                 "is not a time",
	} {
		c := config.Config{Since: now.Add(-24 * time.Hour), Baseline: baseline}
		period, err := c.BaselinePeriod(now)
		got := spell(period, now.Location())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", baseline, got, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"1h30m", "yesterday 10:30pm", "2027-03-31T14:00:00+05:30", "30-Mar-2027", "@1806481800"} {
		f.Add(seed)
	}
	now := now(f)
	f.Fuzz(func(t *testing.T, text string) {
		if period, err := config.ParseTime(text, now); err == nil && (period.From.Unix() <= 0 || period.To.Before(period.From)) {
			t.Errorf("%q gives %v", text, period)
		}
	})
}
