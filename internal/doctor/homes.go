package doctor

import (
	"context"
	"path/filepath"
	"slices"

	"llmtail/internal/daemon"
	"llmtail/internal/pipeline"
	"llmtail/internal/source"
	"llmtail/internal/source/follow"
	"llmtail/parsers"
)

// ExamineHomes is Examine for the paths and for the agents' folders in each account's home, under the rules by which run reads those.
func ExamineHomes(ctx context.Context, known []*parsers.Agent, paths []string, accounts []daemon.Account, filter pipeline.Filter) *Report {
	from := source.Input{Paths: slices.Clone(paths), Optional: true}
	// homeOf has no home for a path that was given, as that is trusted.
	homeOf := map[string]string{}
	for _, root := range daemon.UserRoots(known, accounts) {
		from.Paths, homeOf[root.Home] = append(from.Paths, root.Path), root.Home
	}
	for _, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			homeOf[absolute] = ""
		}
	}
	from.Check = func(path string) error {
		for folder := path; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			if home, isKnown := homeOf[folder]; home != "" {
				return follow.CheckWithin(home, path)
			} else if isKnown {
				break
			}
		}
		return nil
	}
	places := slices.Clone(paths)
	for _, account := range accounts {
		places = append(places, "the agents' folders in "+account.Home)
	}
	if len(accounts) == 0 {
		places = append(places, "no home, as none matches")
	}
	return examine(ctx, known, from, places, filter)
}
