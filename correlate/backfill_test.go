package correlate_test

import (
	"slices"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

func TestRequests(t *testing.T) {
	type rows = []corpus.Row
	for name, c := range map[string]struct {
		facts []builder
		want  rows
		// strays counts the retries without span context.
		retries, strays int
	}{
		"a failure is retried by the next attempt": {
			facts: []builder{failed("events", 0, 500, 503), answered("events", 5500, 6000).chunk(5700)},
			want:  rows{{"attempt": 2, "request_setup_ms": 5500, "retry_total_delay_ms": 5000, "ttft_ms": 200}}, retries: 1,
		},
		"a new prompt makes a failure final": {
			facts: []builder{failed("events", 0, 500, 503), prompted("events", 900), answered("events", 1000, 2000)},
			want:  rows{{"success": false, "status_code": 503, "attempt": 1}, {"success": true, "attempt": 1}},
		},
		"a side call's too": {
			facts: []builder{failed("events", 0, 500, 503).side(), prompted("events", 900), answered("events", 1000, 2000).side()},
			want:  rows{{"success": false, "attempt": 1}, {"success": true, "attempt": 1}},
		},
		"so does a long silence": {
			facts: []builder{failed("events", 0, 500, 503), answered("events", 1_000_000, 1_001_000)},
			want:  rows{{"success": false}, {"attempt": 1}},
		},
		"lanes and threads keep retries apart": {
			facts: []builder{
				failed("events", 0, 100, 500).prompt("a"), failed("events", 1, 101, 429).prompt("b"), failed("events", 2, 102, 502).on("x"),
				answered("events", 200, 900).prompt("b"), answered("events", 300, 800).on("x"), answered("events", 400, 700).prompt("a"),
			},
			want: rows{{"prompt_id": "a", "request_setup_ms": 400}, {"subagent": "x", "request_setup_ms": 298}, {"prompt_id": "b", "request_setup_ms": 199}}, retries: 3,
		},
		"a start alone is no request": {
			facts: []builder{failed("events", 0, 500, 503), opened("events", 1000)}, retries: 1,
		},
		"a copy and an older revision add nothing": {
			facts: []builder{answered("events", 0, 900), answered("events", 0, 900), opened("events", 0)},
			want:  rows{{"duration_ms": 900}},
		},
		"a blind source adds the first chunk": {
			facts: []builder{failed("events", 50, 500, 503), answered("events", 2000, 3000), answered("stdout", 0, 3010).blind().chunk(2400)},
			want:  rows{{"duration_ms": 2950, "ttft_ms": 400, "sampling_ms": 600}}, retries: 1,
		},
		"but not a failed attempt's": {
			facts: []builder{failed("events", 50, 500, 0), answered("events", 2000, 3000), answered("stdout", 0, 3010).blind().chunk(400)},
			want:  rows{{"attempt": 2, "ttft_ms": nil}}, retries: 1,
		},
		"neighbours stay apart": {
			facts: []builder{answered("events", 0, 1003), answered("stdout", 1000, 1500).blind()},
			want:  rows{{"attempt": 1}, {"attempt": nil}},
		},
		"a reused response id is two requests": {
			facts: []builder{answered("events", 0, 900).response("reused"), answered("batches", 9000, 9900).response("reused")},
			want:  rows{{}, {}},
		},
		"other tokens are another request": {
			facts: []builder{answered("events", 0, 900).input(1), answered("stdout", 0, 901).blind().input(2)},
			want:  rows{{"input_tokens": 1}, {"input_tokens": 2}},
		},
		"a replay on another thread is dropped": {
			facts: []builder{
				answered("events", 0, 900).response("1").input(5),
				answered("events", 5000, 5001).response("1").input(5).on("x").with(fact.MayBeCopy), answered("events", 6000, 7000).response("1").input(6).on("x").with(fact.MayBeCopy),
			},
			want: rows{{"subagent": nil}, {"input_tokens": 6}},
		},
		"warnings split a blind request": {
			facts: []builder{answered("stdout", 0, 9000).blind().chunk(8000), warning("warnings", 500, 503), warning("warnings", 2000, 429).delay(5000)},
			want:  rows{{"attempt": 3, "request_setup_ms": 7000, "ttft_ms": 1000, "retry_total_delay_ms": nil}}, retries: 2,
		},
		"a witness's silence means no retry": {
			facts: []builder{presence("warnings", 0, 0), answered("stdout", 10, 900).blind(), answered("events", 1000, 2000).on("x").blind()},
			want:  rows{{"attempt": 1}, {"attempt": nil}},
		},
		"unless it came later": {
			facts: []builder{answered("stdout", 0, 900).blind(), presence("warnings", 60_000, 60_000)},
			want:  rows{{"attempt": nil}},
		},
		"a warning in two requests goes to neither": {
			facts: []builder{answered("stdout", 0, 9000).blind(), answered("events", 100, 8000).on("x").blind(), warning("warnings", 500, 503)},
			want:  rows{{"attempt": nil, "retries": nil}, {"attempt": nil, "retries": nil}}, retries: 1, strays: 1,
		},
		"a warning of two failures goes to neither, and is not counted again": {
			facts: []builder{
				failed("events", 0, 500, 503).on("x"), failed("events", 1, 510, 503).on("y"), warning("debug", 520, 503).delay(7),
				answered("events", 1500, 2000).on("x"), answered("events", 1510, 3000).on("y"),
			},
			want: rows{{"retry_total_delay_ms": 1000}, {"retry_total_delay_ms": 1000}}, retries: 2,
		},
		"two logs of one warning are one retry": {
			facts: []builder{warning("debug", 500, 503), warning("warnings", 510, 503), warning("debug", 600, 503).on("x")}, retries: 2, strays: 2,
		},
		"a source that stops short is continued": {
			facts: []builder{failed("batches", 10, 500, 503), answered("stdout", 0, 9000).blind(), warning("warnings", 505, 503), warning("warnings", 4000, 500)},
			want:  rows{{"success": true, "attempt": 3, "request_setup_ms": nil}}, retries: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				result := backfill(c.facts...)
				parsertest.Expect(t, rowsOf(result), c.want...)
				strays := slices.DeleteFunc(slices.Clone(result.Retries), func(r correlate.Retry) bool { return r.Parent != 0 })
				if len(result.Retries) != c.retries || len(strays) != c.strays {
					t.Errorf("got %d retries, %d without a request; want %d and %d", len(result.Retries), len(strays), c.retries, c.strays)
				}
				slices.Reverse(c.facts)
			}
		})
	}
}

