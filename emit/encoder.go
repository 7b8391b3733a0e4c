// Package emit turns settled requests, retries, tools and prompts into batches of spans and log records.
//
// Package metrics does the same for totals, and package export delivers the batches.
package emit

import (
	"llmtail/correlate"
	"llmtail/emit/otlp"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// maxSpeakers bounds the cache of resources, which short-lived pods would fill without end.
const maxSpeakers = 1024

// Encoder writes spans and log records. The same results give the same bytes.
type Encoder struct {
	signals  Signals
	host     Host
	spans    *otlp.Builder
	records  *otlp.Builder
	speakers map[speakerKey]*speaker

	// Neighbouring items nearly always share their speaker.
	lastOrigin *fact.Origin
	last       *speaker
}

type speakerKey struct {
	agent, version string
	origin         fact.Origin
}

// speaker is one version of an agent in one place: its resources and its names.
type speaker struct {
	speakerKey
	spanResource, recordResource                         *otlp.Resource
	interaction, request, attempt, retry, tool, subagent string
}

// NewEncoder returns an Encoder that gives each batch to sink, which may keep it.
func NewEncoder(signals Signals, host Host, sink func(otlp.Batch)) *Encoder {
	return &Encoder{
		signals:  signals,
		host:     host,
		spans:    otlp.NewBuilder(otlp.Traces, sink),
		records:  otlp.NewBuilder(otlp.Logs, sink),
		speakers: map[speakerKey]*speaker{},
	}
}

// Add encodes a result. Batches leave as they fill, and the rest on Flush.
func (e *Encoder) Add(result *correlate.Result) {
	for i := range result.Requests {
		request := &result.Requests[i]
		numbers := timing.Of(request)
		if e.signals.Traces {
			e.requestSpans(request, &numbers)
		}
		if e.signals.Requests {
			e.requestRecord(request, &numbers)
		}
	}
	if e.signals.Logs {
		for i := range result.Retries {
			e.retryRecord(&result.Retries[i])
		}
	}
	if e.signals.Traces {
		e.surroundingSpans(result)
	}
}

// Flush gives out the batches that are not yet full.
func (e *Encoder) Flush() {
	e.spans.Flush()
	e.records.Flush()
}

func (e *Encoder) speakerOf(place *correlate.Place) *speaker {
	if place.Origin == e.lastOrigin && place.Agent == e.last.agent && place.Version == e.last.version {
		return e.last
	}
	key := speakerKey{place.Agent, place.Version, *place.Origin}
	key.origin.Path = ""
	s := e.speakers[key]
	if s == nil {
		if len(e.speakers) == maxSpeakers {
			clear(e.speakers)
		}
		s = e.newSpeaker(key)
		e.speakers[key] = s
	}
	e.lastOrigin, e.last = place.Origin, s
	return s
}

func (e *Encoder) newSpeaker(key speakerKey) *speaker {
	return &speaker{
		speakerKey:     key,
		spanResource:   e.host.agentResource(key.agent, key.version, &key.origin),
		recordResource: e.host.agentResource(key.agent, key.version, &key.origin),
		interaction:    key.agent + ".interaction",
		request:        key.agent + ".llm_request",
		attempt:        key.agent + ".llm_attempt",
		retry:          key.agent + ".api_retry",
		tool:           key.agent + ".tool",
		subagent:       key.agent + ".subagent",
	}
}

// describePlace writes the attributes that every span has.
func describePlace(a otlp.Attributes, place *correlate.Place) {
	a.Text("session.id", place.Session)
	a.Text("prompt_id", place.Prompt)
	a.Text("subagent_name", place.Subagent)
}

func describeFailure(a otlp.Attributes, failure fact.Error) {
	a.Text("error_type", failure.Class())
	a.Text("error_message", failure.Message)
	if failure.Status != 0 {
		a.Int("status_code", failure.Status)
	}
}

func describeTokens(a otlp.Attributes, tokens *fact.Tokens) {
	a.Number("input_tokens", tokens.Input)
	a.Number("cached_input_tokens", tokens.Cached)
	a.Number("output_tokens", tokens.Output)
}
