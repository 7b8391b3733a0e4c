package correlate

import "llmtail/parsers/fact"

// resolveStream dates the final attempt's chunks.
func (s *settling) resolveStream(d *draft) {
	var known fact.Flags
	for _, c := range d.chains {
		known |= c.last().Flags
	}
	d.Flags |= known & fact.Unstreamed
	details := d.notesOf(fact.Detail)
	for _, note := range details {
		if note.ResponseID != "" && note.ResponseID != d.ResponseID {
			continue
		}
		if d.Success {
			d.Tokens = d.Tokens.Or(note.Tokens)
		}
		// What the agent measured beats the stamp on a line.
		if note.Start != 0 && note.ResponseID != "" {
			s.takeStream(d, note, known)
		}
	}
	for _, c := range d.chains {
		s.takeStream(d, c.last(), known)
	}
	var guesses []*fact.Fact
	for _, note := range details {
		switch {
		case note.Start != 0 && d.attemptStarting(note.Start, s.agent.NoteWindow) == len(d.Attempts)-1:
			s.takeStream(d, note, known)
		case note.Start == 0 && max(note.FirstByte, note.FirstChunk) >= d.finalBegan():
			guesses = append(guesses, note)
		}
	}
	if len(guesses) == 1 && !d.doubtsAny(fact.Detail) {
		s.takeStream(d, guesses[0], known)
	}
}

// finalBegan is the earliest that the final attempt can have begun.
func (d *draft) finalBegan() fact.Time {
	if n := len(d.Attempts); n > 1 {
		return max(d.Attempts[n-1].Start, d.Attempts[n-2].Start, d.Attempts[n-2].End)
	}
	return max(d.Attempts[0].Start, 1)
}

// takeStream fills in the chunk times that a fact has and the request still lacks. known is the flags of all its chains.
func (s *settling) takeStream(d *draft, f *fact.Fact, known fact.Flags) {
	start, began := d.Final().Start, d.finalBegan()
	// A time that the agent measured from its own start carries over to the start that was chosen.
	date := func(t fact.Time, stated fact.Flags) (fact.Time, fact.Flags) {
		if f.Flags.Has(stated) && isWithin(f.Start, start, s.agent.JoinWindow) {
			return t.Add(fact.Millis(start - f.Start)), stated
		}
		return t, 0
	}
	if at, stated := date(f.FirstByte, fact.StatedFirstByte); d.FirstByte == 0 && at >= began {
		d.FirstByte, d.Flags = at, d.Flags|stated
	}
	if known.Has(fact.Unstreamed) || f.Flags.Has(fact.MayMissReasoning) && !known.Has(fact.NoReasoning) {
		return
	}
	at, stated := date(f.FirstChunk, fact.StatedFirstChunk)
	if at < began {
		if at != 0 && len(d.Attempts) == 1 && len(d.chains) == 1 {
			// The log contradicts itself. Timing drops the number and counts it.
			d.FirstChunk = at
		}
		return
	}
	if d.FirstChunk == 0 {
		d.FirstChunk, d.Flags = at, d.Flags|stated
	}
	if d.FirstAnswer == 0 && f.FirstAnswer != 0 {
		if d.FirstAnswer = d.FirstChunk; f.FirstAnswer > f.FirstChunk {
			d.FirstAnswer = max(d.FirstChunk, f.FirstAnswer)
		}
	}
	d.MaxGap = d.MaxGap.Or(f.MaxGap)
}
