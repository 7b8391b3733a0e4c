package intake

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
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
	zoneless sample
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
	if slices.ContainsFunc(f.Formats, func(r parsers.Recognised) bool { return r.Yield.InLocalTime }) {
		s.zoneless = s.zoneless.with(f.Origin.Path)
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

var (
	jsonArray = regexp.MustCompile(`^\[\s*(\{|$)`)
	// linePrefix is that of kubectl, docker compose or journalctl.
	linePrefix = regexp.MustCompile(`^(\[pod/\S+\]|[\w.-]+ +\||\w{3} [ \d]\d [\d:]{8} \S+ \S+\[\d+\]:) `)
)

func whyUnknown(f *pipeline.File) string {
	switch losses := Losses(f.Skipped); {
	case losses != "":
		return "it has no readable record of a known format (" + losses + ")"
	case f.Lines == 0:
		return "it is empty"
	case jsonArray.MatchString(f.Opening):
		return "it is one JSON array, and a log is a series of records; `jq -c '.[]' FILE` makes one of it"
	case linePrefix.MatchString(f.Opening):
		return "its lines begin with the name of their source; save each source by itself, as `kubectl logs --timestamps` without --prefix, " +
			"`docker logs --timestamps` or `journalctl -o cat` does"
	case strings.TrimSpace(f.Opening) == "{":
		return "it is cut or malformed JSON, or not in the log format of a known agent; --formats adds a format of your own"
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
		if s.Skipped[parsers.UnclearTime] > 0 {
			warning += ". A time needs its zone, as in 2027-01-02T15:04:05Z; a YAML format may set time_format and time_zone instead"
		}
		warnings = append(warnings, warning)
	}
	if s.zoneless.files > 0 {
		warnings = append(warnings, fmt.Sprintf("the times in %s have no zone, and were read as local times; if they are not, set TZ, or time_zone in the YAML format", s.zoneless))
	}
	for _, writer := range slices.Sorted(maps.Keys(s.drifted)) {
		warnings = append(warnings, fmt.Sprintf("found answers but no requests in %s, written by %s; its format has probably changed, so look for a newer llmtail",
			s.drifted[writer], writer))
	}
	return warnings
}
