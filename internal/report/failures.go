package report

import (
	"cmp"
	"slices"
	"strings"

	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

const (
	// mostKinds is how many kinds of failure are named.
	mostKinds    = 3
	namelessKind = "failed attempt"
)

// failures counts retried attempts by kind, the commonest first.
type failures struct {
	kinds  []string
	counts map[string]int
	total  int
}

func retried(p *timing.Prompt) failures {
	f := failures{counts: map[string]int{}}
	for _, r := range p.Requests {
		for _, attempt := range r.Attempts[:len(r.Attempts)-1] {
			kind := kindOf(attempt.Error)
			if f.counts[kind]++; f.counts[kind] == 1 {
				f.kinds = append(f.kinds, kind)
			}
			f.total++
		}
	}
	slices.SortStableFunc(f.kinds, func(a, b string) int { return cmp.Compare(f.counts[b], f.counts[a]) })
	return f
}

// kindOf names a failure as a noun that can be counted.
func kindOf(e fact.Error) string {
	name := rows.Failure(e)
	switch lower := strings.ToLower(name); {
	case lower == "error":
		return namelessKind
	case name == lower && strings.Contains(name, "_"):
		return strings.ReplaceAll(name, "_", " ")
	case e.Status != 0 || strings.HasSuffix(lower, "error"):
		return name
	default:
		return name + " error"
	}
}

// brief is as in "3 retries: 11.5s (503, 429)".
func (f failures) brief(spent string) string {
	brief := terminal.Counted(f.total, "retry") + ": " + spent
	if named := slices.DeleteFunc(slices.Clone(f.kinds), func(kind string) bool { return kind == namelessKind }); len(named) > 0 {
		brief += " (" + strings.Join(named[:min(len(named), mostKinds)], ", ") + ")"
	}
	return brief
}

// words is as in "two 503s and their backoff".
func (f failures) words() string {
	var parts []string
	rest := f.total
	for i, kind := range f.kinds {
		count := f.counts[kind]
		if i == mostKinds-1 && len(f.kinds) > mostKinds {
			parts = append(parts, several(rest)+" other failures")
			break
		}
		if count > 1 {
			kind += "s"
		}
		parts, rest = append(parts, several(count)+" "+kind), rest-count
	}
	switch {
	case f.total == 1:
		return parts[0] + " and its backoff"
	case len(parts) == 1:
		return parts[0] + " and their backoff"
	default:
		return listed(parts) + ", and their backoff"
	}
}
