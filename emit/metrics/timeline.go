package metrics

import (
	"cmp"
	"math"
	"slices"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

const (
	// A rate needs points on both sides of a change, and Prometheus looks back five minutes.
	stepsBefore, stepsAfter = 6, 5
	// minSort is the fewest samples that are worth sorting before the end.
	minSort = 4096
)

// Timeline writes totals on the logs' own time axis, oldest first.
//
// Each UTC day stands alone: its totals start from zero and its points lie within it. So the same
// day gives the same points, whatever other days come with it. Step n of a day is n steps after
// its midnight, and holds what ended before then.
type Timeline struct {
	registry
	points *pointWriter
	step   fact.Millis
	// Only samples from since and before until count.
	since, until fact.Time

	// waiting is the samples that a later result may yet precede. They are sorted when there are sortAt.
	waiting []sample
	sortAt  int

	oldest, latest, midnight fact.Time
	// end is the latest time that a point may have.
	end fact.Time
	// next is the first step that has not been written.
	next int
	// active is the series to write at it.
	active []*series
}

// change is what a series gains at a step that has not been written.
type change struct {
	step    int
	slowest exemplar
	others  []int64
}

// NewTimeline returns a Timeline that gives each batch to sink, which may keep it. step is from a second to a day.
func NewTimeline(options Options, step fact.Millis, sink func(otlp.Batch)) *Timeline {
	resolved := options.resolve("backfill")
	return &Timeline{registry: newRegistry(resolved), points: newPointWriter(resolved, sink), step: step, until: math.MaxInt64, sortAt: minSort, end: math.MaxInt64}
}

// DayStart is the UTC midnight from which the totals at a time count.
func DayStart(at fact.Time) fact.Time { return at - at%fact.Time(fact.Day) }

// Limit keeps the points to a period, in which each request and retry counts by its own time. Zero leaves an end open.
//
// Totals still count from the DayStart of since, so Add needs all of that day. Totals that began later would
// contradict those of a run over more days, and a backend takes each fall between the two for a restart.
func (t *Timeline) Limit(since, until fact.Time) {
	if t.since, t.until = since, cmp.Or(until, t.until); !t.isDelta {
		t.since = DayStart(since)
	}
}

// Oldest is the time of the first request or retry that counted, or zero.
func (t *Timeline) Oldest() fact.Time { return t.oldest }

// Add counts a result's requests and retries. No later result may hold any from before the horizon.
func (t *Timeline) Add(result *correlate.Result, horizon fact.Time) {
	t.samples(result, func(s sample) {
		if t.since <= s.at && s.at < t.until {
			t.waiting = append(t.waiting, s)
		}
	})
	if len(t.waiting) >= t.sortAt {
		t.release(horizon)
		t.sortAt = max(minSort, len(t.waiting)*3/2)
	}
}

// Finish writes the rest, as far as now or the end of the period. A later run could contradict any
// point beyond. If the last change lies in a step that has not ended, that step is dated just after the change.
func (t *Timeline) Finish(now fact.Time) {
	t.release(math.MaxInt64)
	now = min(now, t.until)
	if lastChange := t.stepOf(t.latest); t.timeOf(lastChange) > now {
		t.writeBefore(lastChange)
		t.end = t.latest + 1
		t.writeBefore(lastChange + 1)
	} else {
		t.writeBefore(min(t.lastStep()+1, t.stepOf(now)))
	}
	t.points.Flush()
}

func (t *Timeline) release(horizon fact.Time) {
	slices.SortFunc(t.waiting, func(a, b sample) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Compare(a.id, b.id)
	})
	ready := 0
	for ; ready < len(t.waiting) && t.waiting[ready].at < horizon; ready++ {
		t.schedule(&t.waiting[ready])
	}
	t.waiting = slices.Delete(t.waiting, 0, ready)
}

func (t *Timeline) stepOf(at fact.Time) int { return int(fact.Millis(at-t.midnight)/t.step) + 1 }

func (t *Timeline) lastStep() int { return int((fact.Day + t.step - 1) / t.step) }

// timeOf keeps the last step off the next midnight, which is the next day's step 0.
func (t *Timeline) timeOf(step int) fact.Time {
	return min(t.midnight+fact.Time(min(fact.Millis(step)*t.step, fact.Day-1)), t.end)
}

// schedule takes the samples in order. It writes the steps that this one and later ones cannot affect.
func (t *Timeline) schedule(sample *sample) {
	t.oldest, t.latest = fact.Earlier(t.oldest, sample.at), max(t.latest, sample.at)
	if midnight := DayStart(t.latest); midnight != t.midnight {
		t.writeBefore(t.lastStep() + 1)
		t.forgetSeries()
		t.midnight, t.next, t.active = midnight, 0, nil
	}
	step := t.stepOf(t.latest)
	t.writeBefore(step - stepsBefore)
	sample.each(func(key seriesKey, n int64) {
		s := t.find(key)
		if s.start == 0 {
			s.start = t.timeOf(t.next)
		}
		if !s.isListed {
			s.isListed = true
			t.active = append(t.active, s)
		}
		s.lastStep = step + stepsAfter
		s.expect(step, sample.exemplar(n))
	})
}

func (s *series) expect(step int, observed exemplar) {
	if len(s.changes) == 0 || s.changes[len(s.changes)-1].step != step {
		s.changes = append(s.changes, change{step: step, slowest: observed})
		return
	}
	c := &s.changes[len(s.changes)-1]
	if observed.milliseconds > c.slowest.milliseconds {
		observed, c.slowest = c.slowest, observed
	}
	c.others = append(c.others, observed.milliseconds)
}

func (t *Timeline) writeBefore(end int) {
	for ; t.next < end && len(t.active) > 0; t.next++ {
		t.active = slices.DeleteFunc(t.active, func(s *series) bool {
			t.write(s)
			s.isListed = s.lastStep > t.next
			return !s.isListed
		})
	}
	t.next = max(t.next, end)
}

func (t *Timeline) write(s *series) {
	if len(s.changes) > 0 && s.changes[0].step == t.next {
		s.add(s.changes[0].slowest, t.step)
		for _, n := range s.changes[0].others {
			s.total.add(instruments[s.instrument].kind, n)
		}
		s.changes = slices.Delete(s.changes, 0, 1)
	}
	switch {
	case !t.isDelta:
		t.points.cumulative(s, t.timeOf(t.next))
	case s.total.Count > 0:
		t.points.delta(s, t.timeOf(t.next-1), t.timeOf(t.next))
		s.total = value{}
	}
}
