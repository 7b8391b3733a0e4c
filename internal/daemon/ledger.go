package daemon

import (
	"cmp"
	"slices"

	"llmtail/correlate"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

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
