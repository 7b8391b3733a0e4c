package gemini

import (
	"bytes"
	"iter"
	"strings"
)

const (
	// outlineDepth reaches the members of a part. A tool's arguments lie deeper.
	outlineDepth   = 7
	maxOutlineSize = 32 << 10
)

// outline joins the JSON events of a response that arrives in arbitrary pieces. It keeps their
// structure, names and numbers, but shortens every text to one letter and drops what lies deep.
// So half an event can be saved over a restart without saving any content.
type outline struct {
	Text  []byte `json:",omitempty"`
	Depth int    `json:",omitzero"`
	// Arrays has a bit for each open level that is an array.
	Arrays uint8 `json:",omitzero"`
	// InString is set between quotes, and Keeps if that string is a name or an id.
	InString, Keeps, Escaped bool `json:",omitzero"`
}

// events takes the next piece and yields the events that it completes.
func (o *outline) events(piece string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(piece) {
			switch c := piece[i]; {
			case o.InString:
				o.quoted(c)
			case o.Depth == 0 && c != '{': // SSE framing.
			default:
				if o.unquoted(c); o.Depth == 0 {
					event := string(o.Text)
					if o.Text = o.Text[:0]; !yield(event) {
						return
					}
				}
			}
		}
	}
}

func (o *outline) write(c byte) {
	if o.Depth <= outlineDepth && len(o.Text) < maxOutlineSize {
		o.Text = append(o.Text, c)
	}
}

func (o *outline) quoted(c byte) {
	switch {
	case c == '"' && !o.Escaped:
		o.InString = false
		o.write(c)
	case o.Keeps:
		o.write(c)
	case bytes.HasSuffix(o.Text, []byte(`"`)):
		o.write('x')
	}
	o.Escaped = c == '\\' && !o.Escaped
}

func (o *outline) unquoted(c byte) {
	switch c {
	case '"':
		isValue := o.Arrays&(1<<o.Depth) != 0 || bytes.HasSuffix(o.Text, []byte(":"))
		o.InString, o.Keeps = true, !isValue || bytes.HasSuffix(o.Text, []byte(`"responseId":`))
		o.write(c)
	case '{', '[':
		if o.Depth == outlineDepth {
			o.write('0')
		}
		o.Depth++
		if o.Arrays &^= 1 << o.Depth; c == '[' {
			o.Arrays |= 1 << o.Depth
		}
		o.write(c)
	case '}', ']':
		o.write(c)
		o.Depth--
	default:
		if strings.IndexByte(":,0123456789.-+Etruefalsn", c) >= 0 {
			o.write(c)
		}
	}
}
