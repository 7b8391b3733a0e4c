package daemon

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"llmtail/correlate"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

const (
	// firstWindow is how far back a first start exports.
	firstWindow = fact.Day
	// floorAge is how long receipts and claims are kept, and sessionAge how long a session may rest and still go on.
	floorAge, sessionAge = 30 * fact.Day, 90 * fact.Day
	// pruneBatch bounds the deletions of one step.
	pruneBatch = 20_000
	// shrinkSlack is the free space that is not worth rewriting the file for.
	shrinkSlack = 32 << 20
)

// lifetime is what a state knows of itself.
type lifetime struct {
	// Instance is service.instance.id. It goes with the totals, so that a new state begins new series.
	Instance string
	// Created is when the totals began.
	Created fact.Time
	// Floor is the time before which nothing is exported.
	Floor  fact.Time
	Pruned fact.Time
}

var lifetimeKey = []byte("lifetime")

func readLife(r store.Reader) (life lifetime, err error) {
	if saved := r.Get(metaTable, lifetimeKey); saved != nil {
		err = json.Unmarshal(saved, &life)
	}
	return life, err
}

func (l *lifetime) save(s *store.Store) {
	saved, _ := json.Marshal(l) // Strings and integers always encode.
	s.Put(metaTable, lifetimeKey, saved)
}

// beginLife reads a state's lifetime or, at a first start, commits one.
func beginLife(s *store.Store, now, since fact.Time) (lifetime, error) {
	life, err := readLife(s.Reader)
	if err != nil || life.Created != 0 {
		return life, err
	}
	life = lifetime{Instance: strings.ToLower(rand.Text()), Created: now, Floor: cmp.Or(since, now.Add(-firstWindow)), Pruned: now}
	life.save(s)
	if err := s.Commit(); err != nil {
		return life, fmt.Errorf("write the new state: %w", err)
	}
	return life, nil
}

// prune raises the floor once a day and forgets what lies below it. It reports whether it has finished.
func (d *Daemon) prune(clock time.Time) (isDone bool) {
	now := fact.TimeOf(clock)
	if now.Add(fact.Day) < d.life.Pruned {
		d.Log.Warn("the clock was set back by over a day, so the state's floor moves back with it; requests from the last day may be sent again", "floor", d.life.Floor)
		d.setFloor(min(d.life.Floor, now.Add(-firstWindow)))
		d.life.Created, d.life.Pruned = min(d.life.Created, now), now
		d.life.save(d.store)
	}
	if now < d.life.Pruned.Add(fact.Day) {
		return true
	}
	// Old requests that were read after a long downtime must leave first.
	if now < fact.TimeOf(d.started).Add(correlate.SequelWait+fact.Minute) && d.sessions.nextDue() != 0 {
		return true
	}
	d.setFloor(max(d.life.Floor, now.Add(-floorAge)))
	if isDone = d.forgetOld(now); isDone {
		d.life.Pruned = now
	}
	d.life.save(d.store)
	return isDone
}

// forgetOld deletes up to pruneBatch old claims, receipts and sessions, and reports whether that was all of them.
func (d *Daemon) forgetOld(now fact.Time) (isDone bool) {
	left := pruneBatch
	isOld := func(t uint64, limit fact.Time) bool {
		if left == 0 || fact.Time(t) >= limit {
			return false
		}
		left--
		return true
	}
	limit := d.life.Floor.Add(-correlate.OpenWait)
	d.store.DeleteWhile(claimTable, nil, func(key, _ []byte) bool { return isOld(numberAt(key, 0), limit) })
	for pile, found := d.nextReceiptPile(0); found && left > 0; pile, found = d.nextReceiptPile(pile + 1) {
		d.store.DeleteWhile(receiptTable, numberKey(pile), func(key, _ []byte) bool { return isOld(numberAt(key, 1), limit) })
		if pile == math.MaxUint64 {
			break
		}
	}
	for _, table := range []store.Table{pileTable, linkTable} {
		var idle []uint64
		for key, value := range d.store.Scan(table, nil, nil) {
			if d.sessions.inUse[fact.Key(numberAt(key, 0))] == nil && isOld(numberAt(value, 0), now.Add(-sessionAge)) {
				idle = append(idle, numberAt(key, 0))
			}
		}
		for _, pile := range idle {
			d.store.Delete(table, numberKey(pile))
		}
	}
	return left > 0
}

func (d *Daemon) nextReceiptPile(from uint64) (pile uint64, found bool) {
	for key := range d.store.Scan(receiptTable, nil, numberKey(from)) {
		return numberAt(key, 0), true
	}
	return 0, false
}

// shrink gives back the disk that an outage or a backlog took. Only a fatal error is returned.
func (d *Daemon) shrink() error {
	err := d.store.Shrink(shrinkSlack)
	if err != nil && !errors.Is(err, store.ErrBroken) {
		d.Log.Warn("cannot shrink the state, which keeps its size for now", "error", err)
		return nil
	}
	return err
}
