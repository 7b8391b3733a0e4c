// Package qwen reads the logs of Qwen Code.
package qwen

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Qwen Code.
var Agent = &parsers.Agent{
	Agent: fact.Agent{Name: "qwen-code", JoinWindow: 1000, NoteWindow: 500,
		Sources: []fact.Source{{Name: "chat", TimingRank: 1, IdentityRank: 1, Sees: fact.Anyone}}},
	Formats:   []*parsers.Format{{Name: "chat", Recognise: isChat, New: func() parsers.Parser { return &chat{} }}},
	Locations: func(h parsers.Home) []string { return []string{h.Dir + "/.qwen/projects"} },
}
