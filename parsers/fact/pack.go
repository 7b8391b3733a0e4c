package fact

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// Packer encodes a run of facts in a few dozen bytes each, by writing only the fields that differ from
// the previous fact of the same kind. It leaves out Origin. The zero Packer is ready.
//
// The encoding is part of the state format: add fields only at the end of textFields and numberFields.
type Packer struct {
	previous [kindCount]packed
}

const textCount, numberCount = 12, 23

type packed struct {
	texts   [textCount]string
	numbers [numberCount]int64
}

func textFields(f *Fact) [textCount]*string {
	return [...]*string{
		&f.ResponseID, &f.Prompt, &f.Name, &f.Thread, &f.Model, &f.Source, &f.Session,
		&f.Provider, &f.Project, &f.Version, &f.Error.Type, &f.Error.Message,
	}
}

// numberFields lists the numbers in forms that change little from fact to fact: times relative to At,
// and 0 for unknown.
func numberFields(f *Fact) [numberCount]int64 {
	relative := func(t Time) int64 { return fromNumber(t.Since(f.At | 1)) }
	return [...]int64{
		int64(f.At), int64(f.Key), relative(f.Start), relative(f.End), relative(f.FirstChunk),
		fromNumber(f.Tokens.Input), fromNumber(f.Tokens.Cached), fromNumber(f.Tokens.Output),
		int64(f.Revision), int64(f.Lane), int64(f.Outcome), int64(f.Verdict), int64(f.Flags), int64(f.Role),
		relative(f.NotBefore), relative(f.FirstByte), relative(f.FirstAnswer), fromNumber(f.MaxGap),
		int64(f.Error.Status), fromNumber(f.Delay), fromNumber(f.Number), int64(f.Hold), int64(f.Seen),
	}
}

func setNumberFields(f *Fact, n *[numberCount]int64) {
	absolute := func(offset int64) Time {
		if offset == 0 {
			return 0
		}
		return Time(n[0]) | 1 + Time(toNumber(offset).Value)
	}
	f.At, f.Key, f.Start, f.End, f.FirstChunk = Time(n[0]), Key(n[1]), absolute(n[2]), absolute(n[3]), absolute(n[4])
	f.Tokens = Tokens{toNumber(n[5]), toNumber(n[6]), toNumber(n[7])}
	f.Revision, f.Lane, f.Outcome, f.Verdict = uint32(n[8]), Key(n[9]), Outcome(n[10]), Verdict(n[11])
	f.Flags, f.Role = Flags(n[12]), Role(n[13])
	f.NotBefore, f.FirstByte, f.FirstAnswer, f.MaxGap = absolute(n[14]), absolute(n[15]), absolute(n[16]), toNumber(n[17])
	f.Error.Status, f.Delay, f.Number, f.Hold, f.Seen = int(n[18]), toNumber(n[19]), toNumber(n[20]), Millis(n[21]), Time(n[22])
}

func fromNumber(n Number) int64 {
	if !n.Known {
		return 0
	}
	return n.Value<<1 | 1
}

func toNumber(n int64) Number { return Number{n >> 1, n&1 == 1} }

// Append encodes f after the facts that this Packer has already appended to data.
func (p *Packer) Append(data []byte, f *Fact) []byte {
	previous, texts, numbers := &p.previous[f.Kind], textFields(f), numberFields(f)
	var changedTexts, changedNumbers uint64
	for i, text := range texts {
		if *text != previous.texts[i] {
			changedTexts |= 1 << i
		}
	}
	for i, n := range numbers {
		if n != previous.numbers[i] {
			changedNumbers |= 1 << i
		}
	}
	data = binary.AppendUvarint(binary.AppendUvarint(append(data, byte(f.Kind)), changedTexts), changedNumbers)
	for ; changedTexts != 0; changedTexts &= changedTexts - 1 {
		i := bits.TrailingZeros64(changedTexts)
		previous.texts[i] = *texts[i]
		data = append(binary.AppendUvarint(data, uint64(len(*texts[i]))), *texts[i]...)
	}
	for ; changedNumbers != 0; changedNumbers &= changedNumbers - 1 {
		i := bits.TrailingZeros64(changedNumbers)
		data = binary.AppendVarint(data, numbers[i]-previous.numbers[i])
	}
	previous.numbers = numbers
	return data
}

// ErrMalformed means that Unpack was given something that no Packer wrote.
var ErrMalformed = errors.New("malformed packed facts")

// Unpack appends the facts that one Packer wrote, with the given origin.
func Unpack(facts []Fact, data []byte, origin *Origin) ([]Fact, error) {
	var all [kindCount]packed
	isMalformed := false
	uvarint := func() uint64 {
		n, size := binary.Uvarint(data)
		isMalformed = isMalformed || size <= 0
		data = data[max(size, 0):]
		return n
	}
	for len(data) > 0 {
		kind, changedTexts, changedNumbers := uvarint(), uvarint(), uvarint()
		if isMalformed || kind == 0 || kind >= uint64(kindCount) || changedTexts>>textCount != 0 || changedNumbers>>numberCount != 0 {
			return facts, ErrMalformed
		}
		current := &all[kind]
		for ; changedTexts != 0; changedTexts &= changedTexts - 1 {
			size := uvarint()
			if size > uint64(len(data)) {
				return facts, ErrMalformed
			}
			current.texts[bits.TrailingZeros64(changedTexts)], data = string(data[:size]), data[size:]
		}
		for ; changedNumbers != 0; changedNumbers &= changedNumbers - 1 {
			zigzag := uvarint()
			current.numbers[bits.TrailingZeros64(changedNumbers)] += int64(zigzag>>1) ^ -int64(zigzag&1)
		}
		if isMalformed {
			return facts, ErrMalformed
		}
		facts = append(facts, Fact{Kind: Kind(kind), Origin: origin})
		f := &facts[len(facts)-1]
		for i, text := range textFields(f) {
			*text = current.texts[i]
		}
		setNumberFields(f, &current.numbers)
	}
	return facts, nil
}
