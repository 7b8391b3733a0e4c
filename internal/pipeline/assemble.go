package pipeline

import (
	"cmp"
	"slices"

	"llmtail/correlate"
)

// assemble sorts blocks into sessions. The order in which the files were read does not matter.
func assemble(blocks []*block, parents map[sessionKey]string) []*session {
	slices.SortStableFunc(blocks, func(a, b *block) int { return cmp.Compare(a.origin.Path, b.origin.Path) })
	var sessions []*session
	var loose []*block
	index := map[sessionKey]*session{}
	for _, b := range blocks {
		if b.session.id == "" {
			loose = append(loose, b)
			continue
		}
		key := topmost(b.session, parents)
		if index[key] == nil {
			index[key] = &session{sessionKey: key}
			sessions = append(sessions, index[key])
		}
		index[key].add(b)
	}
	sessions = append(sessions, share(loose, sessions)...)
	// Of a session and its fork, which begin together, the one that ends first is taken for the original.
	slices.SortStableFunc(sessions, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last), cmp.Compare(a.id, b.id))
	})
	return sessions
}

func topmost(key sessionKey, parents map[sessionKey]string) sessionKey {
	for range correlate.MaxAncestors {
		parent := parents[key]
		if parent == "" {
			break
		}
		key.id = parent
	}
	return key
}
