package daemon

import (
	"cmp"
	"encoding/binary"
	"slices"

	"llmtail/correlate"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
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
	// receiptTable: a pile, the receipt's end and its id.
	receiptTable store.Table = "receipts"
	// claimTable: the claim's end and its response. New claims go in at the end and old ones leave at the front.
	claimTable store.Table = "claims"
	// queueTable: a signal and a serial number. It holds a count and an export request.
	queueTable store.Table = "queue"
	// totalsTable: a series, as package metrics spells it.
	totalsTable store.Table = "totals"
)

// numberKey joins numbers, none of them negative, into a key that sorts as they do.
func numberKey(numbers ...uint64) []byte {
	key := make([]byte, 0, 8*len(numbers))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// numberAt reads back the nth number of a numberKey.
func numberAt(key []byte, n int) uint64 { return binary.BigEndian.Uint64(key[8*n:]) }

// ledger is one session's correlate.Ledger.
type ledger struct {
	store *store.Store
	pile  fact.Key
}

func (l ledger) Receipts(from, to fact.Time) []correlate.Receipt {
	var receipts []correlate.Receipt
	for key, value := range l.store.Scan(receiptTable, numberKey(uint64(l.pile)), numberKey(uint64(max(from, 0)))) {
		if fact.Time(numberAt(key, 1)) > to {
			break
		}
		var receipt correlate.Receipt
		if receipt.UnmarshalBinary(value) == nil {
			receipts = append(receipts, receipt)
		}
	}
	return receipts
}

func (l ledger) Claimed(claim correlate.Claim) bool {
	return l.store.Get(claimTable, claimKey(claim)) != nil
}

func claimKey(claim correlate.Claim) []byte {
	return numberKey(uint64(claim.End), uint64(claim.Response))
}

// enter remembers what a settlement gave out, unless it ended before a time.
func (l ledger) enter(settled *correlate.Settlement, since fact.Time) error {
	// bbolt takes keys fastest in their order.
	order := make([]*correlate.Receipt, len(settled.Receipts))
	for i := range order {
		order[i] = &settled.Receipts[i]
	}
	slices.SortFunc(order, func(a, b *correlate.Receipt) int { return cmp.Compare(a.End, b.End) })
	for _, receipt := range order {
		if receipt.End < since {
			continue
		}
		value, err := receipt.MarshalBinary()
		if err != nil {
			return err
		}
		l.store.Put(receiptTable, numberKey(uint64(l.pile), uint64(receipt.End), uint64(receipt.ID)), value)
	}
	for _, claim := range settled.Claims {
		if claim.End >= since {
			l.store.Put(claimTable, claimKey(claim), nil)
		}
	}
	return nil
}
