package otlp

import (
	"google.golang.org/protobuf/encoding/protowire"

	"llmtail/parsers/fact"
)

// The fields of KeyValue and AnyValue, and the one field of ArrayValue and KeyValueList.
const (
	pairKey   Field = 1
	pairValue Field = 2

	anyString Field = 1
	anyBool   Field = 2
	anyInt    Field = 3
	anyDouble Field = 4
	anyArray  Field = 5
	anyMap    Field = 6

	listValues Field = 1
)

// Attribute is a named text.
type Attribute struct{ Key, Value string }

// Attributes writes the repeated KeyValue field of a message. What is empty or unknown is left out.
type Attributes struct {
	w     *Writer
	field Field
}

// Attributes returns the writer for a field of the open message.
func (w *Writer) Attributes(field Field) Attributes { return Attributes{w, field} }

func (a Attributes) begin(key string) (pair, value Mark) {
	pair = a.w.Begin(a.field)
	a.w.tag(pairKey, protowire.BytesType)
	a.w.Data = protowire.AppendString(a.w.Data, key)
	return pair, a.w.Begin(pairValue)
}

func (a Attributes) end(pair, value Mark) {
	a.w.End(value)
	a.w.End(pair)
}

// Text writes a string attribute.
func (a Attributes) Text(key, text string) {
	if text != "" {
		pair, value := a.begin(key)
		a.w.String(anyString, text)
		a.end(pair, value)
	}
}

// Texts writes string attributes.
func (a Attributes) Texts(list []Attribute) {
	for _, attribute := range list {
		a.Text(attribute.Key, attribute.Value)
	}
}

// Number writes an integer attribute.
func (a Attributes) Number(key string, n fact.Number) {
	if n.Known {
		pair, value := a.begin(key)
		a.w.Varint(anyInt, uint64(n.Value))
		a.end(pair, value)
	}
}

// Int writes an integer attribute that is always known.
func (a Attributes) Int(key string, n int) { a.Number(key, fact.Some(int64(n))) }

// Float writes a double attribute.
func (a Attributes) Float(key string, x float64) {
	pair, value := a.begin(key)
	a.w.Double(anyDouble, x)
	a.end(pair, value)
}

// Bool writes a boolean attribute.
func (a Attributes) Bool(key string, is bool) {
	pair, value := a.begin(key)
	a.w.Varint(anyBool, protowire.EncodeBool(is))
	a.end(pair, value)
}

// Strings writes an array of strings.
func (a Attributes) Strings(key string, texts []string) {
	a.array(key, len(texts), func(i int) { a.w.String(anyString, texts[i]) })
}

// Ints writes an array of integers.
func (a Attributes) Ints(key string, numbers []int64) {
	a.array(key, len(numbers), func(i int) { a.w.Varint(anyInt, uint64(numbers[i])) })
}

// Maps writes an array of n maps, each of which fill writes.
func (a Attributes) Maps(key string, n int, fill func(i int, entries Attributes)) {
	a.array(key, n, func(i int) {
		entries := a.w.Begin(anyMap)
		fill(i, a.w.Attributes(listValues))
		a.w.End(entries)
	})
}

func (a Attributes) array(key string, n int, write func(i int)) {
	if n == 0 {
		return
	}
	pair, value := a.begin(key)
	array := a.w.Begin(anyArray)
	for i := range n {
		element := a.w.Begin(listValues)
		write(i)
		a.w.End(element)
	}
	a.w.End(array)
	a.end(pair, value)
}
