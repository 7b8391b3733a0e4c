package daemon

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"llmtail/correlate"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

// ledger is one session's correlate.Ledger.
type ledger struct {
	store *store.Store
	pile  fact.Key
}

// Receipts are stored in packs, because each key costs bbolt more than a receipt's bytes do.
const packSpan, packBytes = 10 * fact.Minute, 3 << 10

func (l ledger) Receipts(from, to fact.Time) []correlate.Receipt {
	var receipts []correlate.Receipt
	for key, pack := range l.store.Scan(receiptTable, numberKey(uint64(l.pile)), numberKey(uint64(max(from, 0)))) {
		if fact.Time(numberAt(key, 1)) > to.Add(packSpan) {
			break
		}
		for fact.Time(numberAt(key, 3)) <= to {
			value, size := protowire.ConsumeBytes(pack)
			if size < 0 {
				break
			}
			var receipt correlate.Receipt
			if pack = pack[size:]; receipt.UnmarshalBinary(value) == nil && from <= receipt.End && receipt.End <= to {
				receipts = append(receipts, receipt)
			}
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
	order := make([]*correlate.Receipt, 0, len(settled.Receipts))
	for i := range settled.Receipts {
		if receipt := &settled.Receipts[i]; receipt.End >= since {
			order = append(order, receipt)
		}
	}
	slices.SortFunc(order, func(a, b *correlate.Receipt) int { return cmp.Compare(a.End, b.End) })
	var pack []byte
	var began fact.Time
	for i, receipt := range order {
		value, err := receipt.MarshalBinary()
		if err != nil {
			return err
		}
		pack, began = protowire.AppendBytes(pack, value), cmp.Or(began, receipt.End)
		if i+1 == len(order) || len(pack) >= packBytes || order[i+1].End > began.Add(packSpan) {
			l.store.Put(receiptTable, numberKey(uint64(l.pile), uint64(receipt.End), uint64(receipt.ID), uint64(began)), pack)
			pack, began = pack[:0], 0
		}
	}
	for _, claim := range settled.Claims {
		if claim.End >= since {
			l.store.Put(claimTable, claimKey(claim), nil)
		}
	}
	return nil
}
