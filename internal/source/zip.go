package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"llmtail/internal/source/spare"
)

const (
	zipMemberMagic     = "PK\x03\x04"
	zipDirectoryMagic  = "PK\x01\x02"
	zipDescriptorMagic = "PK\x07\x08"

	maxZipDirectory = 4 << 20

	zipEncrypted     = 1 << 0
	zipHasDescriptor = 1 << 3
)

func isZip(head []byte) bool { return bytes.HasPrefix(head, []byte(zipMemberMagic)) }

// zip reads a zip on disk like a folder. One in a stream, or whose directory is lost or large, is read from front to back.
func (u *unpacker) zip(path string, r *bufio.Reader, depth int) error {
	if depth > 1 || u.in.at == nil {
		return u.zipStream(path, r, depth)
	}
	at := &zipFile{countedFile: countedFile{src: u.in.at, size: u.in.size, count: u.allowed.earn}}
	archive, err := zip.NewReader(at, u.in.size)
	at.isListed = true
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) || !opensWithMember(archive) {
		return u.zipStream(path, r, depth)
	}
	for _, method := range []uint16{zip.Deflate, zstd.ZipMethodWinZip} {
		archive.RegisterDecompressor(method, func(r io.Reader) io.ReadCloser { return zipDecoder(method, bufio.NewReaderSize(r, 16<<10)) })
	}
	var files []file
	for _, entry := range archive.File {
		if m := memberAt(memberPath(path, entry.Name)); entry.Mode().IsRegular() && !IsTemporary(m.path) && u.goesOn() {
			u.allowed.addFile(m.path)
			files = append(files, file{member: m, zipped: entry})
		}
	}
	u.lease.release() // The workers below may need it.
	u.readFamilies(families(files), u.allowed)
	return u.allowed.err()
}

// zipFile stops archive/zip, which keeps the whole directory in memory, from listing a large one.
type zipFile struct {
	countedFile
	isListed bool
}

func (z *zipFile) ReadAt(p []byte, offset int64) (int, error) {
	if !z.isListed && z.read.Load() > maxZipDirectory {
		return 0, ErrLimit
	}
	return z.countedFile.ReadAt(p, offset)
}

// opensWithMember refuses the directory of an inner zip, which is what lies at the end of a cut outer one.
func opensWithMember(archive *zip.Reader) bool {
	for _, entry := range archive.File {
		if offset, err := entry.DataOffset(); err == nil && offset <= zipHeaderBytes+int64(len(entry.Name)+len(entry.Extra))+zipExtraSlack {
			return true
		}
	}
	return false
}

// zipExtraSlack is how much more than the directory a member's own header may hold.
const zipExtraSlack = 32

func zippedInput(f file, shared *allowance) input {
	return input{file: f, stream: func() (io.ReadCloser, *allowance, error) {
		if err := checkZipMember(f.zipped.Flags, f.zipped.Method); err != nil {
			return nil, nil, err
		}
		member, err := f.zipped.Open()
		if err != nil {
			return nil, nil, damaged("zip", err)
		}
		return &decoded{shared.meter(member, 1), "zip", func() { _ = member.Close() }}, shared, nil
	}}
}

func checkZipMember(flags, method uint16) error {
	if flags&zipEncrypted != 0 {
		return errors.New("it is encrypted; unpack the zip first")
	}
	if method != zip.Store && method != zip.Deflate && method != zstd.ZipMethodWinZip {
		return fmt.Errorf("zip method %d is not supported; unpack the zip first", method)
	}
	return nil
}

type inflater struct{ io.Reader }

var inflaters spare.Pool[inflater]

// zipDecoder reads no further in r than the end of deflated data.
func zipDecoder(method uint16, r *bufio.Reader) io.ReadCloser {
	if method == zstd.ZipMethodWinZip {
		decoder, err := openZstd(r, false)
		if err != nil {
			return io.NopCloser(&watched{err: err})
		}
		return decoder
	}
	decoder := inflaters.Get()
	if decoder == nil || decoder.Reader.(flate.Resetter).Reset(r, nil) != nil {
		decoder = &inflater{flate.NewReader(r)}
	}
	return &decoded{decoder, "zip", func() { inflaters.Put(decoder) }}
}
