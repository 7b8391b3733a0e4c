// Package qwen reads the logs of Qwen Code.
package qwen

import (
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// Agent describes Qwen Code.
var Agent = &parsers.Agent{
	Agent:     fact.Agent{Name: "qwen-code"},
	Locations: func(parsers.Home) []string { return nil },
}
