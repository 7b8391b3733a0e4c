package daemon

import (
	"cmp"
	"log/slog"
	"slices"

	"llmtail/correlate"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

const (
	// parcelFacts bounds a parcel, and sliceFacts what the correlator gets at once.
	parcelFacts = 1 << 10
	sliceFacts  = 1 << 15
	// pileStamps is the size of the two times that open a stored pile.
	pileStamps = 2 * numberBytes
	// maxPileBytes bounds what one session can leave unsettled. No real one comes near it.
	maxPileBytes = 2 << 20
	// A small pile stays decoded for warmFor after its last news.
	maxWarmBytes, maxWarmPiles = 16 << 10, 512
	warmFor                    = 2 * fact.Second
)

// piles keeps facts in the store until they settle. Memory holds only a note of the piles in use.
type piles struct {
	store *store.Store
	log   *slog.Logger
	inUse map[fact.Key]*pile
	// now is the time of the running step.
	now fact.Time
	// isFinal says that no more facts will come, so nothing waits.
	isFinal bool
	// open takes facts for as long as they are for one pile.
	open   parcel
	serial uint64
	// taken holds the facts that take last lent.
	taken []fact.Fact
	// inboxBytes is the size of the packed facts in all inboxes.
	inboxBytes int
	// maxInUse bounds inUse and maxBytes a pile, give or take what one step reads.
	maxInUse, maxBytes int
	warmCount          int
	hasWarnedOfCrowd   bool
}

func loadPiles(s *store.Store, log *slog.Logger, now fact.Time) *piles {
	ps := &piles{store: s, log: log, inUse: map[fact.Key]*pile{}, now: now, maxInUse: maxPilesInUse, maxBytes: maxPileBytes}
	for _, value := range s.Scan(pileTable, nil, nil) {
		touched, due := fact.Time(numberAt(value, 0)), fact.Time(numberAt(value, 1))
		if due == 0 && touched.Add(correlate.OpenWait) < now {
			continue
		}
		if e, _, err := openParcel(value[pileStamps:]); ps.isSound(err) {
			p := ps.use(e.pileName)
			p.cover(&e)
			p.touched, p.due = touched, due
		}
	}
	for key, value := range s.Scan(inboxTable, nil, nil) {
		ps.serial = max(ps.serial, numberAt(key, 1))
		if e, packed, err := openParcel(value); ps.isSound(err) {
			ps.announce(&e, len(packed))
		}
	}
	return ps
}

// isSound logs the error of a record that cannot be encoded or decoded, if there is one.
// The record's checksum has held, so only a bug can cause it.
func (ps *piles) isSound(err error) bool {
	if err != nil {
		ps.log.Error("left out a record of the state, so a request may be missing; please report this", "error", err)
	}
	return err == nil
}

func (ps *piles) use(name pileName) *pile {
	key := name.key()
	p := ps.inUse[key]
	if p == nil {
		p = &pile{pileName: name, isChild: ps.store.Get(linkTable, numberKey(uint64(key))) != nil}
		ps.inUse[key] = p
	}
	return p
}

// announce notes a parcel that has entered a pile's inbox.
func (ps *piles) announce(e *envelope, size int) {
	ps.inboxBytes += size
	p := ps.use(e.pileName)
	p.cover(e)
	p.touched, p.hasNews = ps.now, true
}

func (ps *piles) needsWork(p *pile) bool {
	return p.hasNews || p.due != 0 && (p.due <= ps.now || ps.isFinal || p.isCrowdedOut)
}

// add puts a fact in a pile's inbox. It is there after flush.
func (ps *piles) add(name pileName, f *fact.Fact) {
	if name != ps.open.pileName || ps.open.count == parcelFacts {
		ps.flush()
		ps.open.pileName = name
	}
	ps.open.add(f)
}

func (ps *piles) flush() {
	if ps.open.count == 0 {
		return
	}
	if value, err := ps.open.appendTo(nil); ps.isSound(err) {
		ps.serial++
		ps.store.Put(inboxTable, numberKey(uint64(ps.open.key()), ps.serial), value)
		ps.announce(&ps.open.envelope, len(ps.open.packed))
	}
	ps.open.reset()
}

// delivery is one parcel in an inbox.
type delivery struct {
	envelope
	serial uint64
	packed []byte
}

func (ps *piles) inbox(p *pile) (deliveries []delivery) {
	for key, value := range ps.store.Scan(inboxTable, p.storeKey(), nil) {
		if e, packed, err := openParcel(value); ps.isSound(err) {
			deliveries = append(deliveries, delivery{e, numberAt(key, 1), packed})
		}
	}
	return deliveries
}

// read gives what the correlator last left of a pile, with the facts of some deliveries.
func (ps *piles) read(p *pile, deliveries []delivery, buffer []fact.Fact) correlate.Session {
	var session correlate.Session
	if p.warm != nil {
		session = *p.warm
	} else if value := ps.store.Get(pileTable, p.storeKey()); value != nil {
		if e, packed, err := openParcel(value[pileStamps:]); ps.isSound(err) {
			p.cover(&e)
			p.isStored, p.isOverfull = true, len(value) > ps.maxBytes
			session, deliveries = e.Rest, slices.Insert(deliveries, 0, delivery{envelope: e, packed: packed})
		}
	}
	count, origins := len(session.Facts), originSet{}
	for i := range deliveries {
		count += deliveries[i].count()
	}
	session.ID, session.Facts = p.Session, append(slices.Grow(buffer[:0], count), session.Facts...)
	for i := range deliveries {
		var err error
		session.Facts, err = deliveries[i].unpack(session.Facts, deliveries[i].packed, origins)
		ps.isSound(err)
	}
	return session
}

// peek gives a pile with those facts of its inbox that may concern a span of the logs' time.
func (ps *piles) peek(p *pile, from, to fact.Time) correlate.Session {
	return ps.read(p, slices.DeleteFunc(ps.inbox(p), func(d delivery) bool { return d.Last < from || d.First > to }), nil)
}

// take gives a pile with the facts of its inbox, which it removes, and the time to judge them at.
//
// Of a huge inbox it takes only the oldest slice, and the pile still has news. The slices are then
// judged as if each fact had been seen when it was written, so that the waits at their edges hold.
func (ps *piles) take(p *pile) (correlate.Session, correlate.Watermark) {
	deliveries, edge := oldestSlice(ps.inbox(p))
	session, mark := ps.read(p, deliveries, ps.taken), correlate.Watermark{Now: ps.now}
	ps.taken = session.Facts
	taken := 0
	for _, d := range deliveries {
		ps.store.Delete(inboxTable, numberKey(uint64(p.key()), d.serial))
		taken, ps.inboxBytes = taken+d.count(), ps.inboxBytes-len(d.packed)
	}
	if p.hasNews = edge != 0; p.hasNews {
		replayed := func(t fact.Time) fact.Time { return max(ps.now-(p.last-t), 1) }
		for i := max(len(session.Facts)-taken, 0); i < len(session.Facts); i++ {
			session.Facts[i].Seen = replayed(session.Facts[i].Latest())
		}
		mark.Now = replayed(edge)
	}
	mark.Final = (ps.isFinal || p.isCrowdedOut) && !p.hasNews || p.isOverfull
	return session, mark
}

// oldestSlice keeps the order of arrival. edge is where the other deliveries begin, or zero if there are none.
func oldestSlice(deliveries []delivery) (slice []delivery, edge fact.Time) {
	slices.SortStableFunc(deliveries, func(a, b delivery) int { return cmp.Compare(a.First, b.First) })
	count := 0
	for i := range deliveries {
		if count >= sliceFacts {
			deliveries, edge = deliveries[:i], max(deliveries[i].First, 1)
			break
		}
		count += deliveries[i].count()
	}
	slices.SortFunc(deliveries, func(a, b delivery) int { return cmp.Compare(a.serial, b.serial) })
	return deliveries, edge
}

// keep stores what is left of a pile until it has news or is due.
func (ps *piles) keep(p *pile, rest correlate.Session, due fact.Time) {
	if p.due = due; p.isOverfull {
		rest, p.isOverfull = correlate.Session{}, false
	}
	left := &parcel{envelope: envelope{pileName: p.pileName, First: p.first, Last: p.last, Origins: slices.Clone(p.places)}}
	for i := range rest.Facts {
		left.add(&rest.Facts[i])
	}
	left.Rest, left.Rest.Facts = rest, nil
	if value, err := left.appendTo(numberKey(uint64(p.touched), uint64(due))); ps.isSound(err) {
		ps.store.Put(pileTable, p.storeKey(), value)
		wasWarm, isSmall := p.warm != nil, len(value) < min(maxWarmBytes, ps.maxBytes)
		p.warm = nil
		if p.isStored && isSmall && (wasWarm || ps.warmCount < maxWarmPiles) {
			p.warm, ps.warmCount = &rest, ps.warmCount+oneIf(!wasWarm)
		}
	}
}

// drop forgets a pile that holds nothing.
func (ps *piles) drop(p *pile) {
	ps.store.Delete(pileTable, p.storeKey())
	if p.due, p.warm, p.isOverfull = 0, nil, false; !p.hasNews {
		delete(ps.inUse, p.key())
	}
}

// nextDue is the earliest time at which a pile is due, or zero.
func (ps *piles) nextDue() (due fact.Time) {
	for _, p := range ps.inUse {
		due = fact.Earlier(due, p.due)
	}
	return due
}
