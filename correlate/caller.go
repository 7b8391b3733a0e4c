package correlate

import (
	"math/bits"

	"llmtail/parsers/fact"
)

// caller is who made a request, as far as some source can tell.
type caller struct {
	role   fact.Role
	thread string
}

func callerOf(f *fact.Fact) caller { return caller{f.Role, f.Thread} }

// mayBe reports whether two sources may be speaking of one caller.
func (c caller) mayBe(other caller) bool {
	return c.role&other.role != 0 && (c.thread == other.thread || c.thread == "" || other.thread == "")
}

// isVague holds if the source does not single out one caller.
func (c caller) isVague() bool {
	return bits.OnesCount8(uint8(c.role)) > 1 || c.role == fact.Subagent && c.thread == ""
}

func (c caller) isMain() bool { return c.role&fact.Main != 0 && c.thread == "" }
