package parsers

import (
	"llmtail/parsers/fact"
)

// Sink receives what a Decoder finds.
type Sink interface {
	// Fact lends a fact: copy it to keep it.
	Fact(agent *Agent, f *fact.Fact)
	// Skipped tells of a record that was not understood.
	Skipped(reason Reading)
}

// Explainer is a Sink that also wants to know which rules of a YAML format took a record.
type Explainer interface {
	// Explain gets words about the format, and none from the log.
	Explain(words string)
}

// presenceGap is the silence that splits the presence of a log that many sessions share.
const presenceGap = 5 * fact.Second

// Output takes a parser's facts.
type Output struct {
	agent    *Agent
	format   *Format
	sink     Sink
	scratch  fact.Fact
	presence fact.Fact
	yield    Yield
}

// Yield is what a file has shown and given so far.
type Yield struct {
	// Answers counts the records that show a model's answer, and Attempts the finished attempts stated.
	Answers, Attempts int `json:",omitzero"`
	// Version is the agent's, as last seen.
	Version string `json:",omitzero"`
	// InLocalTime says that times without a zone were read in llmtail's own.
	InLocalTime bool `json:",omitzero"`
}

// Drifted reports that the file shows answers but yields no requests, so its format has probably changed.
func (y Yield) Drifted() bool { return y.Answers > 0 && y.Attempts == 0 }

// Emit states a fact. To revise one, keep it, change it and emit it again: Emit counts its revisions.
func (o *Output) Emit(stated *fact.Fact) {
	stated.Revision++
	// The sink gets a copy, so that the parser's fact can stay on the stack.
	o.scratch = *stated
	f := &o.scratch
	if f.Source == "" {
		f.Source = o.format.Name
	}
	if f.Key == 0 {
		f.Key = fact.Key(f.At)
	}
	if f.Role == 0 {
		if f.Role = fact.Main; f.Thread != "" {
			f.Role = fact.Subagent
		}
	}
	if f.Kind == fact.Attempt && (f.Outcome == fact.Success || f.Outcome == fact.Failure) {
		o.yield.Attempts++
	}
	if f.Version != "" {
		o.yield.Version = f.Version
	}
	o.sink.Fact(o.agent, f)
}

// Explainer is nil unless someone is debugging.
func (o *Output) Explainer() Explainer {
	explainer, _ := o.sink.(Explainer)
	return explainer
}

// Answer notes a record that shows a model's answer, by a test looser than the one that makes an attempt.
func (o *Output) Answer(version string) {
	o.yield.Answers++
	if version != "" {
		o.yield.Version = version
	}
}

// AssumeLocalTime notes that a time has no zone, and that the format names none.
func (o *Output) AssumeLocalTime() { o.yield.InLocalTime = true }

// Alive notes that a source wrote for a session at a time. It is cheap, so call it for every dated record:
// a follower learns from it that the source has passed a request's end. source may be empty for the format's own.
func (o *Output) Alive(source, session string, at fact.Time) {
	if at == 0 {
		return
	}
	p := &o.presence
	isApart := session == "" && (at > p.End.Add(presenceGap) || at < p.Start.Add(-presenceGap))
	if p.Kind == 0 || p.Session != session || p.Source != source || isApart {
		o.flush()
		*p = fact.Fact{Kind: fact.Presence, Source: source, Session: session, At: at, Start: at, End: at}
	}
	p.Start, p.End = min(p.Start, at), max(p.End, at)
}

func (o *Output) flush() {
	if o.presence.Kind != 0 {
		o.presence.Key = fact.Key(o.presence.Start).With(int64(o.presence.End))
		o.Emit(&o.presence)
		o.presence.Kind = 0
	}
}
