package metrics

import (
	"fmt"

	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
)

// subject is whose requests a series counts. Equal subjects are one pointer.
type subject struct {
	Agent string
	// Attributes is the model and the point attributes, as far as they are known.
	Attributes []otlp.Attribute
}

func (s subject) name() string { return fmt.Sprintf("%q", s) }

var overflowAttributes = []otlp.Attribute{{Key: "otel.metric.overflow", Value: "true"}}

type seriesKey struct {
	subject    *subject
	instrument instrument
	// part is the value of the instrument's partKey.
	part      string
	errorType string
}

type series struct {
	seriesKey
	total value
	// sent is what delta points have already told of.
	sent value
	// exemplar is the slowest recent request, and isNew until a point has carried it.
	exemplar exemplar
	// start is the time of the zero point. A follower's is unknown until that point has been delivered.
	start fact.Time
	// created is just before the first request, by its log's clock.
	created fact.Time
	// encoded caches the point without its time and exemplar. It is empty when out of date.
	encoded []byte
	// lastStep is the last step at which a Timeline writes the series, and changes what it has yet to add.
	lastStep int
	changes  []change
	// isListed says that the series is in its owner's list of those to save or to write.
	isListed bool
}

type exemplar struct {
	at           fact.Time
	milliseconds int64
	trace        correlate.TraceID
	span         correlate.ID
	isNew        bool
}

func (s *sample) exemplar(milliseconds int64) exemplar {
	return exemplar{at: s.at, milliseconds: milliseconds, trace: s.trace, span: s.id, isNew: true}
}

// add counts one value. A new exemplar gives way only to a slower one, or once it is older than keep.
func (s *series) add(observed exemplar, keep fact.Millis) {
	kind := instruments[s.instrument].kind
	s.total.add(kind, observed.milliseconds)
	s.encoded = s.encoded[:0]
	if old := &s.exemplar; kind == otlp.ExponentialHistogram &&
		(!old.isNew || observed.milliseconds > old.milliseconds || observed.at > old.at.Add(keep)) {
		*old = observed
	}
}

// attributes lists those of the series' points. Some may be empty.
func (s *series) attributes(mode string) []otlp.Attribute {
	return append(append(make([]otlp.Attribute, 0, 8),
		otlp.Attribute{Key: "agent", Value: s.subject.Agent},
		otlp.Attribute{Key: "llmtail.mode", Value: mode},
		otlp.Attribute{Key: instruments[s.instrument].partKey, Value: s.part},
		otlp.Attribute{Key: "error.type", Value: s.errorType},
	), s.subject.Attributes...)
}

// maxPlaces bounds the cache of subjects by place, which short-lived pods would fill without end.
const maxPlaces = 4096

// subjectsPerSeries bounds the subjects. They outnumber the series, which a Timeline forgets each day.
const subjectsPerSeries = 5

// registry finds the series of a request.
type registry struct {
	*resolved
	subjects map[string]*subject
	byPlace  map[placeKey]*subject
	byKey    map[seriesKey]*series
	// all is in order of appearance.
	all []*series
}

type placeKey struct {
	agent, model string
	origin       *fact.Origin
}

func newRegistry(options *resolved) registry {
	return registry{resolved: options, subjects: map[string]*subject{}, byPlace: map[placeKey]*subject{}, byKey: map[seriesKey]*series{}}
}

// samples gives one for each request and retry.
func (r *registry) samples(result *correlate.Result, take func(sample)) {
	for i := range result.Requests {
		request := &result.Requests[i]
		take(requestSample(request, r.subjectOf(&request.Place, request.Model)))
	}
	for i := range result.Retries {
		retry := &result.Retries[i]
		take(retrySample(retry, r.subjectOf(&retry.Place, retry.Model)))
	}
}

func (r *registry) subjectOf(place *correlate.Place, model string) *subject {
	key := placeKey{place.Agent, model, place.Origin}
	if s := r.byPlace[key]; s != nil {
		return s
	}
	attributes := []otlp.Attribute{{Key: "model", Value: otlp.Clean(model)}}
	described := r.Host.Describe(place.Origin)
	for _, name := range r.PointAttributes {
		if text := described[name]; text != "" {
			attributes = append(attributes, otlp.Attribute{Key: name, Value: otlp.Clean(text)})
		}
	}
	if len(r.byPlace) == maxPlaces {
		clear(r.byPlace)
	}
	s := r.subjects[subject{place.Agent, attributes}.name()]
	if s == nil {
		if len(r.subjects) >= subjectsPerSeries*r.MaxSeries {
			attributes = overflowAttributes
		}
		s = r.intern(subject{place.Agent, attributes})
	}
	r.byPlace[key] = s
	return s
}

func (r *registry) intern(s subject) *subject {
	name := s.name()
	if r.subjects[name] == nil {
		r.subjects[name] = &s
	}
	return r.subjects[name]
}

// find makes the series if need be. At the cap it gives the agent's overflow series, so that sums stay right.
func (r *registry) find(key seriesKey) *series {
	if s := r.byKey[key]; s != nil {
		return s
	}
	if len(r.all) >= r.MaxSeries {
		key.subject, key.errorType = r.intern(subject{key.subject.Agent, overflowAttributes}), ""
		if s := r.byKey[key]; s != nil {
			return s
		}
	}
	return r.create(key)
}

func (r *registry) create(key seriesKey) *series {
	s := &series{seriesKey: key}
	r.byKey[key] = s
	r.all = append(r.all, s)
	return s
}

func (r *registry) forgetSeries() {
	clear(r.byKey)
	r.all = nil
}
