// Package claude reads the logs of Claude Code.
package claude

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Claude Code.
var Agent = &parsers.Agent{
	Agent:     fact.Agent{Name: "claude-code"},
	Locations: func(parsers.Home) []string { return nil },
}
