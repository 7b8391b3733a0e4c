package fact

// Agent tells the correlator, as data, how far to trust each of an agent's logs and how to join them.
type Agent struct {
	// Name is the value of the agent field, and the prefix of its telemetry.
	Name    string
	Sources []Source
	// JoinWindow is how far apart two sources may date the same start or end.
	JoinWindow Millis
	// NoteWindow is how far a note may lie from the start or failure that it tells of.
	NoteWindow Millis
	// HiddenForks means that a fork may repeat history under a new session id with nothing to mark it.
	// A response id with the same end then counts only in the first session that has it.
	HiddenForks bool
}

// Source describes one kind of log.
type Source struct {
	Name string
	// TimingRank orders sources for times and outcomes, and IdentityRank for ids, names and tokens.
	// The lowest wins.
	TimingRank, IdentityRank int
	// Sees is whose requests the source tells of. A follower does not wait for it on the others.
	Sees Role
	// Witnesses is whose retries the source's warnings always show, so that silence means "no retry".
	Witnesses Role
	// Batched sources are written seconds late, so an id rests on them only as a last resort.
	Batched bool
}

// Source finds a source by name. An unknown one ranks last.
func (a *Agent) Source(name string) *Source {
	for i := range a.Sources {
		if a.Sources[i].Name == name {
			return &a.Sources[i]
		}
	}
	return &Source{Name: name, TimingRank: len(a.Sources) + 1, IdentityRank: len(a.Sources) + 1}
}
