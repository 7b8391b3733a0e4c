package fact

import (
	"cmp"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Time is a moment in Unix milliseconds. Zero is unknown.
type Time int64

// Millis is a length of time.
type Millis int64

// Common lengths of time.
const (
	Second Millis = 1000
	Minute        = 60 * Second
	Hour          = 60 * Minute
	Day           = 24 * Hour
)

// TimeOf converts t. The zero time stays unknown.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// UTC converts t.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// String is RFC 3339 with milliseconds, in UTC.
func (t Time) String() string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// Add moves t. An unknown time stays unknown.
func (t Time) Add(d Millis) Time {
	if t == 0 {
		return 0
	}
	return t + Time(d)
}

// Since is the milliseconds from earlier to t, if both are known.
func (t Time) Since(earlier Time) Number {
	if t == 0 || earlier == 0 {
		return Number{}
	}
	return Some(int64(t - earlier))
}

// Earlier is the earlier of the times that are known.
func Earlier(a, b Time) Time {
	if a == 0 || b == 0 {
		return cmp.Or(a, b)
	}
	return min(a, b)
}

// Number is a whole number that may be unknown, which is not the same as 0.
type Number struct {
	Value int64
	Known bool
}

// Some is a known number.
func Some(value int64) Number { return Number{value, true} }

// Or is n if it is known, and other if not.
func (n Number) Or(other Number) Number {
	if n.Known {
		return n
	}
	return other
}

// Plus adds a part that counts as 0 where it is missing. An unknown n stays unknown.
func (n Number) Plus(part Number) Number {
	if n.Known {
		n.Value += part.Value
	}
	return n
}

// MarshalJSON writes the number, or null.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Known {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, n.Value, 10), nil
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (n *Number) UnmarshalJSON(data []byte) (err error) {
	if *n = (Number{Known: string(data) != "null"}); n.Known {
		n.Value, err = strconv.ParseInt(string(data), 10, 64)
	}
	return err
}

// Key is a hash that stands for an identity. It feeds exported ids, so its recipe must not change.
type Key uint64

// KeyOf hashes the parts, in order.
func KeyOf(parts ...string) Key {
	var key Key
	for _, part := range parts {
		key = key.With(int64(xxhash.Sum64String(part)))
	}
	return key
}

// With derives a key from k and a number, such as a time.
func (k Key) With(n int64) Key {
	// The SplitMix64 finaliser.
	x := uint64(k)*0x9e3779b97f4a7c15 + uint64(n) + 1
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return Key(x ^ x>>31)
}
