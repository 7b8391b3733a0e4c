// Package jsonview finds the whole JSON records in a line, damaged or not, and reads their fields in place.
//
// Telling a whole record from a cut one takes a pass over its structure, which gjson does not offer. That pass
// notes where each member lies, so that reading a field never walks over content again. gjson decodes the values.
package jsonview

import (
	"errors"
	"strings"

	"llmtail/parsers/fact"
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
	keyStart, start, end, next uint32
	// tag tells most keys apart without a look at the text.
	tag keyTag
	// keys has the bit of each member's tag, which spares the search for most absent ones.
	keys uint32
}

// keyTag is a key's length and a little of its first byte. A record is too short for the length to overflow.
type keyTag uint32

func tagOf(length int, first byte) keyTag { return keyTag(length<<5 | int(first)%32) }

func (t keyTag) bit() uint32 { return 1 << ((t + t>>5*5) % 32) }

// Document holds one record at a time. It is reused, so a Value is good only until the next Scan.
type Document struct {
	text    string
	nodes   []node
	indexed bool
	// metUnclearTime says that Time refused a string of the record.
	metUnclearTime bool
	open           []container
	names          [256]string
	session        string
	// Clock serves all the records of a log.
	Clock fact.Clock
}

type container struct {
	node, outerKeys uint32
	outerCloser     byte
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
	d.text, d.metUnclearTime = text, false
	record = Value{raw: text[:end], doc: d, node: notIndexed}
	if d.indexed {
		record.node = 0
	}
	return record, text[end:], nil
}

// scan checks the grammar of an object, except inside strings and numbers, and indexes it.
// It is llmtail's hottest loop, so the usual member takes no call.
func (d *Document) scan(text string) (int, error) {
	d.nodes, d.open, d.indexed = d.nodes[:0], d.open[:0], true
	var i int
	var closer byte
	var keys uint32
	for {
		if len(d.nodes) == maxNodes {
			d.nodes, d.indexed = d.nodes[:0], false
		}
		// Filled in place: copying a node that was just built stalls the CPU.
		d.nodes = append(d.nodes, node{})
		n := &d.nodes[len(d.nodes)-1]
		n.next = uint32(len(d.nodes))
		if closer == '}' {
			if i = skipSpace(text, i); at(text, i) != '"' {
				return 0, ErrDamaged
			}
			n.keyStart = uint32(i + 1)
			if i = nearQuote(text, i+1); at(text, i) == '"' && text[i-1] != '\\' {
				i++
			} else if i = skipString(text, i); i < 0 {
				return 0, ErrDamaged
			}
			n.tag = tagOf(i-1-int(n.keyStart), text[n.keyStart])
			keys |= n.tag.bit()
			if i = skipSpace(text, i); at(text, i) != ':' {
				return 0, ErrDamaged
			}
			i++
		}

		i = skipSpace(text, i)
		n.start = uint32(i)
		switch c := at(text, i); c {
		case '"':
			if i = nearQuote(text, i+1); at(text, i) == '"' && text[i-1] != '\\' {
				i++
			} else if i = skipString(text, i); i < 0 {
				return 0, ErrDamaged
			}
		case '{', '[':
			if len(d.open) == MaxDepth {
				return 0, ErrTooDeep
			}
			d.open = append(d.open, container{n.next - 1, keys, closer})
			keys, closer = 0, c+2 // A closer is two past its opener in ASCII.
			if i = skipSpace(text, i+1); at(text, i) != closer {
				continue
			}
		default:
			if i = skipScalar(text, i); i == int(n.start) {
				return 0, ErrDamaged
			}
		}
		n.end = uint32(i)

		for ; at(text, i) != ','; i++ {
			if c := at(text, i); c == closer {
				inner := d.open[len(d.open)-1]
				if d.indexed {
					closed := &d.nodes[inner.node]
					closed.end, closed.next, closed.keys = uint32(i+1), uint32(len(d.nodes)), keys
				}
				if d.open, keys, closer = d.open[:len(d.open)-1], inner.outerKeys, inner.outerCloser; len(d.open) == 0 {
					return i + 1, nil
				}
			} else if c > ' ' {
				return 0, ErrDamaged
			}
		}
		i++
	}
}

// at is the byte at i or, past the end, one that no JSON has.
func at(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0xff
}

func skipSpace(text string, i int) int {
	for at(text, i) <= ' ' {
		i++
	}
	return i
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
