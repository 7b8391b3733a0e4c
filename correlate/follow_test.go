package correlate_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

const minute = fact.Time(fact.Minute)

func TestWaits(t *testing.T) {
	for name, c := range map[string]struct {
		facts []builder
		wait  fact.Time
	}{
		"the only source":               {[]builder{answered("events", 0, 900)}, 0},
		"a source that has passed":      {[]builder{answered("events", 0, 900), presence("warnings", 0, 900)}, 0},
		"a source that is behind":       {[]builder{answered("events", 0, 900), presence("batches", 0, 0)}, 10_000},
		"a better source at the end":    {[]builder{answered("stdout", 0, 900), presence("events", 0, 950)}, 10_000},
		"a source that would not tell":  {[]builder{answered("events", 0, 900), presence("debug", 0, 0)}, 0},
		"a source with the start alone": {[]builder{answered("events", 0, 900), opened("stdout", 1).blind(), presence("stdout", 0, 5000)}, 10_000},
		"a new session's blind source":  {[]builder{answered("stdout", 0, 900).blind()}, 10_000},
		"a hold":                        {[]builder{answered("events", 0, 900).hold(2000)}, 2000},
		"a final failure":               {[]builder{failed("events", 0, 900, 400).final()}, 0},
		"a failure before a prompt":     {[]builder{failed("events", 0, 900, 503), prompted("events", 1000)}, 0},
		"a failure with no sequel":      {[]builder{failed("events", 0, 900, 503)}, 15 * minute},
	} {
		t.Run(name, func(t *testing.T) {
			f := &follower{t: t}
			if left := f.read(0, c.facts...); c.wait > 0 && (len(left.Requests) > 0 || len(f.read(c.wait-1).Requests) > 0) {
				t.Error("the request left early")
			}
			if len(f.read(c.wait).Requests) != 1 {
				t.Error("the request did not leave")
			}
		})
	}
}

func TestARetryLeavesWhileItsRequestGoesOn(t *testing.T) {
	f := &follower{t: t}
	f.read(500, failed("events", 100, 500, 503), warning("debug", 510, 503).delay(5000))
	left := f.read(1000)
	if len(left.Retries) != 1 || len(left.Requests) != 0 || left.Retries[0].Delay != fact.Some(5000) {
		t.Fatalf("got %+v", left)
	}
	// A source with an earlier record must not change the id that has gone out.
	f.read(6000, answered("events", 5500, 6000), answered("stdout", 0, 6000).blind())
	left = f.read(20_000)
	if len(left.Retries) != 1 || len(left.Requests) != 1 || left.Retries[0].Parent != left.Requests[0].ID || left.Retries[0].Trace != left.Requests[0].Trace {
		t.Errorf("got %+v", left)
	}
}

func TestLateEvidenceAddsNothing(t *testing.T) {
	f := &follower{t: t}
	first := []builder{failed("events", 0, 500, 503), answered("events", 1000, 2000), tool("events", "call", 2000, 2500)}
	f.read(2500, first...)
	f.read(minute, append(first, answered("stdout", 0, 2010).blind().chunk(1500), tool("stdout", "call", 2010, 2510), warning("debug", 510, 503))...)
	left := f.read(60 * minute)
	parsertest.Expect(t, rowsOf(left), corpus.Row{"attempt": 2, "ttft_ms": nil})
	if len(left.Retries) != 1 || len(left.Tools) != 1 || len(left.Prompts) != 1 || left.Late != 4 {
		t.Errorf("got %+v", left)
	}
}

func TestAWarningThatLeftAloneDoesNotLeaveAgain(t *testing.T) {
	f := &follower{t: t}
	f.read(500, warning("debug", 510, 503))
	left := f.read(minute, failed("events", 0, 500, 503), answered("events", 1000, 2000))
	if len(left.Requests) != 1 || len(left.Retries) != 1 || left.Retries[0].Parent != 0 {
		t.Errorf("got %+v", left)
	}
}

