package follow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"llmtail/internal/corpus"
	"llmtail/internal/source"
	"llmtail/parsers"
	"llmtail/parsers/builtin"
	"llmtail/parsers/fact"
)

func realAgents(r *rig) {
	var err error
	r.options.Agents, err = builtin.Agents()
	r.must(err)
}

// oneShot decodes a log as a backfill does.
type oneShot struct {
	decoder *parsers.Decoder
	origin  fact.Origin
	sink    func(*fact.Fact)
}

func (o *oneShot) Line(line parsers.Line) bool {
	o.decoder.Line(line)
	return !o.decoder.Irrelevant()
}

func (o *oneShot) Fact(_ *parsers.Agent, f *fact.Fact) {
	f.Origin = &o.origin
	o.sink(f)
}

func (o *oneShot) Close(error)           { o.decoder.Finish() }
func (*oneShot) TooLarge()               {}
func (*oneShot) Discard()                {}
func (*oneShot) Skipped(parsers.Reading) {}

func (r *rig) readOnce(sink func(*fact.Fact)) {
	r.must(source.Read(r.Context(), source.Input{Paths: []string{r.dir}}, func(origin fact.Origin, _ bool) source.Log {
		o := &oneShot{origin: origin, sink: sink}
		o.decoder = parsers.NewDecoder(r.options.Agents, origin.Path, o)
		return o
	}))
}

type placedFact struct {
	fact.Fact
	origin fact.Origin
}

// factCounts leaves out presence, which is stated once for each run of lines.
type factCounts map[placedFact]int

func (c factCounts) add(f *fact.Fact) {
	if placed := (placedFact{*f, *f.Origin}); f.Kind != fact.Presence {
		placed.Origin = nil
		c[placed]++
	}
}

// ccusage/ccusage 901, grafana/agento11y PR 187: a request's lines fall into two polls, or two runs.
func TestFollowingTheCorpusGivesTheFactsOfOneReading(t *testing.T) {
	for seed, c := range corpus.Cases(t, "") {
		t.Run(c.Name, func(t *testing.T) {
			r, random := newRig(t, realAgents), rand.New(rand.NewPCG(uint64(seed), 0))
			logs := c.Logs(t)
			for _, name := range slices.Sorted(maps.Keys(logs)) {
				for rest := string(logs[name]); rest != ""; {
					size := len(rest)
					if !strings.HasSuffix(name, ".zst") {
						size = min(size, 1+random.IntN(1+len(logs[name])/3))
					}
					r.add(name, rest[:size])
					rest = rest[size:]
					if r.catchUp(); random.IntN(2) == 0 {
						r.restart()
					}
				}
			}
			got, want := factCounts{}, factCounts{}
			for _, f := range r.committed {
				got.add(&f)
			}
			var mutex sync.Mutex
			r.readOnce(func(f *fact.Fact) {
				mutex.Lock()
				defer mutex.Unlock()
				want.add(f)
			})
			for _, counts := range []factCounts{got, want} {
				for f := range counts {
					if got[f] != want[f] {
						t.Fatalf("stated %d times, not %d: %+v", got[f], want[f], f)
					}
				}
			}
		})
	}
}
