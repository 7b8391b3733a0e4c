// Package rows takes requests and gives one row for each, as a table, JSON lines, CSV or a live line
// with a bar. The reports borrow its cells and bars, so that a request looks the same everywhere.
package rows

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"iter"
	"strconv"
	"strings"

	"llmtail/correlate"
	"llmtail/internal/terminal"
	"llmtail/timing"
)

// Requests yields each request with its numbers.
type Requests = iter.Seq2[*correlate.Request, *timing.Timing]

const bufferBytes = 64 << 10

// JSONL prints an object on each line, without the fields that are unknown.
func JSONL(screen *terminal.Screen, requests Requests) error {
	out := bufio.NewWriterSize(screen, bufferBytes)
	var line []byte
	for r, t := range requests {
		line = append(appendJSON(line[:0], timing.Row(r, t)), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// appendJSON keeps the order of the fields, which encoding a map would not.
func appendJSON(b []byte, value any) []byte {
	switch v := value.(type) {
	case []timing.Field:
		b = append(b, '{')
		for _, field := range v {
			b = append(append(append(b, '"'), field.Name...), `":`...)
			b = append(appendJSON(b, field.Value), ',')
		}
		return closeJSON(b, '}')
	case [][]timing.Field:
		b = append(b, '[')
		for _, item := range v {
			b = append(appendJSON(b, item), ',')
		}
		return closeJSON(b, ']')
	case []string:
		b = append(b, '[')
		for _, item := range v {
			b = append(appendString(b, item), ',')
		}
		return closeJSON(b, ']')
	case string:
		return appendString(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case float64:
		return strconv.AppendFloat(b, v, 'f', -1, 64)
	default:
		return strconv.AppendBool(b, value == true)
	}
}

func closeJSON(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			encoded, _ := json.Marshal(text) // A string always encodes.
			return append(b, terminal.CleanJSON(encoded)...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

// CSV prints a header and the rows. An unknown field is empty, and a list is JSON.
func CSV(screen *terminal.Screen, requests Requests) error {
	out := csv.NewWriter(bufio.NewWriterSize(screen, bufferBytes))
	if err := out.Write(timing.Columns); err != nil {
		return err
	}
	cells := make([]string, len(timing.Columns))
	var scratch []byte
	for r, t := range requests {
		fields := timing.Row(r, t)
		for i, name := range timing.Columns {
			if cells[i] = ""; len(fields) == 0 || fields[0].Name != name {
				continue
			}
			if text, ok := fields[0].Value.(string); ok {
				cells[i] = inert(text)
			} else {
				scratch = appendJSON(scratch[:0], fields[0].Value)
				cells[i] = string(scratch)
			}
			fields = fields[1:]
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	text = terminal.Clean(text)
	if start := strings.TrimSpace(text); strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
