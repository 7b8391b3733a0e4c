package codex

import (
	"strconv"

	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

// history tells a thread's own records from those that a fork or a sub-agent copied from its parent.
// A copy has the parent's usage, and new timestamps or the original ones.
type history struct {
	// Born is when the rollout was begun, and Origin the thread that it came from.
	Born       fact.Time `json:",omitzero"`
	Origin     string    `json:",omitzero"`
	HasOwnTurn bool      `json:",omitzero"`
	IsCopying  bool      `json:",omitzero"`
	// HasDatedTurns means that the ids of the copied turns tell their age.
	HasDatedTurns bool      `json:",omitzero"`
	LastCopied    fact.Time `json:",omitzero"`
}

// copyPause is longer than any gap within a copy, which is written in one go.
const copyPause = fact.Second

// beginsCopy judges the session_meta of another thread. If it begins no copy,
// it begins the next of several rollouts that were joined into one stream.
func (h *history) beginsCopy(thread string) bool {
	if h.HasOwnTurn && thread != h.Origin {
		return false
	}
	h.IsCopying = true
	return true
}

// isCopy judges each record in turn. The copy ends at the first turn that is not older than the thread.
func (h *history) isCopy(thread, kind string, payload jsonview.Value, at fact.Time) bool {
	if !h.IsCopying {
		return false
	}
	if kind == "task_started" || kind == "turn_started" {
		if born, began := timeOfID(thread), timeOfID(payload.Get("turn_id").Peek()); born != 0 && began != 0 {
			h.HasDatedTurns, h.IsCopying = true, began < born
		}
	}
	// 0.98 has no turn ids, which leaves only the pause before the thread's own work.
	if !h.HasDatedTurns && h.LastCopied != 0 && at >= h.Born && at > h.LastCopied.Add(copyPause) {
		h.IsCopying = false
	}
	h.LastCopied = at
	return h.IsCopying
}

// timeOfID is when a UUIDv7 was made, or 0 for any other id.
func timeOfID(id string) fact.Time {
	if len(id) != 36 || id[8] != '-' || id[14] != '7' {
		return 0
	}
	ms, err := strconv.ParseUint(id[:8]+id[9:13], 16, 48)
	if err != nil {
		return 0
	}
	return fact.Time(ms)
}
