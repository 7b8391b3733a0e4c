package gemini

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
	"llmtail/parsers/jsonview"
)

var activityFormat = &parsers.Format{
	Name:      activitySource,
	Recognise: func(r *parsers.Record) bool { return isActivity(r.JSON) },
	New:       func() parsers.Parser { return &activity{} },
	Guide: parsers.Guide{
		Where:  "the file that GEMINI_CLI_ACTIVITY_LOG_TARGET names",
		Switch: "GEMINI_CLI_ACTIVITY_LOG_TARGET=<file>, and general.devtools for interactive runs",
		Gives: []string{
			"duration_ms", "attempt", "retries", "request_setup_ms", "retry_total_delay_ms", "ttft_ms", "first_output_ms", "sampling_ms",
			"first_byte_ms", "ttft_to_answer_ms", "max_chunk_gap_ms", "input_tokens", "cached_input_tokens", "output_tokens",
		},
		BlindSpots: "Servers at localhost or 127.0.0.1, which sub-agent called, and the last records before an exit.",
	},
}

var activityUsage = usage{
	input: "promptTokenCount", cached: "cachedContentTokenCount", output: "candidatesTokenCount", thoughts: "thoughtsTokenCount",
}

const (
	// resendWindow is how soon the agent sends a request again after it has rejected the answer.
	resendWindow = 6 * fact.Second
	// nudge opens the text that newer versions add to such a request.
	nudge = "[System: You previously "
)

// activity reads the log of HTTP exchanges that the agent keeps for its developer tools.
type activity struct {
	// Exchanges holds the model calls that are under way or may be sent again.
	Exchanges []*exchange `json:",omitempty"`

	event jsonview.Document
}

type exchange struct {
	// ID and Body are hashes.
	ID, Body fact.Key
	Attempt  fact.Fact
	Outline  outline `json:",omitzero"`
	// Pieces counts the pieces of the response so far. HasHole means that one is missing from the log.
	Pieces    int
	HasHole   bool `json:",omitzero"`
	LastChunk fact.Time
	// HasAnswer means more than reasoning came, HasFinished a finishReason, and IsClosed the last record.
	HasAnswer, HasFinished, IsClosed bool `json:",omitzero"`
	// FollowsRejection means that the agent has refused an earlier answer to this request.
	FollowsRejection bool `json:",omitzero"`
}

func isActivity(record jsonview.Value) bool {
	kind := record.Get("type").Peek()
	return (kind == "network" || kind == "console") && record.Get("payload").IsObject() && record.Get("sessionId").IsString()
}

func (p *activity) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	if !isActivity(r.JSON) {
		return parsers.Foreign
	}
	payload, session, at := r.JSON.Get("payload"), r.JSON.Get("sessionId").Name(), r.JSON.Get("timestamp").Time()
	if at == 0 {
		return parsers.Incomplete
	}
	out.Alive("", session, at)
	p.Exchanges = slices.DeleteFunc(p.Exchanges, func(e *exchange) bool { return e.IsClosed && !e.mayBeResentAt(at) })
	id := fact.KeyOf(payload.Get("id").Peek())
	i := slices.IndexFunc(p.Exchanges, func(e *exchange) bool { return e.ID == id && !e.IsClosed })
	switch {
	case i < 0:
		if attempt, isModelCall := newExchangeAttempt(r, payload); isModelCall {
			attempt.Session, attempt.Start = session, cmp.Or(payload.Get("timestamp").Time(), at)
			attempt.Key, attempt.At = id.With(int64(attempt.Start)), attempt.Start
			p.begin(id, attempt, payload.Get("body").Peek(), out)
		}
	case payload.Get("chunk").Exists():
		p.piece(p.Exchanges[i], payload.Get("chunk"), out)
	case payload.Get("pending").IsFalse():
		p.close(p.Exchanges[i], payload, at, out)
	}
	return parsers.Understood
}

func newExchangeAttempt(r *parsers.Record, request jsonview.Value) (a fact.Fact, isModelCall bool) {
	url, _, _ := strings.Cut(request.Get("url").Text(), "?")
	resource, isStreamed := strings.CutSuffix(url, ":streamGenerateContent")
	if !isStreamed {
		if resource, isModelCall = strings.CutSuffix(url, ":generateContent"); !isModelCall {
			return a, false
		}
	}
	a = fact.Fact{Kind: fact.Attempt, Role: fact.Anyone}
	if !isStreamed { // Conversations always stream.
		a.Role, a.Flags = fact.Side, fact.Unstreamed
	}
	_, model, isInURL := strings.Cut(resource, "/models/")
	if !isInURL {
		// Code Assist, which serves Google accounts, names the model first in the body.
		if rest, isNamed := strings.CutPrefix(request.Get("body").Peek(), `{\"model\":\"`); isNamed {
			model, _, _ = strings.Cut(rest, `\"`)
		}
	}
	a.Model = r.Keep(model)
	if _, version, found := strings.Cut(request.Get("headers", "user-agent").Peek(), "GeminiCLI"); found {
		_, version, _ = strings.Cut(version, "/")
		a.Version = r.Keep(version[:strings.IndexAny(version+" ", "/ ")])
	}
	return a, true
}