func TestAPromptThatTimedOutKeepsItsTrace(t *testing.T) {
	f := &follower{t: t}
	f.read(1000, prompted("events", 0), answered("events", 10, 1000))
	if left := f.read(16 * minute); len(left.Prompts) != 1 {
		t.Fatalf("got %+v", left)
	}
	f.read(240*minute, tool("events", "ask", 1000, 240*minute), answered("events", 240*minute, 241*minute))
	left := f.read(300 * minute)
	if len(left.Prompts) != 1 || len(left.Tools) != 1 || left.Requests[1].Trace != left.Requests[0].Trace {
		t.Errorf("got %+v", left)
	}
}

func TestALaggingSourceMayContinueAfterTheNextPrompt(t *testing.T) {
	f := &follower{t: t}
	f.read(1000, failed("events", 0, 900, 503), failed("batches", 0, 901, 503))
	f.read(20_000, answered("events", 15_000, 20_000))
	f.read(22_000, prompted("events", 22_000))
	f.read(23_000, presence("events", 0, 23_000))
	f.read(29_000, answered("batches", 15_000, 20_001).chunk(15_300))
	parsertest.Expect(t, rowsOf(f.read(60*minute)), corpus.Row{"attempt": 2, "ttft_ms": 300})
}

func TestAnEndFromAnotherSourceWaitsForTheLaggingOne(t *testing.T) {
	f := &follower{t: t}
	f.read(1000, failed("events", 0, 900, 503))
	f.read(30_000, of(fact.Ended, "warnings", 30_000))
	f.read(35_000, answered("events", 20_000, 29_990))
	parsertest.Expect(t, rowsOf(f.read(60*minute)), corpus.Row{"attempt": 2, "success": true})
}

func TestARetriedRequestWaitsForItsWarning(t *testing.T) {
	f := &follower{t: t}
	f.read(3000, presence("debug", 0, 0), failed("events", 0, 500, 503), answered("events", 2520, 3000))
	left := f.read(8000, warning("debug", 510, 503).delay(2000))
	parsertest.Expect(t, rowsOf(left), corpus.Row{"retry_total_delay_ms": 2000})
}

func TestOneFileOfASourceDoesNotSpeakForAnother(t *testing.T) {
	in := func(path string, b builder) builder { b.Origin = &fact.Origin{Path: path}; return b }
	f := &follower{t: t}
	f.read(5000, in("main", presence("events", 0, 0)), in("helper", presence("events", 1, 5000)), answered("stdout", 10, 900))
	left := f.read(9000, in("main", answered("events", 0, 900).chunk(300)))
	parsertest.Expect(t, rowsOf(left), corpus.Row{"ttft_ms": 300})
}

func TestAPromptOutlastsItsSubagents(t *testing.T) {
	left := backfill(prompted("events", 0), answered("events", 10, 900), answered("events", 1000, 2000).on("helper"), of(fact.Ended, "events", 2050).on("helper"))
	if len(left.Subagents) != 1 || left.Subagents[0].End != t0+2050 || left.Prompts[0].End != t0+2050 {
		t.Errorf("got %+v", left)
	}
}

func TestAnOldFactDoesNotRecallAllThatFollowedIt(t *testing.T) {
	f := &follower{t: t}
	f.read(500, failed("events", 0, 500, 503).prompt("stuck"))
	for at := fact.Time(1000); at < 10*minute; at += 1000 {
		f.recalled = 0
		f.read(at+500, answered("events", at, at+500).prompt("busy"))
	}
	if f.recalled > 20 {
		t.Errorf("one call recalled %d receipts", f.recalled)
	}
}

type arrival struct {
	at fact.Time
	builder
}

