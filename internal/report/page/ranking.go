package page

import (
	"cmp"
	"slices"

	"llmtail/timing"
)

// mostListed is how many requests the page lists.
const mostListed = 2000

// ranked is a request with the prompt that it is part of.
type ranked struct {
	request *timing.Request
	prompt  *timing.Prompt
	at      moment
}

// ranking keeps the slowest requests, slowest first.
type ranking []ranked

// slowerFirst ranks a request without a start by as much of it as the logs show.
func slowerFirst(a, b *timing.Request) int {
	return cmp.Or(cmp.Compare(b.End()-b.Began(), a.End()-a.Began()), cmp.Compare(b.End(), a.End()), cmp.Compare(a.ID, b.ID))
}

func (r *ranking) admits(request *timing.Request) bool {
	return len(*r) < mostListed || slowerFirst(request, (*r)[mostListed-1].request) < 0
}

// add takes a request that the ranking admits.
func (r *ranking) add(entry ranked) {
	at, _ := slices.BinarySearchFunc(*r, entry, func(a, b ranked) int { return slowerFirst(a.request, b.request) })
	*r = slices.Insert((*r)[:min(len(*r), mostListed-1)], at, entry)
}
