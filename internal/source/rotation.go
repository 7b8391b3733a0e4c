package source

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Rotation is what a file's name tells about its place among the rotated siblings of a log.
type Rotation struct {
	// Live is the path that the log is written under.
	Live string
	// Compressed says that the name has a compression suffix.
	Compressed bool

	// age is 0 for the live file, one more than the suffix for a numbered one, and datedAge for a dated one.
	age int32
	// date holds the digits of a dated suffix.
	date string
}

const datedAge = 1 << 30

// The dated forms are logrotate's dateext and kubelet's .YYYYMMDD-HHMMSS, with or without separators.
var rotationSuffix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+?)(?:\.(\d{1,4})|[._-](20\d\d-?[01]\d-?[0-3]\d(?:[T._-]?\d[\d:._-]*)?))$`)
})

// RotationOf reads a path's rotation and compression suffixes.
func RotationOf(path string) Rotation {
	r := Rotation{Live: path}
	nameAt := strings.LastIndexAny(path, `/\`) + 1
	if dot := strings.LastIndexByte(path, '.'); dot > nameAt {
		switch strings.ToLower(path[dot:]) {
		case ".gz", ".zst", ".zstd":
			r.Live, r.Compressed = path[:dot], true
		}
	}
	if !endsInDigit(r.Live) {
		return r
	}
	switch match := rotationSuffix().FindStringSubmatch(r.Live[nameAt:]); {
	case match == nil:
	case match[3] != "":
		r.Live, r.age, r.date = r.Live[:nameAt+len(match[1])], datedAge, strings.Map(keepDigit, match[3])
	case !endsInDigit(match[1]): // Otherwise it is a version or an address.
		number, _ := strconv.ParseInt(match[2], 10, 32)
		r.Live, r.age = r.Live[:nameAt+len(match[1])], int32(number)+1
	}
	return r
}

// IsRotated reports whether the name has a number or a date, and so is no longer written to.
func (r Rotation) IsRotated() bool { return r.age != 0 }

// SameAge reports whether two siblings differ at most by compression, and so are probably twins.
func (r Rotation) SameAge(other Rotation) bool { return r.age == other.age && r.date == other.date }

// Compare orders siblings oldest first. Of two with the same age, the compressed one is first.
func (r Rotation) Compare(other Rotation) int {
	if order := cmp.Or(cmp.Compare(other.age, r.age), cmp.Compare(r.date, other.date)); order != 0 || r.Compressed == other.Compressed {
		return order
	}
	if r.Compressed {
		return -1
	}
	return 1
}

// IsTemporary reports whether a file is a half-written copy of another, as kubelet makes while it compresses.
func IsTemporary(path string) bool { return strings.HasSuffix(path, ".tmp") }

func endsInDigit(text string) bool { return text != "" && keepDigit(rune(text[len(text)-1])) >= 0 }

func keepDigit(r rune) rune {
	if r < '0' || r > '9' {
		return -1
	}
	return r
}
