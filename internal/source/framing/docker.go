package framing

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// parseDocker reads {"log":"…","stream":"…",…,"time":"…"}. raw is at least as long as a time.
func (f *Framer) parseDocker(raw []byte, fr *frame) {
	if raw[2] == 'l' {
		f.parseAsWritten(raw, fr)
	}
	if fr.kind != docker {
		parseRewritten(raw, fr)
	}
}

// parseAsWritten relies on Docker's own order and spacing.
// A quote inside a JSON string is escaped, so the searches below cannot match content.
func (f *Framer) parseAsWritten(raw []byte, fr *frame) {
	const streamKey, timeKey = `","stream":"std`, `,"time":"`
	rest, ok := bytes.CutPrefix(raw, []byte(`{"log":"`))
	if !ok {
		return
	}
	timeAt := lastIndex(rest, timeKey)
	streamAt := timeAt - len(streamKey+`out"`)
	if streamAt < 0 || !bytes.HasPrefix(rest[streamAt:], []byte(streamKey)) || rest[timeAt-1] != '"' {
		// Attributes lie between the two, and may have any keys.
		streamAt = bytes.Index(rest[:max(timeAt, 0)], []byte(streamKey))
	}
	if streamAt < 0 {
		return
	}
	stamp, _, end := fact.CutTime(&f.clock, rest[timeAt+len(timeKey):])
	if stamp == 0 || string(bytes.TrimSuffix(end, []byte{0})) != `"}` {
		return
	}
	fr.setDocker(rest[:streamAt], bytes.HasPrefix(rest[streamAt+len(streamKey):], []byte(`err"`)), stamp)
}

var dockerKeys = [...]string{`"log"`, `"stream"`, `"time"`, `"attrs"`}

// parseRewritten reads a record that a script has spaced or ordered in its own way.
func parseRewritten(raw []byte, fr *frame) {
	opening := bytes.TrimLeft(raw[1:], " ")
	opensWith := func(key string) bool { return bytes.HasPrefix(opening, []byte(key)) }
	if len(raw) > LargeBytes || !slices.ContainsFunc(dockerKeys[:], opensWith) || !bytes.Contains(raw, []byte(`"log"`)) {
		return
	}
	var record struct {
		Log          json.RawMessage
		Stream, Time string
	}
	if json.Unmarshal(raw, &record) != nil || !bytes.HasPrefix(record.Log, []byte(`"`)) {
		return
	}
	if stamp := fact.ParseTime(record.Time); stamp != 0 && (record.Stream == "stdout" || record.Stream == "stderr") {
		fr.setDocker(record.Log[1:len(record.Log)-1], record.Stream == "stderr", stamp)
	}
}

func (fr *frame) setDocker(escaped []byte, isStderr bool, stamp fact.Time) {
	if isStderr {
		fr.Stream = parsers.Stderr
	}
	fr.Bytes, fr.Stamp, fr.kind = escaped, stamp, docker
	if fr.isPartial = !endsInNewline(fr.Bytes); !fr.isPartial {
		fr.Bytes = fr.Bytes[:len(fr.Bytes)-len(`\n`)]
	}
}

// lastIndex is quicker than bytes.LastIndex for a key that is close to the end.
func lastIndex(data []byte, key string) int {
	for i := len(data) - len(key); i >= 0; i-- {
		if data[i] == key[0] && string(data[i:i+len(key)]) == key {
			return i
		}
	}
	return -1
}

// endsInNewline tells an escaped line end from an escaped backslash before the letter n.
func endsInNewline(escaped []byte) bool {
	before, ok := bytes.CutSuffix(escaped, []byte("n"))
	return ok && (len(before)-len(bytes.TrimRight(before, `\`)))%2 == 1
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendUnescaped decodes the inside of a JSON string, never to more bytes than it had. The
// libraries' decoders allocate for each line. A malformed escape is kept as it is.
func appendUnescaped(out, escaped []byte) []byte {
	for {
		i := bytes.IndexByte(escaped, '\\')
		if i < 0 || i == len(escaped)-1 {
			return append(out, escaped...)
		}
		out, escaped = append(out, escaped[:i]...), escaped[i:]
		if c := unescaped[escaped[1]]; c != 0 {
			out, escaped = append(out, c), escaped[2:]
		} else if r, rest, ok := cutCodeUnit(escaped); ok {
			if low, after, ok := cutCodeUnit(rest); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r, rest = utf16.DecodeRune(r, low), after
			}
			out, escaped = utf8.AppendRune(out, r), rest
		} else {
			out, escaped = append(out, '\\'), escaped[1:]
		}
	}
}

// cutCodeUnit reads a leading \uXXXX.
func cutCodeUnit(escaped []byte) (unit rune, rest []byte, ok bool) {
	const size = len(`\u0000`)
	if len(escaped) < size || string(escaped[:2]) != `\u` {
		return 0, nil, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], escaped[2:size])
	return rune(pair[0])<<8 | rune(pair[1]), escaped[size:], err == nil
}
