package otlp_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"llmtail/emit/emittest"
	"llmtail/emit/otlp"
)

// build makes items of random sizes under three resources. Each names its resource and its number.
func build(signal otlp.Signal, count int) (batches []otlp.Batch) {
	random := rand.New(rand.NewPCG(1, uint64(signal)))
	builder := otlp.NewBuilder(signal, func(b otlp.Batch) { batches = append(batches, b) })
	kinds := []otlp.MetricKind{otlp.Counter, otlp.Histogram, otlp.ExponentialHistogram}
	var resources []*otlp.Resource
	var metrics []*otlp.Metric
	for i, kind := range kinds {
		resources = append(resources, otlp.NewResource([]otlp.Attribute{{Key: "owner", Value: fmt.Sprint(i)}}))
		metrics = append(metrics, resources[i].Metric(kind, "m", "", "", false))
	}
	attributeFields := [otlp.SignalCount][3]otlp.Field{{9, 9, 9}, {6, 6, 6}, {7, 9, 1}}
	for n := range count {
		owner := random.IntN(len(resources))
		a := builder.Begin().Attributes(attributeFields[signal][owner])
		a.Text("owner", fmt.Sprint(owner))
		a.Int("n", n)
		a.Text("padding", strings.Repeat("x", random.IntN(1500)))
		if signal == otlp.Metrics {
			builder.AddPoint(metrics[owner])
		} else {
			builder.Add(resources[owner])
		}
	}
	builder.Flush()
	return batches
}

// numbers decodes batches, and checks their counts and the resource of each item.
func numbers(t *testing.T, batches ...otlp.Batch) (all []int64) {
	t.Helper()
	add := func(attributes, resource emittest.Attributes) {
		if all = append(all, attributes["n"].(int64)); attributes["owner"] != resource["owner"] {
			t.Fatalf("item %v of %v lies under %v", attributes["n"], attributes["owner"], resource)
		}
	}
	for _, batch := range batches {
		var r emittest.Received
		if err := r.Add(batch); err != nil {
			t.Fatal(err)
		}
		before := len(all)
		for _, item := range r.Spans {
			add(item.Attributes, item.Resource)
		}
		for _, item := range r.Records {
			add(item.Attributes, item.Resource)
		}
		for _, item := range r.Points {
			add(item.Attributes, item.Resource)
		}
		if len(all)-before != batch.Count || len(batch.Data) > otlp.MaxBatchBytes {
			t.Fatalf("a batch of %d bytes counts %d and holds %d", len(batch.Data), batch.Count, len(all)-before)
		}
	}
	return all
}

func TestBatchesAreBoundedAndHoldEachItemOnce(t *testing.T) {
	for signal := range otlp.SignalCount {
		batches, distinct := build(signal, 1000), map[int64]bool{}
		all := numbers(t, batches...)
		for _, n := range all {
			distinct[n] = true
		}
		if len(batches) < 3 || len(all) != 1000 || len(distinct) != 1000 {
			t.Errorf("%v: %d batches hold %d items, %d of them distinct", signal, len(batches), len(all), len(distinct))
		}
	}
}

func TestSplitKeepsItemsAndOrder(t *testing.T) {
	for signal := range otlp.SignalCount {
		for _, count := range []int{2, 3, 41} {
			whole := build(signal, count)[0]
			halves, err := whole.Split()
			if got, want := numbers(t, halves...), numbers(t, whole); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%v: got %v and %v, want %v", signal, got, err, want)
			}
		}
	}
}

func FuzzClean(f *testing.F) {
	for _, seed := range []string{"plain", "cut \xe2\x82", "\xff\xfe", "x" + strings.Repeat("é", 5000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := otlp.Clean(text)
		if !utf8.ValidString(got) || len(got) > 8<<10 || utf8.ValidString(text) && len(text) <= 2048 && got != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}
