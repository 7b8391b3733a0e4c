package otlp

import (
	"encoding/binary"
	"math"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"llmtail/parsers/fact"
)

// Field is a field's number in its OTLP message.
type Field = protowire.Number

// Writer appends protobuf fields to Data.
type Writer struct{ Data []byte }

// Mark is where the content of an open message begins.
type Mark int

func (w *Writer) tag(field Field, kind protowire.Type) {
	w.Data = binary.AppendUvarint(w.Data, protowire.EncodeTag(field, kind))
}

// Begin opens a nested message or packed list, leaving one byte for its length.
func (w *Writer) Begin(field Field) Mark {
	w.tag(field, protowire.BytesType)
	w.Data = append(w.Data, 0)
	return Mark(len(w.Data))
}

// End closes what Begin opened, moving its content if the length needs more bytes.
func (w *Writer) End(mark Mark) {
	start := int(mark)
	if size := len(w.Data) - start; size < 0x80 {
		w.Data[start-1] = byte(size)
	} else {
		w.endLong(start, size)
	}
}

func (w *Writer) endLong(start, size int) {
	extra := protowire.SizeVarint(uint64(size)) - 1
	w.Data = append(w.Data, make([]byte, extra)...)
	copy(w.Data[start+extra:], w.Data[start:])
	binary.PutUvarint(w.Data[start-1:], uint64(size))
}

// Raw appends what is already encoded.
func (w *Writer) Raw(encoded []byte) { w.Data = append(w.Data, encoded...) }

// Varint writes an integer, enum or bool.
func (w *Writer) Varint(field Field, value uint64) {
	w.tag(field, protowire.VarintType)
	w.Data = binary.AppendUvarint(w.Data, value)
}

// Fixed writes a fixed64 or sfixed64.
func (w *Writer) Fixed(field Field, value uint64) {
	w.tag(field, protowire.Fixed64Type)
	w.Data = binary.LittleEndian.AppendUint64(w.Data, value)
}

// Fixed32 writes a fixed32.
func (w *Writer) Fixed32(field Field, value uint32) {
	w.tag(field, protowire.Fixed32Type)
	w.Data = binary.LittleEndian.AppendUint32(w.Data, value)
}

// Double writes a double.
func (w *Writer) Double(field Field, value float64) { w.Fixed(field, math.Float64bits(value)) }

// Time writes a moment in Unix nanoseconds.
func (w *Writer) Time(field Field, at fact.Time) { w.Fixed(field, uint64(at)*1e6) }

// Bytes writes an id or an encoded message.
func (w *Writer) Bytes(field Field, value []byte) {
	w.tag(field, protowire.BytesType)
	w.Data = protowire.AppendBytes(w.Data, value)
}

// String writes text, made safe by Clean.
func (w *Writer) String(field Field, value string) {
	w.tag(field, protowire.BytesType)
	w.Data = protowire.AppendString(w.Data, Clean(value))
}

// maxTextBytes is far above any real name or id, and keeps a damaged one from outgrowing a batch.
const maxTextBytes = 2048

// Clean makes text from a log fit to send. One invalid byte would make a receiver refuse the whole batch.
func Clean(text string) string {
	text = text[:min(len(text), maxTextBytes)]
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
