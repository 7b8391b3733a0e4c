package yamlformat

import (
	"cmp"

	"github.com/expr-lang/expr/vm"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// parser applies a log's rules to the records of one file.
type parser struct {
	Memory memory `json:",omitzero"`
	Lanes  lanes  `json:",omitzero"`
	// Tools are the calls that have begun and not ended, oldest first.
	Tools []openTool `json:",omitzero"`

	log   *log
	scope scope
	// rule, out and at belong to the event in hand.
	rule *rule
	out  *parsers.Output
	at   fact.Time
	// quoted holds a raw chunk that the log writes as text.
	quoted *jsonview.Document
}

// memory has no room for content: it holds the labels that requests carry anyway, and numbers.
type memory struct {
	Labels  [lastLabel + 1]string `json:",omitzero"`
	Numbers map[string]float64    `json:",omitzero"`
}

func newParser(g *log) *parser {
	p := &parser{log: g}
	p.scope = scope{memory: &p.Memory, machine: &vm.VM{}}
	return p
}

// Parse applies every rule that picks the record, in order.
func (p *parser) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	s := &p.scope
	s.record, s.ofLine, p.out = r, captures{}, out
	if p.log.isText {
		r.Text = asSeen(r.Text)
	}
	reading, explainer := parsers.Foreign, out.Explainer()
	for i := range p.log.rules {
		p.rule, s.hasFailed = &p.log.rules[i], false
		if !p.picks() {
			if explainer != nil && s.hasFailed {
				explainer.Explain(p.place() + " passed over, as its `if` failed on this record")
			}
			continue
		}
		p.remember()
		if explainer != nil && (p.rule.event != noEvent || p.rule.remember != nil) {
			explainer.Explain(p.explanation())
		}
		result := p.apply()
		if p.rule.event == copyEvent || p.rule.event == skipEvent {
			return result
		}
		if !reading.IsLoss() {
			reading = result
		}
	}
	return reading
}

func (p *parser) picks() bool {
	s, r := &p.scope, p.rule
	if p.log.isText {
		if s.ofRule = (captures{}); r.pattern != nil {
			if s.ofRule = r.pattern.find(s.record.Text); s.ofRule.at == nil {
				return false
			}
		}
		if common := p.log.pattern; common != nil {
			if s.ofLine.pattern == nil {
				s.ofLine = common.find(s.record.Text)
			}
			if s.ofLine.at == nil {
				return false
			}
		}
	}
	return r.match.hold(s) && (r.condition == nil || r.condition(s).holds())
}

func (p *parser) remember() {
	for _, m := range p.rule.remember {
		v := m.get.from(&p.scope)
		if m.isLabel {
			p.Memory.Labels[m.label] = p.scope.record.Keep(labelOf(m.label, v))
		} else if n, isKnown := p.rememberable(v); !isKnown {
			delete(p.Memory.Numbers, m.name)
		} else if p.Memory.Numbers == nil {
			p.Memory.Numbers = map[string]float64{m.name: n}
		} else {
			p.Memory.Numbers[m.name] = n
		}
	}
}

// rememberable makes a number of a number, a time or a yes or no.
func (p *parser) rememberable(v value) (n float64, isKnown bool) {
	if n, isNumber := v.number(); isNumber {
		return n, true
	}
	if isTrue, isFlag := v.flag(); isTrue {
		return 1, true
	} else if isFlag {
		return 0, true
	}
	t := p.log.clock.read(v)
	return float64(t), t != 0
}

func (p *parser) apply() parsers.Reading {
	switch p.rule.event {
	case noEvent:
		return parsers.Understood
	case copyEvent:
		return parsers.Copied
	case skipEvent:
		return parsers.Incomplete
	case answerEvent:
		p.out.Answer(p.keep(version))
		return parsers.Understood
	}
	if written := p.get(timeField); !written.isAbsent() {
		var isLocal bool
		if p.at, isLocal = p.log.clock.readZoned(written); p.at == 0 {
			return parsers.UnclearTime
		} else if isLocal {
			p.out.AssumeLocalTime()
		}
	} else if p.at = p.scope.record.Stamp; p.at == 0 && p.rule.fields[timeField] != nil {
		return parsers.Incomplete
	} else if p.at == 0 {
		return parsers.Undated
	}
	if p.log.hasSiblings {
		p.out.Alive("", p.keep(sessionID), p.at)
	}
	switch p.rule.event {
	case requestEvent:
		return p.request()
	case chunkEvent:
		p.chunk()
	case retryEvent:
		p.retry()
	case endEvent:
		p.end()
	case promptEvent:
		p.Lanes.forget(p.caller())
		p.mark(fact.Prompt)
	case promptEndEvent:
		p.mark(fact.Ended)
	case toolStartEvent:
		p.startTool()
	case toolEndEvent:
		return p.endTool()
	}
	return parsers.Understood
}

func (p *parser) get(f field) value { return p.rule.fields[f].from(&p.scope) }

func labelOf(f field, v value) string {
	if f == project {
		v = value{word: parsers.Project(v.text())}
	}
	return v.label()
}

// label reads an id or a name, or recalls it. It borrows the line's memory.
func (p *parser) label(f field) string {
	if get := p.rule.fields[f]; get != nil {
		if v := get(&p.scope); !v.isAbsent() {
			return labelOf(f, v)
		}
	}
	if f <= lastLabel {
		return p.Memory.Labels[f]
	}
	return ""
}

func (p *parser) keep(f field) string { return p.scope.record.Keep(p.label(f)) }

// fact begins a fact about the event in hand.
func (p *parser) fact(kind fact.Kind) fact.Fact {
	f := fact.Fact{
		Kind: kind, At: p.at, Session: p.keep(sessionID), Prompt: p.keep(promptID), Thread: p.keep(subagent),
		Project: p.keep(project), Version: p.keep(version),
	}
	if f.Session == "" && !p.log.hasSiblings {
		// No other log can name the session, and a neighbouring session must not take the fact for its own.
		f.Session = f.Prompt
	}
	return f
}

func (p *parser) mark(kind fact.Kind) {
	f := p.fact(kind)
	f.Key = fact.KeyOf(f.Prompt).With(int64(p.at))
	p.out.Emit(&f)
}

// statedStart is when the record says that its work began, and whether it says so by a measured duration.
func (p *parser) statedStart() (start fact.Time, isMeasured bool) {
	if start = p.log.clock.read(p.get(startTime)); start != 0 || p.rule.event == requestEvent {
		return start, false
	}
	if took := p.get(duration).count(); took.Known && took.Value < int64(p.at) {
		return p.at.Add(fact.Millis(-took.Value)), true
	}
	return 0, false
}

// outcome believes a stated success or failure, and otherwise takes any sign of an error for a failure.
func (p *parser) outcome() fact.Outcome {
	isSuccess, isStated := p.get(success).flag()
	if !isStated {
		isSuccess = p.get(statusCode).count().Value < 400 && !p.get(errorMessage).holds() && !p.get(errorType).holds()
	}
	if isSuccess {
		return fact.Success
	}
	return fact.Failure
}

func (p *parser) failure() fact.Error {
	message := p.get(errorMessage).text()
	status := cmp.Or(int(p.get(statusCode).count().Value), fact.LeadingStatus(message))
	return fact.NewError(status, p.get(errorType).text(), message)
}
