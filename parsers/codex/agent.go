// Package codex reads the logs of Codex CLI.
package codex

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Codex CLI.
var Agent = &parsers.Agent{
	Agent:     fact.Agent{Name: "codex"},
	Locations: func(parsers.Home) []string { return nil },
}
