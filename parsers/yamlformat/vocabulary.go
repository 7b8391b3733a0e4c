package yamlformat

// field is something that a rule reads from a record.
type field uint8

// The fields up to lastLabel are labels, which can be remembered.
const (
	sessionID field = iota
	promptID
	subagent
	model
	provider
	project
	version
	timeField
	requestID
	responseID
	startTime
	streamed
	rawChunk
	answerText
	reasoningText
	success
	statusCode
	errorMessage
	errorType
	final
	retryDelay
	duration
	ttft
	inputTokens
	cachedTokens
	outputTokens
	toolID
	toolName

	fieldCount
	lastLabel = version
)

var fieldNames = [fieldCount]string{
	"session_id", "prompt_id", "subagent", "model", "provider", "project", "version", "time", "request_id", "response_id",
	"start", "streamed", "raw", "text", "reasoning", "success", "status_code", "error", "error_type", "final",
	"retry_delay_ms", "duration_ms", "ttft_ms", "input_tokens", "cached_input_tokens", "output_tokens", "tool_id", "tool",
}

// event is what a record tells of.
type event uint8

const (
	noEvent event = iota
	requestEvent
	chunkEvent
	retryEvent
	endEvent
	promptEvent
	promptEndEvent
	toolStartEvent
	toolEndEvent
	answerEvent
	copyEvent
	skipEvent

	eventCount
)

var eventNames = [eventCount]string{"", "request", "chunk", "retry", "end", "prompt", "prompt_end", "tool_start", "tool_end", "answer", "copy", "skip"}

// eventFields lists what each event reads besides the labels and the time.
var eventFields = [eventCount][]field{
	requestEvent: {requestID, responseID, startTime, streamed},
	chunkEvent:   {requestID, rawChunk, answerText, reasoningText},
	retryEvent:   {requestID, responseID, startTime, streamed, statusCode, errorMessage, errorType, retryDelay, duration},
	endEvent: {
		requestID, responseID, startTime, streamed, success, statusCode, errorMessage, errorType, final,
		duration, ttft, inputTokens, cachedTokens, outputTokens,
	},
	toolStartEvent: {toolID, toolName},
	toolEndEvent:   {toolID, toolName, startTime, duration, success, errorMessage},
}

// retryMode is how a log shows that an attempt was retried.
type retryMode uint8

const (
	// hiddenRetries may lie inside any request.
	hiddenRetries retryMode = iota + 1
	// announcedRetries each have a retry event.
	announcedRetries
	// impliedRetries are the attempts that follow a failure.
	impliedRetries
)

var retryModeNames = []string{"", "hidden", "announced", "implied"}
