package parsers

import (
	"encoding/json"
	"fmt"
)

type savedReader struct {
	Agent, Format string
	// Current says which streams the reader holds.
	Current [2]bool
	Yield   Yield           `json:",omitzero"`
	Parser  json.RawMessage `json:",omitzero"`
}

// State saves what the decoder must remember to go on after the lines read so far. It holds no content,
// and is empty for a file that was not recognised. Call Flush first.
func (d *Decoder) State() ([]byte, error) {
	if len(d.readers) == 0 {
		return nil, nil
	}
	saved := make([]savedReader, len(d.readers))
	for i, r := range d.readers {
		parser, err := json.Marshal(r.parser)
		if err != nil {
			return nil, fmt.Errorf("save the %s parser of %s: %w", r.out.format.Name, r.out.agent.Name, err)
		}
		current := [2]bool{d.current[Stdout] == r, d.current[Stderr] == r}
		saved[i] = savedReader{r.out.agent.Name, r.out.format.Name, current, r.out.yield, parser}
	}
	return json.Marshal(saved)
}

// Restore puts a new decoder where State left off. A format that no longer exists is forgotten.
func (d *Decoder) Restore(state []byte) error {
	if len(state) == 0 {
		return nil
	}
	var saved []savedReader
	if err := json.Unmarshal(state, &saved); err != nil {
		return fmt.Errorf("restore parsers: %w", err)
	}
	for _, s := range saved {
		r := d.readerNamed(s.Agent, s.Format)
		if r == nil {
			continue
		}
		r.out.yield = s.Yield
		for stream, isCurrent := range s.Current {
			if isCurrent {
				d.current[stream] = r
			}
		}
		if r.parser == nil {
			continue
		}
		if err := json.Unmarshal(s.Parser, r.parser); err != nil {
			return fmt.Errorf("restore the %s parser of %s: %w", s.Format, s.Agent, err)
		}
	}
	return nil
}

func (d *Decoder) readerNamed(agentName, formatName string) *reader {
	for _, agent := range d.agents {
		for _, format := range agent.Formats {
			if agent.Name == agentName && format.Name == formatName {
				return d.reader(agent, format)
			}
		}
	}
	return nil
}
