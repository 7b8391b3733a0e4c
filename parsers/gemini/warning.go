package gemini

import (
	"strconv"
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	attemptPrefix = "Attempt "
	givingUp      = "Error when talking to Gemini API"
	backoffPhrase = ". Retrying with backoff..."
	delayPhrase   = ". Retrying after "
	// maxWarningLines is how many lines a provider's message or a stack trace may add to a warning.
	maxWarningLines = 64
)

// warnings reads the retry warnings and fatal errors that both the debug file and stderr carry.
type warnings struct {
	// Note is the warning whose further lines may still tell something.
	Note      fact.Fact `json:",omitzero"`
	LinesLeft int       `json:",omitzero"`
}

// cutAttempt splits "Attempt 2 failed…" into the number and what follows "failed".
func cutAttempt(line string) (number int64, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(line, attemptPrefix); !ok {
		return 0, "", false
	}
	digits, rest, _ := strings.Cut(rest, " ")
	rest, ok = strings.CutPrefix(rest, "failed")
	number, err := strconv.ParseInt(digits, 10, 32)
	return number, rest, ok && err == nil && number > 0
}

func isWarning(line string) bool {
	_, _, isAttempt := cutAttempt(line)
	return isAttempt || strings.HasPrefix(line, givingUp)
}

// begin reads a line for which isWarning holds. note gives its time, source, session and possible callers.
func (w *warnings) begin(line string, note fact.Fact, out *parsers.Output) {
	note.Kind = fact.Failed
	*w = warnings{Note: note, LinesLeft: maxWarningLines}
	number, rest, isAttempt := cutAttempt(line)
	w.Note.Key = fact.Key(note.At).With(number)
	if !isAttempt {
		_, cause, _ := strings.Cut(line, ".json ")
		w.Note.Role, w.Note.Verdict, w.Note.Error = fact.Main, fact.Final, thrownError(0, cause)
		out.Emit(&w.Note)
		return
	}
	w.Note.Number, w.Note.Verdict = fact.Some(number), fact.Retried
	if message, hasMessage := strings.CutPrefix(rest, ": "); hasMessage {
		message, _, _ = strings.Cut(message, delayPhrase)
		w.Note.Error = newError(0, "RetryableQuotaError", message)
		w.more(line, out)
		return
	}
	if reason, cause, isRetry := strings.Cut(rest, backoffPhrase); isRetry {
		status := fact.LeadingStatus(strings.TrimPrefix(strings.TrimPrefix(reason, " with "), "status "))
		w.Note.Error = thrownError(status, cause)
		out.Emit(&w.Note)
	}
	*w = warnings{}
}

// more reads a further line of the latest warning. Quota messages span lines, and the verdict comes last.
func (w *warnings) more(line string, out *parsers.Output) {
	if w.LinesLeft--; w.LinesLeft < 0 || strings.HasSuffix(line, ". Max attempts reached") {
		*w = warnings{}
		return
	}
	if w.Note.Verdict == fact.Retried {
		w.Note.Delay = statedDelay(line)
		if !w.Note.Delay.Known {
			return
		}
	} else {
		code, isStatus := strings.CutPrefix(line, "  status: ")
		if !isStatus {
			return
		}
		w.Note.Error = w.Note.Error.Or(fact.NewError(fact.LeadingStatus(strings.TrimSuffix(code, ",")), "", ""))
	}
	out.Emit(&w.Note)
	*w = warnings{}
}

func statedDelay(line string) fact.Number {
	line, hasUnit := strings.CutSuffix(line, "ms...")
	if !hasUnit {
		return fact.Number{}
	}
	begin := strings.LastIndex(line, delayPhrase)
	if begin < 0 {
		return fact.Number{}
	}
	delay, err := strconv.ParseUint(line[begin+len(delayPhrase):], 10, 32)
	if err != nil {
		return fact.Number{}
	}
	return fact.Some(int64(delay))
}

// thrownError reads an exception as Node.js prints it: "_ApiError: message".
func thrownError(status int, text string) fact.Error {
	kind, message, _ := strings.Cut(strings.TrimSpace(text), ": ")
	if !strings.HasSuffix(kind, "Error") {
		kind, message = "", text
	}
	return newError(status, strings.TrimPrefix(kind, "_"), message)
}
