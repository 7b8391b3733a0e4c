package follow

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is the rest of a root below some folder, one glob for each level. What it names is wanted
// whole, so the empty pattern wants everything.
type pattern []string

const anyDepth = "**"

// wish is what patterns want of one entry of a folder.
type wish struct {
	// below is for the entry's own entries, should it be a folder.
	below  []pattern
	isFile bool
	// isNamed means that a pattern picked the entry out, so it may be a link.
	isNamed bool
}

func wishFor(patterns []pattern, name string) wish {
	var w wish
	for _, p := range patterns {
		w.add(p, name)
	}
	return w
}

func (w *wish) add(p pattern, name string) {
	switch {
	case len(p) == 0:
		w.isFile, w.below = true, addPattern(w.below, p)
	case p[0] == anyDepth:
		w.below = addPattern(w.below, p)
		w.add(p[1:], name)
	case matches(p[0], name):
		w.isFile, w.isNamed, w.below = w.isFile || len(p) == 1, true, addPattern(w.below, p[1:])
	case len(p) == 1 && matches(p[0], liveNameOf(name)):
		w.isFile = true
	}
}

func matches(glob, name string) bool { return glob == name || doublestar.MatchUnvalidated(glob, name) }

func addPattern(patterns []pattern, p pattern) []pattern {
	if slices.ContainsFunc(patterns, func(q pattern) bool { return slices.Equal(p, q) }) {
		return patterns
	}
	return append(patterns, p)
}
