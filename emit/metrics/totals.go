package metrics

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

const (
	// zeroLead is how long before a series' first total its zero point is dated.
	zeroLead = fact.Second
	// exemplarLife renews the exemplars of totals that are only ever scraped.
	exemplarLife = 2 * fact.Minute
)

// Totals is the running sum of a follower. It is safe for concurrent use.
type Totals struct {
	// exporting is held throughout an Export, and mu only while the series are touched.
	exporting, mu sync.Mutex
	registry
	changed    []*series
	lastExport fact.Time
}

// NewTotals returns empty totals.
func NewTotals(options Options) *Totals {
	return &Totals{registry: newRegistry(options.resolve("live"))}
}

// Add counts the result's requests and retries.
func (t *Totals) Add(result *correlate.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.samples(result, func(sample sample) {
		sample.each(func(key seriesKey, n int64) {
			s := t.find(key)
			if s.created == 0 {
				s.created = sample.at.Add(-1)
			}
			s.add(sample.exemplar(n), exemplarLife)
			t.markChanged(s)
		})
	})
}

// Series is how many series there are, to be held against the cap.
func (t *Totals) Series() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.all)
}

func (t *Totals) markChanged(s *series) {
	if !s.isListed {
		s.isListed = true
		t.changed = append(t.changed, s)
	}
}

type savedKey struct {
	subject
	Instrument      instrument
	Part, ErrorType string `json:",omitzero"`
}

type savedValue struct {
	Total, Sent    value     `json:",omitzero"`
	Created, Start fact.Time `json:",omitzero"`
}

// Changes yields, as a key and a value to store, each series that has changed since it was last yielded.
// If they are not stored after all, call Load.
func (t *Totals) Changes() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for len(t.changed) > 0 {
			s := t.changed[0]
			t.changed, s.isListed = t.changed[1:], false
			// Strings and integers always encode.
			key, _ := json.Marshal(savedKey{*s.subject, s.instrument, s.part, s.errorType})
			value, _ := json.Marshal(savedValue{s.total, s.sent, s.created, s.start})
			if !yield(key, value) {
				return
			}
		}
	}
}

// Load replaces the totals with all that was stored from Changes. After an error they are incomplete.
func (t *Totals) Load(stored iter.Seq2[[]byte, []byte]) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.forgetSeries()
	t.changed = nil
	for key, value := range stored {
		var k savedKey
		var v savedValue
		if err := errors.Join(json.Unmarshal(key, &k), json.Unmarshal(value, &v)); err != nil {
			return fmt.Errorf("a stored series is damaged: %w", err)
		}
		if buckets := len(v.Total.Explicit); k.Instrument >= instrumentCount || buckets != 0 && buckets != len(bounds)+1 || !v.Total.covers(&v.Sent) {
			return errors.New("a stored series has an unknown shape")
		}
		s := t.create(seriesKey{t.intern(k.subject), k.Instrument, k.Part, k.ErrorType})
		s.total, s.sent, s.created, s.start = v.Total, v.Sent, v.Created, v.Start
	}
	return nil
}

// Export sends every series as it stands at now, each new one after a zero point. It stops at the
// first error. Call it again later rather than keep its batches: backends refuse old points.
//
// send returns nil once a batch is finished, whether accepted or refused. save is called before any
// total is sent, and must store what Changes yields. Without that, a restart could send a lower total
// or a second zero, which a backend takes for a reset and counts again.
func (t *Totals) Export(now fact.Time, save func() error, send func(otlp.Batch) error) error {
	t.exporting.Lock()
	defer t.exporting.Unlock()
	// Two values at one time are a conflict.
	now = max(now, t.lastExport+1)
	t.lastExport = now
	if t.isDelta {
		return t.publish(send, save, func(p *pointWriter, s *series) func() { return writeGain(p, s, now) })
	}
	err := t.publish(send, nil, func(p *pointWriter, s *series) func() {
		if s.start != 0 {
			return nil
		}
		start := now.Add(-zeroLead)
		p.zero(s, start)
		return func() { s.start = start }
	})
	if err != nil {
		return err
	}
	return t.publish(send, save, func(p *pointWriter, s *series) func() {
		if s.start != 0 {
			p.cumulative(s, now)
		}
		return nil
	})
}

// writeGain writes a delta point, whose interval begins where the last one ended.
func writeGain(p *pointWriter, s *series, now fact.Time) (delivered func()) {
	if s.total.Count == s.sent.Count {
		return nil
	}
	from := s.start
	if from == 0 {
		from = min(s.created, now.Add(-zeroLead))
	}
	p.delta(s, from, now)
	total := s.total.clone()
	return func() { s.sent, s.start = total, now }
}

// publish writes points, saves, and sends them. write may return how its series changes once they are all delivered.
func (t *Totals) publish(send func(otlp.Batch) error, save func() error, write func(*pointWriter, *series) (delivered func())) error {
	var batches []otlp.Batch
	points := newPointWriter(t.resolved, func(batch otlp.Batch) { batches = append(batches, batch) })
	updates := map[*series]func(){}
	t.mu.Lock()
	for _, s := range t.all {
		if update := write(points, s); update != nil {
			updates[s] = update
		}
	}
	points.Flush()
	t.mu.Unlock()

	if save != nil && len(batches) > 0 {
		if err := save(); err != nil {
			return err
		}
	}
	for _, batch := range batches {
		if err := send(batch); err != nil {
			return err
		}
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	// A Load in between has replaced the series, and then none of them is found.
	for _, s := range t.all {
		if update := updates[s]; update != nil {
			update()
			t.markChanged(s)
		}
	}
	return nil
}
