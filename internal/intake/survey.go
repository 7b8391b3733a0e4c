package intake

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"llmtail/internal/pipeline"
	"llmtail/internal/terminal"
	"llmtail/parsers"
)

// Survey sums up what became of the files.
type Survey struct {
	// Files were recognised, and Unknown files were not.
	Files, Unknown int
	// Skipped counts the records of recognised files by reason.
	Skipped [parsers.ReadingCount]int64
	// Found counts the files of each format.
	Found map[*parsers.Format]int

	refusals []string
	damaged  sample
	drifted  map[string]sample
}

// sample counts files and names one, which does not depend on the order of reading.
type sample struct {
	files int
	path  string
}

func (s sample) with(path string) sample {
	return sample{s.files + 1, min(cmp.Or(s.path, path), path)}
}

func (s sample) String() string {
	if s.files == 1 {
		return s.path
	}
	return s.path + " and " + terminal.Counted(s.files-1, "other file")
}

func (s *Survey) add(f *pipeline.File) {
	if len(f.Formats) == 0 {
		if f.Err != nil {
			return
		}
		if s.Unknown++; f.Named {
			s.refusals = append(s.refusals, fmt.Sprintf("%s was skipped: %s", f.Origin.Path, whyUnknown(f)))
		}
		return
	}
	s.Files++
	for reason, n := range f.Skipped {
		s.Skipped[reason] += n
	}
	if Losses(f.Skipped) != "" {
		s.damaged = s.damaged.with(f.Origin.Path)
	}
	if s.Found == nil {
		s.Found = map[*parsers.Format]int{}
	}
	for _, format := range f.Formats {
		if s.Found[format.Format]++; !format.Yield.Drifted() {
			continue
		}
		if s.drifted == nil {
			s.drifted = map[string]sample{}
		}
		writer := format.Agent.Name + " " + cmp.Or(format.Yield.Version, "of unknown version")
		s.drifted[writer] = s.drifted[writer].with(f.Origin.Path)
	}
}

// Unfound gives the agents with only those formats of which no file was found, whose switches are still worth naming.
func (s *Survey) Unfound(agents []*parsers.Agent) []*parsers.Agent {
	unfound := make([]*parsers.Agent, len(agents))
	for i, agent := range agents {
		unfound[i] = new(*agent)
		unfound[i].Formats = slices.DeleteFunc(slices.Clone(agent.Formats), func(f *parsers.Format) bool { return s.Found[f] > 0 })
	}
	return unfound
}

func whyUnknown(f *pipeline.File) string {
	switch losses := Losses(f.Skipped); {
	case losses != "":
		return "it has no readable record of a known format (" + losses + ")"
	case f.Lines == 0:
		return "it is empty"
	default:
		return "none of its lines is in the log format of a known agent; --formats adds a format of your own"
	}
}

// Losses lists the skipped records that may have mattered, as in "2 damaged, 1 too large", or is empty.
func Losses(skipped [parsers.ReadingCount]int64) string {
	var parts []string
	for reason := range parsers.ReadingCount {
		if reason.IsLoss() && skipped[reason] > 0 {
			parts = append(parts, terminal.Count(skipped[reason])+" "+strings.ReplaceAll(reason.String(), "_", " "))
		}
	}
	return strings.Join(parts, ", ")
}

// Warnings tells of named files that were not recognised, of skipped records and of formats that have drifted.
func (s *Survey) Warnings() []string {
	const mostRefusals = 10
	warnings := slices.Sorted(slices.Values(s.refusals))
	if extra := len(warnings) - mostRefusals; extra > 1 {
		warnings = append(warnings[:mostRefusals], fmt.Sprintf("%s more named files were skipped", terminal.Count(extra)))
	}
	if s.damaged.files > 0 {
		warning := fmt.Sprintf("skipped records (%s) in %s, so requests may be missing; `llmtail tap --no-follow FILE` shows the lines",
			Losses(s.Skipped), s.damaged)
		if s.Skipped[parsers.Undated] > 0 {
			warning += ". Undated records need a container runtime's timestamps, as `kubectl logs --timestamps` gives"
		}
		warnings = append(warnings, warning)
	}
	for _, writer := range slices.Sorted(maps.Keys(s.drifted)) {
		warnings = append(warnings, fmt.Sprintf("found answers but no requests in %s, written by %s; its format has probably changed, so look for a newer llmtail",
			s.drifted[writer], writer))
	}
	return warnings
}
