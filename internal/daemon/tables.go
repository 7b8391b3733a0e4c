package daemon

import (
	"encoding/binary"

	"llmtail/internal/store"
)

// The tables of the state, with their keys. Changing any of them needs a new store.Format.
const (
	// metaTable: a name.
	metaTable store.Table = "meta"
	// checkpointTable: the follower's own key.
	checkpointTable store.Table = "checkpoints"
	// inboxTable: a pile and a serial number. It holds facts that the correlator has not seen.
	inboxTable store.Table = "inbox"
	// pileTable: a pile. It holds when it was touched, when it is due, and what the correlator gave back.
	pileTable store.Table = "piles"
	// linkTable: the pile of a session that is a sub-agent. It holds a time and the parent's id.
	linkTable store.Table = "links"
	// receiptTable: a pile, the end and id of a pack's last receipt, and the end of its first. It holds each receipt after its length.
	receiptTable store.Table = "receipts"
	// claimTable: the claim's end and its response. New claims go in at the end and old ones leave at the front.
	claimTable store.Table = "claims"
	// queueTable: a signal and a serial number. It holds a count and an export request.
	queueTable store.Table = "queue"
	// totalsTable: a series, as package metrics spells it.
	totalsTable store.Table = "totals"
)

const numberBytes = 8

// numberKey joins numbers, none of them negative, into a key that sorts as they do.
func numberKey(numbers ...uint64) []byte {
	key := make([]byte, 0, numberBytes*len(numbers))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// numberAt reads back the nth number of a numberKey.
func numberAt(key []byte, n int) uint64 { return binary.BigEndian.Uint64(key[numberBytes*n:]) }
