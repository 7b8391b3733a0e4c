package correlate

import (
	"cmp"
	"slices"

	"llmtail/parsers/fact"
)

// resolve takes each remaining field of a request from its best evidence.
func (s *settling) resolve(d *draft) {
	d.Success, d.Side = d.outcome == fact.Success, d.role == fact.Side
	if d.hidesAttempts {
		d.Flags |= fact.Blind
	}
	for i := range d.Attempts[:len(d.Attempts)-1] {
		a := &d.Attempts[i]
		gap := d.Attempts[i+1].Start.Since(a.End)
		// A backoff that was cut short is not as long as the agent announced.
		if gap.Known && gap.Value >= 0 && (!a.DelayStated || a.Delay.Value > gap.Value+int64(s.agent.NoteWindow)) {
			a.Delay, a.DelayStated = gap, false
		}
	}
	s.resolveIdentity(d)
	s.resolveStream(d)
}

var noOrigin = &fact.Origin{}

func (s *settling) resolveIdentity(d *draft) {
	d.Agent, d.Session, d.ID = s.agent.Name, s.session, s.requestID(d)
	chains := d.chains
	if len(chains) > 1 {
		chains = slices.Clone(chains)
		slices.SortStableFunc(chains, func(a, b *chain) int { return cmp.Compare(a.source.IdentityRank, b.source.IdentityRank) })
	}
	for _, c := range chains {
		if last := c.last(); last.Outcome == d.outcome || last.Outcome == fact.Open {
			d.ResponseID, d.Tokens = cmp.Or(d.ResponseID, last.ResponseID), d.Tokens.Or(last.Tokens)
		}
		for _, f := range slices.Backward(c.attempts) {
			d.Model, d.Provider = cmp.Or(d.Model, f.Model), cmp.Or(d.Provider, f.Provider)
			d.take(f)
			if d.thread != "" {
				d.Subagent = cmp.Or(d.Subagent, f.Name)
			}
		}
	}
	d.Subagent, d.Origin = cmp.Or(d.Subagent, d.thread), cmp.Or(d.Origin, noOrigin)
}

// take fills what the place does not know yet.
func (p *Place) take(f *fact.Fact) {
	p.Prompt, p.Project, p.Version = cmp.Or(p.Prompt, f.Prompt), cmp.Or(p.Project, f.Project), cmp.Or(p.Version, f.Version)
	p.Origin = combineOrigins(p.Origin, f.Origin)
}

// combineOrigins joins, say, the user of a home folder with the pod of a container log.
func combineOrigins(a, b *fact.Origin) *fact.Origin {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b)
	}
	both := *a
	both.User = cmp.Or(a.User, b.User)
	if !differ(a.PodUID, b.PodUID) && !differ(a.Pod, b.Pod) {
		both.Namespace, both.Pod, both.PodUID = cmp.Or(a.Namespace, b.Namespace), cmp.Or(a.Pod, b.Pod), cmp.Or(a.PodUID, b.PodUID)
		both.Container, both.ContainerID = cmp.Or(a.Container, b.Container), cmp.Or(a.ContainerID, b.ContainerID)
	}
	if both == *a {
		return a
	}
	return &both
}

func (d *draft) promptID() string {
	for _, c := range d.chains {
		if id := c.last().Prompt; id != "" {
			return id
		}
	}
	return ""
}

// chainID is the id that a request gets if this chain has its earliest record.
func (s *settling) chainID(c *chain) ID {
	return ID(fact.KeyOf(s.agent.Name, s.session, c.thread).With(int64(c.first().Key)))
}

func (s *settling) requestID(d *draft) ID {
	if d.receipt != nil {
		return d.receipt.ID
	}
	for _, c := range d.chains {
		if len(d.chains) > 1 && s.past.retried[s.chainID(c)] != nil {
			// A retry has already left under this id.
			return s.chainID(c)
		}
	}
	return s.chainID(d.earliest())
}

// earliest is the chain with the request's first record, leaving aside sources that are written late.
func (d *draft) earliest() *chain {
	earliest := d.chains[0]
	for _, c := range d.chains[1:] {
		isTimelier := earliest.source.Batched && !c.source.Batched
		isEarlier := earliest.source.Batched == c.source.Batched && recorded(c.first()) < recorded(earliest.first())
		if isTimelier || isEarlier {
			earliest = c
		}
	}
	return earliest
}