// simulate plays a session: prompts of requests with retries, tools and sub-agents, told by every source.
func simulate(random *rand.Rand, prompts int) []arrival {
	var log []arrival
	some := func(low, high fact.Time) fact.Time { return low + fact.Time(random.Int64N(int64(high-low))) }
	tell := func(b builder) { log = append(log, arrival{(*fact.Fact)(&b).Latest() - t0, b}) }
	tokens := int64(0)
	request := func(now fact.Time, prompt, thread string) (end fact.Time, succeeded bool) {
		place := func(b builder) builder {
			if b = b.prompt(prompt); thread != "" {
				return b.on(thread)
			}
			return b
		}
		began := now
		if thread == "" {
			tell(opened("stdout", began).blind())
		}
		for now += some(5, 100); random.IntN(3) == 0; now = end + some(700, 30_000) {
			end = now + some(400, 3000)
			tell(place(failed("events", now, end, 503)))
			tell(place(failed("batches", now, end+1, 503)))
			if thread == "" && random.IntN(5) == 0 {
				tell(failed("stdout", began, end+5, 503).blind().final())
				return end, false
			}
			tell(warning("debug", end+10, 503))
		}
		end, tokens = now+some(400, 20_000), tokens+1
		tell(place(answered("events", now, end).input(tokens)))
		tell(place(answered("batches", now, end+1).input(tokens).chunk(now + 300)))
		if thread == "" {
			tell(answered("stdout", began, end+5).blind().input(tokens))
		}
		return end, true
	}

	now := fact.Time(1)
	for range prompts {
		id := fmt.Sprint("p", random.IntN(3))
		tell(prompted("stdout", now))
		tell(prompted("events", now+3))
		tell(prompted("batches", now+4))
		for more := true; more; more = more && random.IntN(3) > 0 {
			now, more = request(now+10, id, "")
			ended := now + some(20, 5000)
			for helper := 0; more && random.IntN(4) == 0; helper++ {
				end, _ := request(now+some(20, 2000), "", fmt.Sprint(now, helper))
				ended = max(ended, end+20)
			}
			if more {
				tell(tool("events", fmt.Sprint(now), now+10, ended))
			}
			now = ended
		}
		now += some(1000, 30*minute)
	}
	return log
}

// delay makes each source lag by a changing amount, in order, once it has shown itself.
func delay(log []arrival, random *rand.Rand) {
	slices.SortStableFunc(log, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	latest := map[string]fact.Time{}
	for i := range log {
		if last, isKnown := latest[log[i].Source]; isKnown && log[i].Source != "debug" {
			log[i].at = max(last, log[i].at+fact.Time(random.IntN(9900)))
		}
		latest[log[i].Source] = log[i].at
	}
	slices.SortStableFunc(log, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
}

func idsOf(result *correlate.Result) []string {
	var ids []string
	for _, r := range result.Retries {
		ids = append(ids, fmt.Sprint("retry ", r.ID, r.Parent, r.Trace))
	}
	for _, call := range result.Tools {
		ids = append(ids, fmt.Sprint("tool ", call.ID, call.Parent))
	}
	for _, g := range slices.Concat(result.Subagents, result.Prompts) {
		ids = append(ids, fmt.Sprint("group ", g.ID, g.Parent, g.Trace))
	}
	slices.Sort(ids)
	return ids
}

func TestFollowingEqualsOneBackfill(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		log := simulate(random, 1+random.IntN(12))
		delay(log, random)
		f := &follower{t: t}
		var all []builder
		for _, a := range log {
			f.read(a.at, a.builder)
			all = append(all, a.builder)
		}
		got, want := f.read(log[len(log)-1].at+120*minute), backfill(all...)
		if !reflect.DeepEqual(rowsOf(got), rowsOf(want)) {
			t.Errorf("seed %d: the rows differ:\n%v", seed, difference(rowsOf(got), rowsOf(want)))
		} else if !slices.Equal(idsOf(got), idsOf(want)) {
			t.Errorf("seed %d: the ids differ:\n%v", seed, difference(idsOf(got), idsOf(want)))
		}
		if rest := f.rest(); len(rest.Facts) > 0 || f.due != 0 || len(rest.Memory.Prompts) > 9 {
			t.Errorf("seed %d: left over: %+v", seed, rest)
		}
	}
}

func difference[T any](got, want []T) string {
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			return fmt.Sprintf("got  %v\nwant %v", got[i], want[i])
		}
	}
	return fmt.Sprintf("got %d, want %d", len(got), len(want))
}

func TestAnAnswerInDoubtStaysWithTheSourceThatSawItResent(t *testing.T) {
	f, doubtful := &follower{t: t}, answered("events", 50, 500).input(1).hold(fact.Minute)
	f.read(4000, doubtful, answered("stdout", 0, 4000).blind().input(2), presence("events", 0, 4000))
	if left := f.read(30_000); len(left.Requests) != 0 {
		t.Errorf("%d requests left before the doubt was over", len(left.Requests))
	}
}
