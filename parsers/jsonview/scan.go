// Package jsonview finds the whole JSON records in a line, damaged or not, and reads their fields in place.
//
// Telling a whole record from a cut one takes a pass over its structure, which gjson does not offer. That pass
// notes where each member lies, so that reading a field never walks over content again. gjson decodes the values.
package jsonview

import (
	"errors"
	"strings"
)

// MaxDepth is the deepest nesting that is read.
const MaxDepth = 1000

// maxNodes bounds the index. A larger record is read without one.
const maxNodes = 1 << 16

// Why a record was not read.
var (
	ErrDamaged = errors.New("damaged JSON")
	ErrTooDeep = errors.New("JSON nested too deeply")
)

// node locates one value and its key. Its children follow it, up to the node at next.
type node struct {
	keyStart, keyEnd, start, end, next uint32
}

// Document holds one record at a time. It is reused, so a Value is good only until the next Scan.
type Document struct {
	text    string
	nodes   []node
	indexed bool
	open    []container
	names   [256]string
}

type container struct {
	node   uint32
	closer byte
}

// Scan reads the object that opens text, and returns it with what follows it.
func (d *Document) Scan(text string) (record Value, rest string, err error) {
	if text == "" || text[0] != '{' {
		return Value{}, text, ErrDamaged
	}
	end, err := d.scan(text)
	if err != nil {
		return Value{}, text, err
	}
	d.text = text
	record = Value{raw: text[:end], doc: d, node: notIndexed}
	if d.indexed {
		record.node = 0
	}
	return record, text[end:], nil
}

// scan checks the grammar of one value, except inside strings and numbers, and indexes it.
func (d *Document) scan(text string) (int, error) {
	nodes, open := d.nodes[:0], d.open[:0]
	d.indexed = true
	var keyStart, keyEnd, i int
	for {
		if i = skipSpace(text, i); i == len(text) {
			return 0, ErrDamaged
		}
		if len(nodes) == maxNodes {
			nodes, d.indexed = nodes[:0], false
		}
		start := i
		switch c := text[i]; c {
		case '{', '[':
			if len(open) == MaxDepth {
				return 0, ErrTooDeep
			}
			open = append(open, container{uint32(len(nodes)), c + 2}) // A closer is two past its opener in ASCII.
			nodes = append(nodes, node{keyStart: uint32(keyStart), keyEnd: uint32(keyEnd), start: uint32(start)})
			i++
		default:
			if c == '"' {
				i = skipString(text, i+1)
			} else {
				i = skipScalar(text, i)
			}
			if i <= start {
				return 0, ErrDamaged
			}
			nodes = append(nodes, node{uint32(keyStart), uint32(keyEnd), uint32(start), uint32(i), uint32(len(nodes) + 1)})
		}

		needsComma := text[start] != '{' && text[start] != '['
		for {
			if i = skipSpace(text, i); i == len(text) {
				return 0, ErrDamaged
			}
			inner := open[len(open)-1]
			if text[i] != inner.closer {
				break
			}
			i++
			if d.indexed {
				nodes[inner.node].end, nodes[inner.node].next = uint32(i), uint32(len(nodes))
			}
			if open = open[:len(open)-1]; len(open) == 0 {
				d.nodes, d.open = nodes, open
				return i, nil
			}
			needsComma = true
		}
		if needsComma {
			if text[i] != ',' {
				return 0, ErrDamaged
			}
			i = skipSpace(text, i+1)
		}

		keyStart, keyEnd = 0, 0
		if open[len(open)-1].closer == '}' {
			if i == len(text) || text[i] != '"' {
				return 0, ErrDamaged
			}
			keyStart = i + 1
			if i = skipString(text, keyStart); i < 0 {
				return 0, ErrDamaged
			}
			keyEnd = i - 1
			if i = skipSpace(text, i); i == len(text) || text[i] != ':' {
				return 0, ErrDamaged
			}
			i++
		}
	}
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

// skipString returns the position after the quote that closes a string whose text begins at i, or -1.
func skipString(text string, i int) int {
	for {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n + 1; !isEscaped(text, i-1) {
			return i
		}
	}
}

func isEscaped(text string, at int) bool {
	escaped := false
	for at--; at >= 0 && text[at] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
}

// skipScalar returns the end of the number or literal at i, or i if there is none.
func skipScalar(text string, i int) int {
	end := i
	for end < len(text) && isNumeric[text[end]] {
		end++
	}
	if end > i {
		return end
	}
	for _, literal := range [...]string{"null", "false", "true"} {
		if strings.HasPrefix(text[i:], literal) {
			return i + len(literal)
		}
	}
	return i
}

var isNumeric = func() (set [256]bool) {
	for _, c := range "0123456789+-.eE" {
		set[c] = true
	}
	return set
}()

// LastObjects finds where the run of whole objects that ends text begins, or len(text).
// After a cut, reading forwards cannot tell strings from structure; reading backwards can.
func (d *Document) LastObjects(text string) int {
	begin, depth, inString := len(text), 0, false
	for i := len(text) - 1; i >= 0; i-- {
		switch c := text[i]; {
		case depth == 0 && c != '}':
			if c > ' ' {
				return begin
			}
		case c == '"' && !isEscaped(text, i):
			inString = !inString
		case inString:
		case c == '}':
			depth++
		case c == '{':
			if depth--; depth > 0 {
				continue
			}
			if _, rest, err := d.Scan(text[i:begin]); err != nil || skipSpace(rest, 0) < len(rest) {
				return begin
			}
			begin = i
		}
	}
	return begin
}