// begin states a new attempt. Each request has a lane of its own, which a re-send of its body takes over.
func (p *activity) begin(id fact.Key, a fact.Fact, body string, out *parsers.Output) {
	next := &exchange{ID: id, Body: fact.KeyOf(body), Attempt: a}
	next.Attempt.Lane = a.Key
	if i := slices.IndexFunc(p.Exchanges, func(e *exchange) bool {
		return e.Attempt.Session == a.Session && e.mayBeResentAt(a.Start) &&
			(e.Body == next.Body || (e.mayBeRejected() || e.Attempt.Error == fact.Rejected) && strings.Contains(body, nudge))
	}); i >= 0 {
		previous := &p.Exchanges[i].Attempt
		if previous.Outcome == fact.Success {
			fail(previous, previous.End, fact.Rejected, fact.Retried)
			out.Emit(previous)
		}
		next.Attempt.Lane = previous.Lane
		next.FollowsRejection = p.Exchanges[i].FollowsRejection || previous.Error == fact.Rejected
		p.Exchanges = slices.Delete(p.Exchanges, i, i+1)
	}
	p.Exchanges = parsers.AppendBounded(p.Exchanges, next, maxCalls)
	out.Emit(&next.Attempt)
}

func (e *exchange) mayBeResentAt(at fact.Time) bool {
	a := &e.Attempt
	if a.Outcome == fact.Failure {
		return a.Verdict != fact.Final && at <= a.End.Add(retryWindow)
	}
	return e.mayBeRejected() && at <= a.End.Add(resendWindow)
}

// mayBeRejected reports an answer that the agent may find incomplete. Only a re-send shows that it did.
func (e *exchange) mayBeRejected() bool {
	return e.Attempt.Outcome == fact.Success && e.Attempt.Role != fact.Side && (!e.HasAnswer || !e.HasFinished)
}

func (p *activity) piece(e *exchange, chunk jsonview.Value, out *parsers.Output) {
	a, at := &e.Attempt, chunk.Get("timestamp").Time()
	if index := chunk.Get("index").Count(); index.Known && index.Value < int64(e.Pieces) {
		return
	} else if index.Value > int64(e.Pieces) || at == 0 {
		e.HasHole, a.MaxGap = true, fact.Number{}
	}
	if e.HasHole || a.Flags.Has(fact.Unstreamed) {
		return // The last record has the whole body.
	}
	e.Pieces++
	a.FirstByte = cmp.Or(a.FirstByte, at)
	hadChunk := a.FirstChunk != 0
	p.read(e, chunk.Get("data").Text(), at, out)
	switch {
	case e.HasFinished:
		// This stands if the last record is lost at exit.
		e.succeed(at, rejectionWindow)
		out.Emit(a)
	case !hadChunk && a.FirstChunk != 0:
		out.Emit(a)
	}
}

// read takes a part of the response. Its time is 0 where it is unknown.
func (p *activity) read(e *exchange, text string, at fact.Time, out *parsers.Output) {
	a := &e.Attempt
	for text := range e.Outline.events(text) {
		event, _, err := p.event.Scan(text)
		if err != nil {
			continue
		}
		if wrapped := event.Get("response"); wrapped.IsObject() {
			event = wrapped // Code Assist.
		}
		if seen := parsers.Judge(event); seen != parsers.Invisible {
			out.Answer(a.Version)
			e.HasAnswer = e.HasAnswer || seen == parsers.Answer
			if at != 0 {
				a.Chunk(at, e.LastChunk, seen == parsers.Reasoning)
				e.LastChunk = at
			}
		}
		if failure := event.Get("error"); failure.IsObject() {
			a.Error = fact.BrokenStream.Or(fact.NewError(failure.Get("code").Int(), "", ""))
		}
		a.ResponseID = cmp.Or(a.ResponseID, event.Get("responseId").Name())
		a.Tokens = activityUsage.read(event.Get("usageMetadata")).Or(a.Tokens)
		e.HasFinished = e.HasFinished || event.Get("candidates").First().Get("finishReason").IsString()
	}
}

func (e *exchange) succeed(at fact.Time, hold fact.Millis) {
	a := &e.Attempt
	a.End, a.Outcome, a.Error, a.Hold = at, fact.Success, fact.Error{}, hold
	if a.Tokens.Input.Known {
		a.Tokens.Cached = a.Tokens.Cached.Or(fact.Some(0)) // The API omits counts that are zero.
	}
	if e.mayBeRejected() {
		a.Hold = resendWindow
	}
	if e.FollowsRejection && !e.HasAnswer {
		// It is refused like the one before, and no re-send shows that if it is the last.
		fail(a, at, fact.Rejected, fact.Undecided)
	}
}

func (p *activity) close(e *exchange, payload jsonview.Value, at fact.Time, out *parsers.Output) {
	a, response := &e.Attempt, payload.Get("response")
	status := response.Get("status").Int()
	if e.Outline = (outline{}); status < http.StatusBadRequest && !e.HasFinished {
		p.read(e, response.Get("body").Text(), 0, out)
	}
	switch cause := payload.Get("error").Text(); {
	case status >= http.StatusBadRequest:
		a.FirstByte = 0
		fail(a, at, newError(status, "", response.Get("body").Text()), verdictAfter(status))
	case e.HasFinished || status != 0 && cause == "" && a.Error == fact.Error{}:
		e.succeed(at, 0)
	case strings.Contains(cause, "abort"):
		fail(a, at, fact.Interrupted, fact.Final)
	default:
		fail(a, at, cmp.Or(a.Error, fact.NewError(0, "", cause)), fact.Undecided)
	}
	e.IsClosed, e.Outline = true, outline{}
	out.Emit(a)
}
