package daemon

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
)

// maxPilesInUse is far more sessions than a host has in an hour.
const maxPilesInUse = 50_000

// owner is a user, a pod or a container.
type owner struct{ user, pod, container string }

func ownerOf(place *fact.Origin) owner { return owner{place.User, place.PodUID, place.ContainerID} }

func (p *pile) owner() owner {
	if len(p.places) == 0 {
		return owner{}
	}
	return ownerOf(p.places[0])
}

// makeRoom ends the waits of the oldest sessions of whoever has the most, if there are too many.
// It reports whether reading must wait until they have settled.
func (ps *piles) makeRoom() (isCrowded bool) {
	if len(ps.inUse) <= ps.maxInUse {
		return false
	}
	byOwner := map[owner][]*pile{}
	var most []*pile
	for _, p := range ps.inUse {
		o := p.owner()
		if byOwner[o] = append(byOwner[o], p); len(byOwner[o]) > len(most) {
			most = byOwner[o]
		}
	}
	slices.SortFunc(most, func(a, b *pile) int { return cmp.Or(cmp.Compare(a.touched, b.touched), cmp.Compare(a.last, b.last)) })
	for _, p := range most[:min(len(most), len(ps.inUse)-ps.maxInUse*3/4)] {
		p.isCrowdedOut = true
	}
	if !ps.hasWarnedOfCrowd {
		ps.hasWarnedOfCrowd = true
		ps.log.Warn("too many sessions are open at once, so the oldest of the busiest user or pod no longer wait for more lines", "limit", ps.maxInUse)
	}
	return true
}

// forgetIdle puts the piles that wait for nothing out of mind. They stay in the store.
func (ps *piles) forgetIdle() {
	ps.warmCount = 0
	for key, p := range ps.inUse {
		if p.touched.Add(warmFor) < ps.now {
			p.warm = nil
		}
		ps.warmCount += oneIf(p.warm != nil)
		if p.due == 0 && !p.hasNews && (p.isCrowdedOut || ps.isLongQuiet(p)) {
			delete(ps.inUse, key)
		}
	}
}

// isLongQuiet means that no log without session ids is likely to speak for the pile any more.
// The logs' clock may be wrong, so it only shortens the time.
func (ps *piles) isLongQuiet(p *pile) bool {
	isOldLog := p.last.Add(correlate.OpenWait) < ps.now
	return p.touched.Add(correlate.OpenWait) < ps.now || isOldLog && p.touched.Add(correlate.SourceWait) <= ps.now
}
