package correlate

import (
	"slices"

	"llmtail/parsers/fact"
)

// ReplayHorizon is how far back a follower looks for the original of a replayed answer.
const ReplayHorizon = fact.Day

// dropCopies marks the requests that another session or the main thread has told of first.
func (s *settling) dropCopies(ledger Ledger) {
	var originals map[fact.Key]bool
	for _, d := range s.drafts {
		if d.ResponseID == "" || d.receipt != nil || !d.isFinished() {
			continue
		}
		if s.agent.HiddenForks && ledger.Claimed(claimOf(d)) {
			d.isCopy = true
		} else if slices.ContainsFunc(d.chains, func(c *chain) bool { return c.last().Flags.Has(fact.MayBeCopy) }) {
			if originals == nil {
				originals = s.mainAnswers(ledger, d.from)
			}
			d.isCopy = originals[answerKey(d.ResponseID, d.Tokens)]
		}
	}
}

func claimOf(d *draft) Claim { return Claim{d.End(), fact.KeyOf(d.Agent, d.ResponseID)} }

// answerKey includes the tokens, because some servers reuse response ids.
func answerKey(responseID string, tokens fact.Tokens) fact.Key {
	return fact.KeyOf(responseID).With(tokens.Input.Value)
}

func (s *settling) mainAnswers(ledger Ledger, around fact.Time) map[fact.Key]bool {
	answers := map[fact.Key]bool{}
	for _, r := range ledger.Receipts(around.Add(-ReplayHorizon), around.Add(ReplayHorizon)) {
		if r.kind == requestReceipt && r.summary.Thread == "" {
			answers[answerKey(r.summary.ResponseID, r.summary.Tokens)] = true
		}
	}
	for _, d := range s.drafts {
		if d.thread == "" && !d.chains[0].last().Flags.Has(fact.MayBeCopy) {
			answers[answerKey(d.ResponseID, d.Tokens)] = true
		}
	}
	return answers
}
