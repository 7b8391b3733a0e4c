package yamlformat

import (
	"slices"

	"llmtail/parsers/fact"
)

const (
	// maxLanes is how many unfinished requests of one file are followed at once.
	maxLanes = 4096
	// keptEnded is how many finished requests are remembered, at least, to know an end that is logged twice.
	keptEnded = 64
	// maxIdle is the silence after which an unfinished request is forgotten.
	maxIdle = fact.Hour
)

// caller is what a record says about the request that it belongs to. It borrows the line's memory.
type caller struct {
	session, prompt, thread, request string
}

func (c caller) key() fact.Key {
	if c.request != "" {
		return fact.KeyOf(c.request)
	}
	return fact.KeyOf(c.prompt, c.thread)
}

// lane follows one request through its attempts.
type lane struct {
	// Attempt is the latest.
	Attempt   fact.Fact
	LastChunk fact.Time `json:",omitzero"`
	// IsAnnounced means that the request began with a request event.
	IsAnnounced bool `json:",omitzero"`
	// Overlap is set while several requests that nothing tells apart share the lane.
	Overlap overlap `json:",omitzero"`
	// Turn orders the lanes by their latest attempt or end.
	Turn int64
}

type overlap struct {
	// Open counts the requests without an end, and Retrying those of them that are about to try again.
	Open, Retrying int
	Since          fact.Time
}

func (l *lane) isOpen() bool { return l.Attempt.Outcome == fact.Open }

func (l *lane) isUnfinished() bool { return l.isOpen() || l.Attempt.Verdict == fact.Retried }

// lanes holds the requests that later records may be about.
type lanes struct {
	ByKey map[fact.Key][]*lane `json:",omitzero"`
	Turn  int64                `json:",omitzero"`
	// Added counts the lanes since the last sweep, and Kept those that it left.
	Added, Kept int `json:",omitzero"`
}

// find lets a record leave out the ids that an earlier one of its request gave.
func (all *lanes) find(c caller) *lane {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	var found *lane
	for _, l := range all.ByKey[c.key()] {
		f := &l.Attempt
		hasSession := f.Session != f.Prompt
		if (!hasSession || agree(f.Session, c.session)) && agree(f.Prompt, c.prompt) && agree(f.Thread, c.thread) && (found == nil || l.Turn > found.Turn) {
			found = l
		}
	}
	return found
}

func (all *lanes) add(c caller, now fact.Time) *lane {
	if all.Added++; all.Added > max(keptEnded, all.Kept/4) {
		all.sweep(now)
	}
	if all.ByKey == nil {
		all.ByKey = map[fact.Key][]*lane{}
	}
	l, key := &lane{}, c.key()
	all.ByKey[key] = append(all.ByKey[key], l)
	return l
}

func (all *lanes) touch(l *lane) {
	all.Turn++
	l.Turn = all.Turn
}

func (all *lanes) forget(c caller) {
	if l := all.find(c); l != nil {
		all.drop(c.key(), func(other *lane) bool { return other == l })
	}
}

func (all *lanes) drop(key fact.Key, isDropped func(*lane) bool) {
	if all.ByKey[key] = slices.DeleteFunc(all.ByKey[key], isDropped); len(all.ByKey[key]) == 0 {
		delete(all.ByKey, key)
	}
}

// sweep keeps the latest unfinished lanes and the latest finished ones.
func (all *lanes) sweep(now fact.Time) {
	var unfinished, ended []int64
	for _, list := range all.ByKey {
		for _, l := range list {
			if l.isUnfinished() {
				unfinished = append(unfinished, l.Turn)
			} else {
				ended = append(ended, l.Turn)
			}
		}
	}
	oldestUnfinished, oldestEnded := oldestKept(unfinished, maxLanes), oldestKept(ended, keptEnded)
	all.Added, all.Kept = 0, 0
	for key := range all.ByKey {
		all.drop(key, func(l *lane) bool {
			if !l.isUnfinished() {
				return l.Turn < oldestEnded
			}
			return l.Turn < oldestUnfinished || now > max(l.Attempt.Latest(), l.LastChunk).Add(maxIdle)
		})
		all.Kept += len(all.ByKey[key])
	}
}

func oldestKept(turns []int64, limit int) int64 {
	if len(turns) <= limit {
		return 0
	}
	slices.Sort(turns)
	return turns[len(turns)-limit]
}
