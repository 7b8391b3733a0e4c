package correlate_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
)

// agent has a source of each sort: one that sees attempts, one that is blind to retries,
// one that is written late, and a log of warnings.
var agent = &fact.Agent{
	Name: "agent", JoinWindow: 1000, NoteWindow: 300,
	Sources: []fact.Source{
		{Name: "events", TimingRank: 1, IdentityRank: 1, Sees: fact.Anyone},
		{Name: "batches", TimingRank: 2, IdentityRank: 2, Sees: fact.Anyone, Batched: true},
		{Name: "stdout", TimingRank: 3, IdentityRank: 3, Sees: fact.Main},
		{Name: "warnings", TimingRank: 4, IdentityRank: 4, Sees: fact.Main, Witnesses: fact.Main},
		{Name: "debug", TimingRank: 5, IdentityRank: 5},
	},
}

// t0 is the beginning of every test's log. The builders take milliseconds since then.
const t0 = fact.Time(1798911660000)

type builder fact.Fact

func of(kind fact.Kind, source string, at fact.Time) builder {
	return builder{Kind: kind, Source: source, Session: "s", Role: fact.Main, At: t0 + at, Key: fact.Key(at), Revision: 1}
}

func opened(source string, start fact.Time) builder {
	b := of(fact.Attempt, source, start)
	b.Start = t0 + start
	return b
}

func answered(source string, start, end fact.Time) builder {
	b := opened(source, start)
	b.End, b.Outcome, b.Revision = t0+end, fact.Success, 2
	return b
}

func failed(source string, start, end fact.Time, status int) builder {
	b := answered(source, start, end)
	b.Outcome, b.Error = fact.Failure, fact.Error{Status: status}
	return b
}

func warning(source string, at fact.Time, status int) builder {
	b := of(fact.Failed, source, at)
	b.Role, b.Verdict, b.Error = fact.Anyone, fact.Retried, fact.Error{Status: status}
	return b
}

func prompted(source string, at fact.Time) builder { return of(fact.Prompt, source, at) }

func presence(source string, start, end fact.Time) builder {
	b := of(fact.Presence, source, start)
	b.Start, b.End = t0+start, t0+end
	return b
}

func tool(source, id string, start, end fact.Time) builder {
	b := answered(source, start, end)
	b.Kind, b.Key, b.Name = fact.Tool, fact.KeyOf(id), id
	return b
}

func (b builder) blind() builder               { b.Flags |= fact.Blind; return b }
func (b builder) final() builder               { b.Verdict = fact.Final; return b }
func (b builder) chunk(at fact.Time) builder   { b.FirstChunk = t0 + at; return b }
func (b builder) delay(ms int64) builder       { b.Delay = fact.Some(ms); return b }
func (b builder) input(tokens int64) builder   { b.Tokens.Input = fact.Some(tokens); return b }
func (b builder) response(id string) builder   { b.ResponseID = id; return b }
func (b builder) prompt(id string) builder     { b.Prompt, b.Lane = id, fact.KeyOf(id); return b }
func (b builder) on(thread string) builder     { b.Thread, b.Role = thread, fact.Subagent; return b }
func (b builder) side() builder                { b.Role = fact.Side; return b }
func (b builder) hold(ms fact.Millis) builder  { b.Hold = ms; return b }
func (b builder) with(more fact.Flags) builder { b.Flags |= more; return b }

func factsOf(builders []builder) []fact.Fact {
	facts := make([]fact.Fact, len(builders))
	for i, b := range builders {
		facts[i] = fact.Fact(b)
	}
	return facts
}

// follower stores everything between calls as `run` does, encoded.
type follower struct {
	t        *testing.T
	session  []byte
	receipts [][]byte
	claims   []correlate.Claim
	due      fact.Time
	recalled int
	all      correlate.Result
}

func (f *follower) Receipts(from, to fact.Time) (receipts []correlate.Receipt) {
	for _, data := range f.receipts {
		var r correlate.Receipt
		f.must(r.UnmarshalBinary(data))
		if from <= r.End && r.End <= to {
			receipts = append(receipts, r)
		}
	}
	f.recalled += len(receipts)
	return receipts
}

func (f *follower) Claimed(claim correlate.Claim) bool { return slices.Contains(f.claims, claim) }

func (f *follower) must(err error) {
	if err != nil {
		f.t.Fatal(err)
	}
}

// clockSkew keeps llmtail's clock far from the log's.
const clockSkew = 1000 * fact.Hour

// read makes every call that falls due up to a time, then adds facts at that time. It returns what has left in all.
func (f *follower) read(at fact.Time, builders ...builder) *correlate.Result {
	now := (t0 + at).Add(clockSkew)
	for f.due != 0 && f.due < now {
		f.settle(f.due, nil)
	}
	f.settle(now, factsOf(builders))
	return &f.all
}

func (f *follower) rest() correlate.Session {
	session := correlate.Session{ID: "s"}
	if f.session != nil {
		f.must(json.Unmarshal(f.session, &session))
	}
	return session
}

func (f *follower) settle(now fact.Time, facts []fact.Fact) {
	session := f.rest()
	for _, added := range facts {
		added.Seen = now
		session.Facts = append(session.Facts, added)
	}
	out := correlate.Settle(agent, session, correlate.Watermark{Now: now}, f)
	var err error
	f.session, err = json.Marshal(out.Rest)
	f.must(err)
	for _, r := range out.Receipts {
		data, err := r.MarshalBinary()
		f.must(err)
		f.receipts = append(f.receipts, data)
	}
	f.claims, f.due = append(f.claims, out.Claims...), out.Due
	gather(&f.all, &out.Result)
}

func gather(a, out *correlate.Result) {
	a.Late += out.Late
	a.Requests, a.Retries, a.Tools = append(a.Requests, out.Requests...), append(a.Retries, out.Retries...), append(a.Tools, out.Tools...)
	a.Subagents, a.Prompts = append(a.Subagents, out.Subagents...), append(a.Prompts, out.Prompts...)
}

func backfill(builders ...builder) *correlate.Result {
	out := correlate.Settle(agent, correlate.Session{ID: "s", Facts: factsOf(builders)}, correlate.Watermark{Final: true}, &follower{})
	return &out.Result
}

func rowsOf(result *correlate.Result) []corpus.Row {
	requests := slices.Clone(result.Requests)
	slices.SortFunc(requests, func(a, b correlate.Request) int {
		return cmp.Or(cmp.Compare(a.End(), b.End()), cmp.Compare(a.ID, b.ID))
	})
	rows := make([]corpus.Row, len(requests))
	for i := range requests {
		rows[i] = corpus.RowOf(&requests[i])
	}
	return rows
}
