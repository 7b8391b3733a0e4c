package correlate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"llmtail/parsers/fact"
)

// Files knows where one agent's sessions wrote. S stands for a session. The zero Files is empty.
type Files[S comparable] struct {
	files    []sessionFile[S]
	isSorted bool
}

type sessionFile[S any] struct {
	origin  *fact.Origin
	session S
}

// Add notes that a session wrote to a file.
func (x *Files[S]) Add(origin *fact.Origin, session S) {
	x.files, x.isSorted = append(x.files, sessionFile[S]{origin, session}), false
}

// Nearest lists the sessions that a log without session ids speaks for: those in its own
// container or, for a file, those under the nearest enclosing folder that has any.
func (x *Files[S]) Nearest(log *fact.Origin) []S {
	if own := x.Within(log); len(own) > 0 || log.Container != "" || log.ContainerID != "" {
		return own
	}
	for folder := path.Dir(log.Path); folder != "."; folder = path.Dir(folder) {
		if under := x.find(log, strings.TrimSuffix(folder, "/")+"/", strings.HasPrefix); len(under) > 0 || folder == path.Dir(folder) {
			return under
		}
	}
	return x.find(log, "", strings.HasPrefix)
}

// Within lists the sessions that wrote to the log itself.
func (x *Files[S]) Within(log *fact.Origin) []S {
	return x.find(log, log.Path, func(a, b string) bool { return a == b })
}

func (x *Files[S]) find(log *fact.Origin, first string, matches func(path, first string) bool) (sessions []S) {
	if !x.isSorted {
		slices.SortStableFunc(x.files, func(a, b sessionFile[S]) int { return cmp.Compare(a.origin.Path, b.origin.Path) })
		x.isSorted = true
	}
	isListed := map[S]bool{}
	i, _ := slices.BinarySearchFunc(x.files, first, func(f sessionFile[S], path string) int { return cmp.Compare(f.origin.Path, path) })
	for _, f := range x.files[i:] {
		if !matches(f.origin.Path, first) {
			break
		}
		if !isListed[f.session] && !differ(f.origin.User, log.User) && !differ(f.origin.PodUID, log.PodUID) {
			isListed[f.session], sessions = true, append(sessions, f.session)
		}
	}
	return sessions
}
