package jsonview

import (
	"hash/maphash"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"llmtail/parsers/fact"
)

const notIndexed = -1

// maxNameBytes bounds what a log can make llmtail keep in an id or a name.
const maxNameBytes = 256

// Value is a JSON value inside a record. The zero Value is absent, and every method accepts it.
type Value struct {
	raw  string
	doc  *Document
	node int32
}

// Get follows object keys, each taken literally.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		v = v.member(key)
	}
	return v
}

func (v Value) member(key string) Value {
	if !v.IsObject() {
		return Value{}
	}
	if v.node == notIndexed {
		return v.search(key)
	}
	first := byte('"')
	if key != "" {
		first = key[0]
	}
	d, nodes, tag := v.doc, v.doc.nodes, tagOf(len(key), first)
	object := &nodes[v.node]
	if object.keys&tag.bit() == 0 {
		return Value{}
	}
	for i, end := uint32(v.node)+1, object.next; i < end; {
		n := &nodes[i]
		if n.tag == tag && d.text[n.keyStart:][:len(key)] == key {
			return Value{d.text[n.start:n.end], d, int32(i)}
		}
		// Most members have no children. The CPU can guess that, and need not wait for n.next.
		if i++; n.next != i {
			i = n.next
		}
	}
	return Value{}
}

// search is member without an index. Inlined, it would slow every call of member.
//
//go:noinline
func (v Value) search(key string) Value { return v.Path(gjson.Escape(key)) }

// Path evaluates a gjson path. It scans the value, so prefer Get for plain keys.
func (v Value) Path(path string) Value {
	return Value{gjson.Get(v.raw, path).Raw, v.doc, notIndexed}
}

// Items yields the elements of an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		if v.node == notIndexed {
			gjson.Parse(v.raw).ForEach(func(_, item gjson.Result) bool { return yield(Value{item.Raw, v.doc, notIndexed}) })
			return
		}
		nodes := v.doc.nodes
		for i, end := uint32(v.node)+1, nodes[v.node].next; i < end; i = nodes[i].next {
			if !yield(Value{v.doc.text[nodes[i].start:nodes[i].end], v.doc, int32(i)}) {
				return
			}
		}
	}
}

// First is the first element of an array.
func (v Value) First() Value {
	for item := range v.Items() {
		return item
	}
	return Value{}
}

// Exists reports whether the value is present and not null.
func (v Value) Exists() bool { return v.raw != "" && v.raw[0] != 'n' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.raw != "" && v.raw[0] == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.raw != "" && v.raw[0] == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return len(v.raw) >= 2 && v.raw[0] == '"' }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.raw == "true" }

// IsFalse reports whether the value is false, and not merely absent.
func (v Value) IsFalse() bool { return v.raw == "false" }

// Raw is the value's JSON text. It borrows the line's memory.
func (v Value) Raw() string { return v.raw }

// Peek is a string's text with its escapes as written, or "". It is free, and it borrows
// the line's memory: compare it, but never keep it.
func (v Value) Peek() string {
	if !v.IsString() {
		return ""
	}
	return v.raw[1 : len(v.raw)-1]
}

// maxDecodedBytes bounds the copies that decoding makes.
const maxDecodedBytes = 4 << 20

// Text is a string's decoded text, or "". It may borrow the line's memory, and cuts a huge string that has escapes.
func (v Value) Text() string {
	if text := v.Peek(); strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return gjson.Parse(v.raw[:min(len(v.raw), maxDecodedBytes)]).Str
}

// Name is a string as an id or a name that is safe to keep.
func (v Value) Name() string {
	if !v.IsString() {
		return ""
	}
	return v.doc.Keep(v.Text())
}

// Session is Name for the one id that nearly every record of a log repeats.
func (v Value) Session() string {
	if !v.IsString() {
		return ""
	}
	if v.Peek() != v.doc.session {
		v.doc.session = v.Name()
	}
	return v.doc.session
}

var nameSeed = maphash.MakeSeed()

// Keep copies an id or a name out of a line, as bounded and valid UTF-8. Recent ones are shared.
func (d *Document) Keep(name string) string {
	if name == "" {
		return ""
	}
	name = name[:min(len(name), maxNameBytes)]
	slot := &d.names[maphash.String(nameSeed, name)%uint64(len(d.names))]
	if *slot != name {
		*slot = strings.Clone(strings.ToValidUTF8(name, "\uFFFD"))
	}
	return *slot
}

// maxCount keeps sums of counts, and times in nanoseconds, far from overflow.
const maxCount = 1 << 42

// Count is a number from 0 up, rounded, with or without quotes. Anything else is unknown.
func (v Value) Count() fact.Number {
	if v.IsString() {
		v.raw = v.Peek()
	}
	if v.raw == "" || v.raw[0] < '0' || v.raw[0] > '9' {
		return fact.Number{}
	}
	if n, err := strconv.Atoi(v.raw); err == nil && int64(n) < maxCount {
		return fact.Some(int64(n))
	}
	if f, err := strconv.ParseFloat(v.raw, 64); err == nil && f < maxCount {
		return fact.Some(int64(math.Round(f)))
	}
	return fact.Number{}
}

// Int is Count, with 0 for unknown.
func (v Value) Int() int { return int(v.Count().Value) }

// Time reads an RFC 3339 string or a number of Unix milliseconds.
func (v Value) Time() fact.Time {
	if v.IsString() {
		if t := v.doc.Clock.Parse(v.Text()); t != 0 {
			return t
		}
	}
	millis := v.Count()
	if !millis.Known && v.Peek() != "" {
		v.doc.metUnclearTime = true
	}
	return fact.Time(millis.Value)
}

// MetUnclearTime reports whether Time has refused a string anywhere in the value's record.
func (v Value) MetUnclearTime() bool { return v.doc != nil && v.doc.metUnclearTime }
