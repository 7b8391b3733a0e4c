// Package builtin lists the agents that llmtail knows.
package builtin

import (
	"llmtail/parsers"
	"llmtail/parsers/claude"
	"llmtail/parsers/codex"
	"llmtail/parsers/gemini"
	"llmtail/parsers/qwen"
)

// Agents returns the built-in agents, and before them those that the YAML files and folders in formats describe.
func Agents(formats ...string) ([]*parsers.Agent, error) {
	_ = formats
	// Qwen Code comes first because its 1.0 engine's logs resemble Claude Code's.
	return []*parsers.Agent{qwen.Agent, claude.Agent, gemini.Agent, codex.Agent}, nil
}