func TestTheSpanTree(t *testing.T) {
	result := backfill(
		prompted("stdout", 0), prompted("events", 20), answered("events", 100, 1000).prompt("p").input(1),
		tool("stdout", "call", 1000, 5010), tool("events", "call", 1010, 5000),
		answered("events", 1100, 2000).on("x").input(10), tool("events", "read", 2000, 2100).on("x"), answered("events", 2200, 4900).on("x").input(100),
		answered("events", 5100, 6000).prompt("p"), tool("events", "call", 8000, 8100),
		// A resumed session uses the id again.
		prompted("events", 60_000), answered("events", 60_100, 61_000).prompt("p"),
	)
	if len(result.Prompts) != 2 || len(result.Subagents) != 1 || len(result.Tools) != 3 {
		t.Fatalf("got %d prompts, %d sub-agents and %d tools", len(result.Prompts), len(result.Subagents), len(result.Tools))
	}
	first, second, helper := result.Prompts[0], result.Prompts[1], result.Subagents[0]
	if first.Trace == second.Trace || first.Start != t0 || first.End != t0+8100 || first.Requests != 4 || first.Tokens.Input != fact.Some(111) {
		t.Errorf("prompts: %+v, %+v", first, second)
	}
	if helper.Parent != first.ID || helper.Trace != first.Trace || helper.Start != t0+1100 || helper.End != t0+4900 || helper.Tokens.Input != fact.Some(110) {
		t.Errorf("sub-agent: %+v", helper)
	}
	var parents []correlate.ID
	for _, r := range result.Requests {
		parents = append(parents, r.Parent)
	}
	for _, call := range result.Tools {
		parents = append(parents, call.Parent)
	}
	if want := []correlate.ID{first.ID, helper.ID, helper.ID, first.ID, second.ID, first.ID, helper.ID, first.ID}; !slices.Equal(parents, want) {
		t.Errorf("parents are %v, want %v", parents, want)
	}
	if result.Tools[0].End != t0+5000 {
		t.Errorf("the tool's end is not from its best source: %+v", result.Tools[0])
	}
}

func TestALogWithoutSessionsSpeaksForItsNearestNeighbours(t *testing.T) {
	sessions := []*fact.Origin{
		{Path: "/a/home/.agent/chats/1"}, {Path: "/a/home/.agent/chats/2"}, {Path: "/ab/home/.agent/chats/3"},
		{Path: "/pods/p/0.log", Container: "c"}, {Path: "/home/ann/.agent/4", User: "ann"},
	}
	for log, want := range map[fact.Origin][]int{
		{Path: "/a/home/logs/debug"}:                {0, 1},
		{Path: "/a/debug"}:                          {0, 1},
		{Path: "/pods/p/0.log", Container: "c"}:     {3},
		{Path: "/pods/q/0.log", Container: "c"}:     nil,
		{Path: "/home/ann/logs/debug", User: "ann"}: {4},
	} {
		var files correlate.Files[int]
		for i, origin := range sessions {
			files.Add(origin, i)
		}
		if got := slices.Sorted(slices.Values(files.Nearest(&log))); !slices.Equal(got, want) {
			t.Errorf("%s speaks for %v, want %v", log.Path, got, want)
		}
	}
}

func TestASharedWarningGoesToTheOneSessionThatItFits(t *testing.T) {
	sessions := []*correlate.Session{
		{ID: "a", Facts: factsOf([]builder{answered("stdout", 0, 5000).blind(), answered("stdout", 6000, 9000).blind()})},
		{ID: "b", Facts: factsOf([]builder{answered("stdout", 7000, 9500).blind(), answered("stdout", 9600, 9900).blind()})},
	}
	loose := factsOf([]builder{presence("warnings", 0, 8000), warning("warnings", 1000, 503), warning("warnings", 8000, 429), warning("warnings", 99_000, 500)})
	final := correlate.Watermark{Final: true}
	if _, unowned := correlate.Share(agent, loose, sessions, final); len(unowned) != 2 {
		t.Errorf("unowned: %+v", unowned)
	}
	a, b := correlate.Settle(agent, *sessions[0], final, &follower{}), correlate.Settle(agent, *sessions[1], final, &follower{})
	parsertest.Expect(t, rowsOf(&a.Result), corpus.Row{"attempt": 2}, corpus.Row{"attempt": nil})
	parsertest.Expect(t, rowsOf(&b.Result), corpus.Row{"attempt": nil}, corpus.Row{"attempt": 1})
	if len(a.Retries) != 1 || len(b.Retries) != 0 {
		t.Errorf("retries: %+v and %+v", a.Retries, b.Retries)
	}
}
