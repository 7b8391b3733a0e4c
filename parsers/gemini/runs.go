package gemini

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	// No run is started, killed and started again within quickestRestart.
	quickestRestart = 3 * fact.Second
	// After longestQuiet, the runs that have printed no result are taken for dead.
	longestQuiet = 10 * fact.Minute
	maxDoubted   = 128
)

// runs notices when several processes print to one container at once. Only a run's first line
// names its session, so the lines of such runs cannot be told apart.
type runs struct {
	// Open counts the runs without a result, some of which may have been killed.
	Open         int       `json:",omitzero"`
	Began, Spoke fact.Time `json:",omitzero"`
	// HasEnded means that a result has come since the latest run began.
	HasEnded bool `json:",omitzero"`
	// AreShared follows from two quick starts, and IsProven from a line after a result.
	AreShared, IsProven bool `json:",omitzero"`
	// Doubted is the attempts that were stated since a run began beside an open one.
	Doubted []stated `json:",omitempty"`
}

type stated struct {
	Key      fact.Key
	At       fact.Time
	Revision uint32
}

// see takes each event, and reports whether it shows for the first time that runs overlap.
func (r *runs) see(kind string, at fact.Time) (isNews bool) {
	overlaps := r.HasEnded && r.Open > 0
	if kind == "init" {
		if r.Open == 0 || r.HasEnded && !r.IsProven || at > r.Spoke.Add(longestQuiet) {
			*r = runs{}
		}
		overlaps = r.Open > 0 && at < r.Began.Add(quickestRestart)
		r.Open, r.Began, r.HasEnded, r.Doubted = r.Open+1, at, false, nil
	} else if r.IsProven = r.IsProven || overlaps; kind == "result" {
		r.Open, r.HasEnded = max(r.Open-1, 0), true
	}
	isNews = overlaps && !r.AreShared
	r.Spoke, r.AreShared = at, r.AreShared || overlaps
	return isNews
}

// doubt remembers an attempt that may have to be withdrawn.
func (r *runs) doubt(f *fact.Fact) {
	if r.Open > 1 || r.HasEnded && r.Open > 0 {
		r.Doubted = parsers.AppendBounded(r.Doubted, stated{f.Key, f.At, f.Revision}, maxDoubted)
	}
}
