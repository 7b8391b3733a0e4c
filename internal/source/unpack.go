package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"llmtail/internal/source/framing"
	"llmtail/internal/source/spare"
)

// aheadBytes is the compressed size from which a goroutine for the decoder pays.
const aheadBytes = 64 << 10

// content is the text of one member.
type content struct {
	text    *bufio.Reader
	allowed *allowance
}

// unpacker peels the layers of compression and archives off one file, in one pass.
type unpacker struct {
	worker
	in      input
	allowed *allowance
	// visit gets each member that is no archive, and returns false to end the pass.
	visit func(member, content) bool
	// isFirstPass says that damage has not been reported yet.
	isFirstPass   bool
	isDone        bool
	inLargeWindow bool
}

func (w worker) unpack(in input, isFirstPass bool, visit func(member, content) bool) error {
	src, allowed, err := in.stream()
	if err != nil {
		return err
	}
	defer src.Close()
	u := unpacker{worker: w, in: in, allowed: allowed, visit: visit, isFirstPass: isFirstPass}
	if in.zipped != nil {
		return u.layer(in.member, src, 1)
	}
	return u.layer(in.member, src, 0)
}

var headReaders spare.Pool[bufio.Reader]

// withHead lends use a reader that can peek at the head of src.
func withHead(src io.Reader, use func(*bufio.Reader) error) error {
	r := headReaders.Get()
	if r == nil {
		r = bufio.NewReaderSize(nil, framing.HeadBytes)
	}
	r.Reset(src)
	defer headReaders.Put(r)
	return use(r)
}

// IsArchive reports whether a file that opens with head is a tar or a zip.
func IsArchive(head []byte) bool { return isTar(head) || isZip(head) }

// layer reads src, which lies under depth layers, as whatever its first bytes say that it is.
func (u *unpacker) layer(m member, src io.Reader, depth int) error {
	return withHead(src, func(r *bufio.Reader) error {
		head, err := r.Peek(tarBlock)
		switch {
		case len(head) == 0 && !errors.Is(err, io.EOF):
			return err
		case !IsArchive(head) && !IsCompressed(head):
			return u.text(m, r, head)
		case depth >= maxLayers:
			return errNesting
		case isTar(head):
			return u.tar(m.path, r, depth+1)
		case isZip(head):
			return u.zip(m.path, r, depth+1)
		}
		return u.compressed(m, r, HasLargeWindow(head), depth+1)
	})
}

func (u *unpacker) compressed(m member, r *bufio.Reader, isLarge bool, depth int) error {
	weight := int64(1)
	if isLarge {
		if u.inLargeWindow {
			return fmt.Errorf("%w: two nested zstd windows of more than %d MB; unpack the outer file first", ErrLimit, usualWindow>>20)
		}
		u.lease.take()
		weight, u.inLargeWindow = largeWindowCost, true
		defer func() { u.inLargeWindow = false }()
	}
	decoder, err := decompress(r)
	if err != nil {
		return err
	}
	defer decoder.Close()
	plain := u.allowed.meter(decoder, weight)
	if depth == 1 && (u.in.size >= aheadBytes || u.in.isPipe) {
		ahead := readAhead(u.ctx, plain)
		defer ahead.stopAndWait()
		plain = ahead
	}
	return u.layer(m, plain, depth)
}

func (u *unpacker) text(m member, r *bufio.Reader, head []byte) error {
	if tool := otherCompression(head); tool != "" && m.named {
		return fmt.Errorf("%s compression is not supported; pipe it through `%[1]s -dc`", tool)
	}
	visit := func(text *bufio.Reader) error {
		u.isDone = !u.visit(m, content{text, u.allowed})
		return nil
	}
	if text, isUTF16 := AsUTF8(r); isUTF16 {
		return withHead(text, visit)
	}
	return visit(r)
}

// IsUTF16 reports whether head opens with UTF-16's byte order mark.
func IsUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// AsUTF8 converts text that opens with UTF-16's byte order mark, and returns any other as it is.
func AsUTF8(r *bufio.Reader) (text io.Reader, isUTF16 bool) {
	if mark, _ := r.Peek(2); !IsUTF16(mark) {
		return r, false
	}
	return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r), true
}

// entry reads one member of an archive. Its damage is reported here, as the archive may go on.
func (u *unpacker) entry(archive, name string, src io.Reader, depth int) {
	m := memberAt(memberPath(archive, name))
	if IsTemporary(m.path) {
		return
	}
	if u.isFirstPass && u.allowed.addFile(m.path) > manyFiles {
		u.lease.take()
	}
	if u.allowed.err() == nil {
		u.report(m.path, u.layer(m, src, depth))
	}
}

// report leaves the end of the allowance to the outermost archive, so that it is told once.
func (u *unpacker) report(path string, err error) {
	if u.isFirstPass && u.allowed.err() == nil {
		u.fail(path, err)
	}
}

// goesOn pays for one more member of an archive.
func (u *unpacker) goesOn() bool { return !u.isDone && u.allowed.spend(memberCost) == nil }

// memberPath keeps a member below its archive, whatever its name says.
func memberPath(archive, name string) string {
	return archive + path.Clean("/"+strings.ReplaceAll(name, `\`, "/"))
}

// otherCompression names the program for a format that users may expect to work.
func otherCompression(head []byte) string {
	switch {
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		return "xz"
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) > 4 && bytes.HasPrefix(head[4:], []byte("1AY&SY")):
		return "bzip2"
	case bytes.HasPrefix(head, []byte("\x04\x22\x4d\x18")):
		return "lz4"
	}
	return ""
}
