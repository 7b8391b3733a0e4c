// Package gemini reads the logs of Gemini CLI.
package gemini

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Gemini CLI.
var Agent = &parsers.Agent{
	Agent:     fact.Agent{Name: "gemini-cli"},
	Locations: func(parsers.Home) []string { return nil },
}
