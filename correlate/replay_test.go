package correlate_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/pipeline"
	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/parsertest"
)

// numbered reads a log whose records are indices into a list of facts.
type numbered struct{ facts []builder }

func (p numbered) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	f := fact.Fact(p.facts[r.JSON.Get("fact").Int()])
	f.Revision--
	out.Emit(&f)
	return parsers.Understood
}

func TestALongSessionInWindowsEqualsTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var all []builder
	logs := map[string]*strings.Builder{"events": {}, "batches": {}, "stdout": {}, "debug": {}}
	for _, a := range simulate(random, 1200) {
		if err := json.NewEncoder(logs[a.Source]).Encode(map[string]int{"fact": len(all)}); err != nil {
			t.Fatal(err)
		}
		all = append(all, a.builder)
	}
	files := parsertest.Files{"copy": logs["events"].String()}
	for name, log := range logs {
		files[name] = log.String()
	}
	format := &parsers.Format{Recognise: func(*parsers.Record) bool { return true }, New: func() parsers.Parser { return numbered{all} }}

	var got correlate.Result
	var passed fact.Time
	windows := 0
	for r, horizon := range parsertest.Load(t, &parsers.Agent{Agent: *agent, Formats: []*parsers.Format{format}}, files).Sessions(pipeline.Filter{}) {
		for _, request := range r.Requests {
			if request.End() < passed || !slices.ContainsFunc(r.Prompts, func(g correlate.Group) bool { return g.Trace == request.Trace }) {
				t.Fatalf("the request that ends at %v comes after the horizon %v, or without its prompt", request.End(), passed)
			}
		}
		gather(&got, r)
		passed, windows = horizon, windows+1
	}
	if windows < 3 {
		t.Fatalf("%d facts took only %d windows", len(all), windows)
	}
	want := backfill(all...)
	if got, want := rowsOf(&got), rowsOf(want); !reflect.DeepEqual(got, want) {
		t.Errorf("the rows differ:\n%v", difference(got, want))
	}
	if got, want := idsOf(&got), idsOf(want); !slices.Equal(got, want) {
		t.Errorf("the ids differ:\n%v", difference(got, want))
	}
}
