package jsonview

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// Most bytes of a log are inside strings, so these functions test eight at a time.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// word is the eight bytes from i, which the caller has found to lie inside text. A second check slows the scan.
func word(text string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))[:])
}

// equal sets the high bit of each byte of w that is c. It may also set some after the first.
func equal(w uint64, c byte) uint64 {
	w ^= lowBits * uint64(c)
	return (w - lowBits) &^ w & highBits
}

// shortString is how far a search by words goes before IndexByte is worth its call.
const shortString = 48

// nearQuote is the position of the first quote from i, if that is near, and otherwise some position before it.
func nearQuote(text string, i int) int {
	for end := min(i+shortString, len(text)-8); i < end; i += 8 {
		if quotes := equal(word(text, i), '"'); quotes != 0 {
			return i + bits.TrailingZeros64(quotes)>>3
		}
	}
	return i
}

// skipString returns the position after the first quote from i that is not escaped, or -1.
func skipString(text string, i int) int {
	for crowd := 0; ; {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n + 1; !isEscaped(text, i-1) {
			return i
		}
		if crowd++; n > denseQuotes {
			crowd = 0
		} else if crowd >= crowdSize {
			i = skipEscapedQuotes(text, i)
		}
	}
}

// Where a crowd of escaped quotes comes closer than denseQuotes, as in quoted JSON, a search for each
// costs more than testing the next denseRun bytes.
const crowdSize, denseQuotes, denseRun = 8, 32, 256

// skipEscapedQuotes moves over text in which every quote follows exactly one backslash.
func skipEscapedQuotes(text string, i int) int {
	for end := min(i+denseRun, len(text)-15); i < end; i += 16 {
		if mayClose(word(text, i), word(text, i-1), word(text, i-2))|mayClose(word(text, i+8), word(text, i+7), word(text, i+6)) != 0 {
			break
		}
	}
	return i
}

// mayClose is not 0 if some quote in text follows no backslash, or two.
func mayClose(text, oneBack, twoBack uint64) uint64 {
	oneBack ^= lowBits * '\\'
	return equal(text, '"') & ((oneBack + lowBits*0x7f) | oneBack | ((twoBack ^ lowBits*'\\') - lowBits))
}

func isEscaped(text string, at int) bool {
	escaped := false
	for at--; at >= 0 && text[at] == '\\'; at-- {
		escaped = !escaped
	}
	return escaped
}
