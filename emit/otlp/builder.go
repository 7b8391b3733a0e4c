package otlp

import "slices"

// MaxBatchBytes bounds a batch, unless a single item is larger. It lies far below gRPC's usual
// 4 MiB, so that the same batch as JSON still fits the 1 MiB line that the Collector reads.
const MaxBatchBytes = 256 << 10

// The three kinds of export request share these field numbers.
const (
	requestResources   Field = 1
	resourceItself     Field = 1
	resourceAttributes Field = 1
	resourceScopes     Field = 2
	scopeItself        Field = 1
	scopeName          Field = 1
	scopeItems         Field = 2
)

// The fields of Metric, and of the Sum or histogram inside it.
const (
	metricName        Field = 1
	metricDescription Field = 2
	metricUnit        Field = 3

	dataPoints      Field = 1
	dataTemporality Field = 2
	dataMonotonic   Field = 3
)

// framingBytes is the most that the tags and lengths around one Resource or Metric can take.
const framingBytes = 32

// MetricKind is a metric's type, as the field of Metric that holds it.
type MetricKind Field

// The kinds of metric.
const (
	Counter              MetricKind = 7
	Histogram            MetricKind = 9
	ExponentialHistogram MetricKind = 10
)

// Resource is whom spans, records or metrics belong to. It serves one Builder.
type Resource struct {
	encoded []byte
	// own holds spans or records. Points are held by their Metric.
	own     section
	metrics []*Metric
}

// NewResource describes a resource.
func NewResource(attributes []Attribute) *Resource {
	var w Writer
	w.Attributes(resourceAttributes).Texts(attributes)
	return &Resource{encoded: w.Data}
}

// Metric is one metric of one Resource.
type Metric struct {
	resource *Resource
	kind     MetricKind
	// head and tail are the fields before and after the points.
	head, tail []byte
	points     section
}

// Metric describes a metric of the resource.
func (r *Resource) Metric(kind MetricKind, name, unit, description string, isDelta bool) *Metric {
	const delta, cumulative = 1, 2
	var head, tail Writer
	head.String(metricName, name)
	head.String(metricDescription, description)
	head.String(metricUnit, unit)
	if isDelta {
		tail.Varint(dataTemporality, delta)
	} else {
		tail.Varint(dataTemporality, cumulative)
	}
	if kind == Counter {
		tail.Varint(dataMonotonic, 1)
	}
	return &Metric{resource: r, kind: kind, head: head.Data, tail: tail.Data}
}

// section lists where, among a Builder's items, those of one Resource or Metric lie.
type section []struct{ start, end int }

// Builder gathers items of one signal, groups them by resource and gives them out in batches.
type Builder struct {
	signal Signal
	sink   func(Batch)

	items     Writer
	open      Mark
	committed int // the bytes of items that belong to the batch
	count     int
	overhead  int
	resources []*Resource
}

// NewBuilder returns a Builder that gives each full batch to sink, which may keep it.
func NewBuilder(signal Signal, sink func(Batch)) *Builder {
	return &Builder{signal: signal, sink: sink}
}

// Begin opens a span, log record or point. Write its fields, then call Add or AddPoint.
func (b *Builder) Begin() *Writer {
	if b.signal == Metrics {
		b.open = b.items.Begin(dataPoints)
	} else {
		b.open = b.items.Begin(scopeItems)
	}
	return &b.items
}

// Add closes the open span or log record.
func (b *Builder) Add(r *Resource) {
	b.close(r, 0)
	b.commit(&r.own)
}

// AddPoint closes the open point.
func (b *Builder) AddPoint(m *Metric) {
	size := len(m.head) + len(m.tail) + framingBytes
	b.close(m.resource, size)
	if len(m.points) == 0 {
		m.resource.metrics = append(m.resource.metrics, m)
		b.overhead += size
	}
	b.commit(&m.points)
}

// close ends the open item, and makes room for it and its resource.
func (b *Builder) close(r *Resource, extra int) {
	b.items.End(b.open)
	size := len(r.encoded) + framingBytes
	if len(b.items.Data)+b.overhead+size+extra > MaxBatchBytes {
		b.Flush()
	}
	if len(r.own) == 0 && len(r.metrics) == 0 {
		b.resources = append(b.resources, r)
		b.overhead += size
	}
}

func (b *Builder) commit(s *section) {
	end := len(b.items.Data)
	if last := len(*s) - 1; last >= 0 && (*s)[last].end == b.committed {
		(*s)[last].end = end
	} else {
		*s = append(*s, struct{ start, end int }{b.committed, end})
	}
	b.committed = end
	b.count++
}

// Flush gives out what has been added, if anything.
func (b *Builder) Flush() {
	if b.count == 0 {
		return
	}
	out := Writer{Data: make([]byte, 0, b.committed+b.overhead)}
	for _, r := range b.resources {
		b.writeResource(&out, r)
	}
	batch := Batch{Signal: b.signal, Count: b.count, Data: out.Data}
	b.items.Data = slices.Delete(b.items.Data, 0, b.committed)
	b.resources, b.committed, b.count, b.overhead = b.resources[:0], 0, 0, 0
	b.sink(batch)
}

func (b *Builder) writeResource(out *Writer, r *Resource) {
	resource := out.Begin(requestResources)
	out.Bytes(resourceItself, r.encoded)
	items := out.Begin(resourceScopes)
	scope := out.Begin(scopeItself)
	out.String(scopeName, "llmtail")
	out.End(scope)
	b.drain(out, &r.own)
	for _, m := range r.metrics {
		metric := out.Begin(scopeItems)
		out.Raw(m.head)
		data := out.Begin(Field(m.kind))
		b.drain(out, &m.points)
		out.Raw(m.tail)
		out.End(data)
		out.End(metric)
	}
	r.metrics = r.metrics[:0]
	out.End(items)
	out.End(resource)
}

func (b *Builder) drain(out *Writer, s *section) {
	for _, run := range *s {
		out.Raw(b.items.Data[run.start:run.end])
	}
	*s = (*s)[:0]
}
