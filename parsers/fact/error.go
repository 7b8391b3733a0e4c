package fact

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Error is why an attempt failed. Build it with NewError, which keeps content out of it.
type Error struct {
	// Status is the HTTP status, or 0 if there was none.
	Status  int    `json:",omitzero"`
	Type    string `json:",omitzero"`
	Message string `json:",omitzero"`
}

// Failures that logs show without an error of their own.
var (
	Interrupted  = Error{Type: "interrupted", Message: "interrupted"}
	BrokenStream = Error{Type: "broken_stream", Message: "the stream broke off"}
	Rejected     = Error{Type: "rejected_response", Message: "the agent rejected the answer"}
)

const (
	maxMessageRunes = 256
	// Masking looks past the cut, so that a key that straddles it is still recognised.
	maxInspectedBytes = 4096
	// shortestBareKey is the shortest match of bareSecret that has no dash or underscore.
	shortestBareKey = 14
)

// secretLabels has a part of each label in labelledSecret.
var secretLabels = []string{"bearer", "basic", "key", "token", "secret", "passw", "authorization", "signature", "credential"}

var (
	errorType = regexp.MustCompile(`^[A-Za-z_][\w.]{0,63}$`)
	transport = regexp.MustCompile(`(?i)\b(?:E(?:CONN[A-Z]+|TIMEDOUT|PIPE|NOTFOUND|AI_AGAIN|(?:HOST|NET)UNREACH)|UND_ERR_[A-Z_]+` +
		`|connection (?:error|reset|refused|closed)|fetch failed|socket hang up|other side closed|terminated|premature close` +
		`|(?:request )?timed out|network error|transport error|stream (?:disconnected|closed)|error (?:sending request|decoding response body))\b`)
	labelledSecret = regexp.MustCompile(`(?i)((?:\b(?:bearer|basic) +|(?:key|token|secret|password|passwd|authorization|signature|credential)\\?["']? *[:=] *\\?["']?(?:(?:bearer|basic) +)?))[^\s"'&,;\\]+`)
	urlSecret      = regexp.MustCompile(`(://)[^/\s@]+@`)
	bareSecret     = regexp.MustCompile(`\b(?:(?:sk|pk|rk|gsk|xai|hf|gh[pousr]|github_pat|glpat|xox[a-z])[-_][\w*-]{6,}|(?:AIza|AKIA|ASIA|LTAI|ya29\.|eyJ)[\w.-]{10,}|[\w+-]{32,}=*)`)
)

// NewError describes a failure without its content. A provider's message can echo the prompt, so
// it is kept only for 429, 5xx and transport errors, cut short and with secrets masked.
// The result shares no memory with its arguments.
func NewError(status int, kind, message string) Error {
	if status < 400 || status > 599 {
		status = 0
	}
	e := Error{Status: status}
	if kind != "" && errorType.MatchString(kind) {
		e.Type = strings.Clone(kind)
	}
	message = strings.TrimSpace(message[:min(len(message), maxInspectedBytes)])
	switch {
	case status == http.StatusTooManyRequests || status >= 500:
		e.Message = cmp.Or(mask(message), http.StatusText(status))
	case status != 0:
		e.Message = http.StatusText(status)
	default:
		e.Message = transportText(message)
	}
	return e
}

// transportText keeps a message that opens as a transport error. Further along, such words
// may be part of an echoed prompt, so only the words themselves are kept.
func transportText(message string) string {
	at := transport.FindStringIndex(message)
	switch {
	case at == nil:
		return ""
	case at[0] == 0:
		return mask(message)
	default:
		return strings.Clone(message[at[0]:at[1]])
	}
}

func mask(message string) string {
	message = strings.ToValidUTF8(message, "\uFFFD")
	// The expressions are slow, and most messages are plain words.
	if lower := strings.ToLower(message); slices.ContainsFunc(secretLabels, func(label string) bool { return strings.Contains(lower, label) }) {
		message = labelledSecret.ReplaceAllString(message, "${1}***")
	}
	message = urlSecret.ReplaceAllString(message, "${1}***@")
	if strings.ContainsAny(message, "-_") || slices.ContainsFunc(strings.Fields(message), func(word string) bool { return len(word) >= shortestBareKey }) {
		message = bareSecret.ReplaceAllString(message, "***")
	}
	if utf8.RuneCountInString(message) > maxMessageRunes {
		return string([]rune(message)[:maxMessageRunes])
	}
	return strings.Clone(message)
}

// Or fills the unknown parts of e from another account of the same failure.
func (e Error) Or(other Error) Error {
	if e.Status != 0 && other.Status != e.Status {
		return e
	}
	if e.Status == 0 && other.Status != 0 {
		// The status decides which text may be kept.
		return Error{other.Status, cmp.Or(other.Type, e.Type), other.Message}
	}
	return Error{e.Status, cmp.Or(e.Type, other.Type), cmp.Or(e.Message, other.Message)}
}

// Class is the error's type, else its status, else OpenTelemetry's word for an unknown error.
func (e Error) Class() string {
	if e.Type == "" && e.Status != 0 {
		return strconv.Itoa(e.Status)
	}
	return cmp.Or(e.Type, "_OTHER")
}

// LeadingStatus reads the HTTP error status that opens a message such as "503 overloaded", or 0.
func LeadingStatus(message string) int {
	if len(message) < 3 || len(message) > 3 && message[3] != ' ' && message[3] != ':' {
		return 0
	}
	if status, err := strconv.Atoi(message[:3]); err == nil && status >= 400 && status <= 599 {
		return status
	}
	return 0
}
