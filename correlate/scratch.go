package correlate

import (
	"slices"
	"sync"
)

// scratch is the bulk of what Settle needs only while it runs. It is reused to spare the garbage.
type scratch struct {
	chains []chain
	drafts []draft
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) release() {
	clear(s.chains)
	clear(s.drafts)
	s.chains, s.drafts = s.chains[:0], s.drafts[:0]
	scratches.Put(s)
}

// resize gives an emptied list n zero items.
func resize[T any](list *[]T, n int) []T {
	*list = slices.Grow(*list, n)[:n]
	return *list
}
