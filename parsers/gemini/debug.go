package gemini

import (
	"strings"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

var debugFormat = &parsers.Format{
	Name:      debugSource,
	Text:      true,
	Recognise: isDebugEntry,
	New:       func() parsers.Parser { return &debug{} },
	Guide: parsers.Guide{
		Where:  "the file that GEMINI_DEBUG_LOG_FILE names",
		Switch: "GEMINI_DEBUG_LOG_FILE=<file>",
		Gives:  []string{"attempt", "retries", "request_setup_ms", "retry_total_delay_ms"},
		BlindSpots: "Sub-agents, and answers that were rejected and sent again. " +
			"Only quota warnings state their delay, which setup and total delay need after a retry.",
	},
}

// debug reads the file to which every process appends its console. It names no session.
type debug struct{ Warnings warnings }

// cutEntry splits "[2027-01-02T17:50:21.960Z] [WARN] message". Other lines continue an entry.
func cutEntry(line string) (at fact.Time, level, message string) {
	const stampEnd = len("[2006-01-02T15:04:05.000Z")
	if len(line) < stampEnd || line[0] != '[' || !strings.HasPrefix(line[stampEnd:], "] [") {
		return 0, "", ""
	}
	switch level, message, _ = strings.Cut(line[stampEnd+len("] ["):], "] "); level {
	case "LOG", "WARN", "ERROR", "DEBUG":
		return fact.ParseTime(line[1:stampEnd]), level, message
	default:
		return 0, "", ""
	}
}

// isDebugEntry needs a message of this agent's, since many programs write the same prefix.
func isDebugEntry(r *parsers.Record) bool {
	at, _, message := cutEntry(r.Text)
	if at == 0 {
		return false
	}
	for _, prefix := range [...]string{
		"Experiments loaded", "YOLO mode is enabled", "Hook registry initialized", "[STARTUP] StartupProfiler",
		"[STARTUP] Recording metric", "[DEBUG] [MemoryDiscovery]", "[Routing] Selected model", "[PolicyEngine.check]", givingUp,
	} {
		if strings.HasPrefix(message, prefix) {
			return true
		}
	}
	if _, rest, isAttempt := cutAttempt(message); isAttempt {
		return strings.Contains(rest, backoffPhrase) || statedDelay(rest).Known
	}
	return strings.HasPrefix(message, "Ignore file not found") && strings.Contains(message, ".geminiignore")
}

func (p *debug) Parse(r *parsers.Record, out *parsers.Output) parsers.Reading {
	at, level, message := cutEntry(r.Text)
	switch {
	case at != 0 && (level == "WARN" || level == "ERROR") && isWarning(message):
		p.Warnings.begin(message, fact.Fact{At: at, Role: fact.Anyone}, out)
	case p.Warnings.LinesLeft == 0:
	case at == 0:
		p.Warnings.more(r.Text, out)
	default:
		p.Warnings = warnings{}
	}
	out.Alive("", "", at)
	return parsers.Understood
}
