package logs

// Recipe says how to multiply one log of a recording.
type Recipe struct {
	Name string
	// Case is a folder of testdata/logs, and Log a glob below it.
	Case, Log string
	// Requests and Retries are what one turn must give.
	Requests, Retries int
	// Marker is in the lines that tell of requests, which a shipper would keep.
	Marker string
	// Once matches the lines that a session writes only in its first turn.
	Once string
	// SessionPerTurn is for a log that ends with its process.
	SessionPerTurn bool
	// SmallResults leaves tool results short, for a log that would truncate or split them.
	SmallResults bool
}

// Recipes has one for each format that can be large.
var Recipes = []Recipe{
	{Name: "qwen-chat", Case: "qwen-code-0.24.4/tool-loop", Log: "home/.qwen/projects/*/chats/*", Requests: 5, Marker: "qwen-code.api_"},
	{
		Name: "claude-transcript", Case: "claude-code-2.1.358/tool-loop", Log: "home/.claude/projects/*/*", Requests: 5,
		Marker: `"type":"assistant"`, Once: `"type":"(attachment|api-request-shape)"`,
	},
	{
		Name: "codex-rollout", Case: "codex-0.177.4/tool-loop", Log: "home/.codex/sessions/*/*/*/*", Requests: 6,
		Marker: `"type":"token_count"`, Once: `"type":"(session_meta|world_state)"|"role":"developer"`,
	},
	{
		Name: "gemini-chat", Case: "gemini-cli-0.61.0/tool-loop", Log: "home/.gemini/tmp/*/chats/*", Requests: 4,
		Marker: `"tokens":{`, Once: `"projectHash"|"\$set":\{"messages"`,
	},
	{
		Name: "pi-session", Case: "pi-0.73.1/tool-loop", Log: "home/.pi/agent/sessions/*/*", Requests: 4,
		Marker: `"role":"assistant"`, Once: `"type":"(session|model_change|thinking_level_change)"`,
	},
	{Name: "qwen-debug", Case: "qwen-code-0.24.4/retry-429-500", Log: "home/.qwen/debug/*", Retries: 3, Marker: "[RETRY]", SmallResults: true},
	{Name: "claude-debug", Case: "claude-code-2.1.358/tool-loop", Log: "home/.claude/debug/*", Marker: "[API", SmallResults: true},
	{Name: "codex-log", Case: "codex-0.177.4/tool-loop", Log: "home/codex-stderr.log*", Requests: 6, SessionPerTurn: true, SmallResults: true},
	{Name: "qwen-telemetry", Case: "qwen-code-0.24.4/retry-429-500", Log: "home/.qwen/telemetry.log*", Requests: 2, Retries: 3, SessionPerTurn: true, SmallResults: true},
	{Name: "gemini-telemetry", Case: "gemini-cli-0.61.0/tool-loop", Log: "home/logs/telemetry.log*", Requests: 4, SessionPerTurn: true, SmallResults: true},
	container("qwen", "qwen-code-0.24.4/tool-loop", 5, `"type":"assistant"`),
	container("claude", "claude-code-2.1.358/tool-loop", 5, `"type":"assistant"`),
	container("gemini", "gemini-cli-0.61.0/tool-loop", 4, ""),
	container("pi", "pi-0.73.1/tool-loop", 4, ""),
}

func container(agent, recording string, requests int, marker string) Recipe {
	return Recipe{
		Name: agent + "-container", Case: recording, Log: "container.log*", Requests: requests, Marker: marker,
		SessionPerTurn: true, SmallResults: true,
	}
}
