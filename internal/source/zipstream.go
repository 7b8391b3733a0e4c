package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"strings"
)

const (
	zipHeaderBytes     = 30
	zipDescriptorBytes = 16
	zip64ExtraID       = 1
)

// zipHeader is the header before each member's data.
type zipHeader struct {
	Magic                     [4]byte
	Version, Flags, Method    uint16
	Time, Date                uint16
	CRC, PackedSize, FullSize uint32
	NameBytes, ExtraBytes     uint16
}

// zipStream reads a zip by its members' own headers. archive/zip needs the directory at the end,
// which a pipe cannot jump to and a cut file has lost.
func (u *unpacker) zipStream(path string, r *bufio.Reader, depth int) error {
	for u.goesOn() {
		magic, err := seekZipRecord(r)
		if err == nil && magic == zipDirectoryMagic {
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err == nil {
			err = u.zipMember(path, r, depth)
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return damaged("zip", err)
		}
	}
	return u.allowed.err()
}

// seekZipRecord skips a descriptor, or the rest of a damaged member.
func seekZipRecord(r *bufio.Reader) (magic string, err error) {
	for {
		head, err := r.Peek(len(zipMemberMagic))
		if err != nil {
			return "", err
		}
		if string(head) == zipMemberMagic || string(head) == zipDirectoryMagic {
			return string(head), nil
		}
		buffered, _ := r.Peek(r.Buffered())
		skipped, _, _ := bytes.Cut(buffered[1:], []byte("P"))
		_, _ = r.Discard(1 + len(skipped))
	}
}

func (u *unpacker) zipMember(path string, r *bufio.Reader, depth int) error {
	var header zipHeader
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return err
	}
	rest := make([]byte, int(header.NameBytes)+int(header.ExtraBytes))
	if _, err := io.ReadFull(r, rest); err != nil {
		return err
	}
	name, extra := string(rest[:header.NameBytes]), rest[header.NameBytes:]
	if err := checkZipMember(header.Flags, header.Method); err != nil {
		u.report(memberPath(path, name), err)
		return nil
	}
	data := header.open(r, extra)
	defer data.Close()
	src := u.allowed.meter(&decoded{decoder: &checkedZipMember{data: data, header: &header, after: r}, format: "zip"}, 1)
	if !strings.HasSuffix(name, "/") {
		u.entry(path, name, src, depth)
	}
	if !u.isDone {
		if _, err := io.Copy(io.Discard, src); err != nil {
			u.report(memberPath(path, name), err)
		}
	}
	return nil
}

func (h *zipHeader) open(r *bufio.Reader, extra []byte) io.ReadCloser {
	if h.Method == zip.Deflate {
		return zipDecoder(h.Method, r)
	}
	packed := io.LimitReader(r, h.packedSize(extra))
	if h.Flags&zipHasDescriptor != 0 {
		packed = &untilDescriptor{src: r}
	}
	if h.Method == zip.Store {
		return io.NopCloser(packed)
	}
	return zipDecoder(h.Method, bufio.NewReader(packed))
}

func (h *zipHeader) packedSize(extra []byte) int64 {
	// Each extra field has an id and a size. That of zip64 holds the full size, then the packed size.
	for h.PackedSize == math.MaxUint32 && len(extra) >= 20 {
		if binary.LittleEndian.Uint16(extra) == zip64ExtraID {
			return int64(binary.LittleEndian.Uint64(extra[12:]))
		}
		extra = extra[min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra)):]
	}
	return int64(h.PackedSize)
}

// checkedZipMember compares the checksum at the end of the data.
type checkedZipMember struct {
	data   io.Reader
	header *zipHeader
	after  *bufio.Reader
	crc    uint32
}

func (c *checkedZipMember) Read(p []byte) (int, error) {
	n, err := c.data.Read(p)
	c.crc = crc32.Update(c.crc, crc32.IEEETable, p[:n])
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	// The directory follows even the last member.
	next, peekErr := c.after.Peek(zipDescriptorBytes)
	if peekErr != nil {
		return n, io.ErrUnexpectedEOF
	}
	want := c.header.CRC
	if c.header.Flags&zipHasDescriptor != 0 {
		want = binary.LittleEndian.Uint32(bytes.TrimPrefix(next, []byte(zipDescriptorMagic)))
	}
	if c.crc != want {
		return n, zip.ErrChecksum
	}
	return n, err
}

// untilDescriptor reads data of unstated size. It ends at the descriptor that gives the size read so far.
type untilDescriptor struct {
	src  *bufio.Reader
	size uint32
}

func (d *untilDescriptor) Read(p []byte) (int, error) {
	head, err := d.src.Peek(zipDescriptorBytes)
	if len(head) == 0 {
		return 0, err
	}
	if err == nil && bytes.HasPrefix(head, []byte(zipDescriptorMagic)) && binary.LittleEndian.Uint32(head[8:]) == d.size {
		return 0, io.EOF
	}
	buffered, _ := d.src.Peek(min(d.src.Buffered(), len(p)+len(zipDescriptorMagic)))
	// The last bytes may be the start of a descriptor.
	safe := max(1, len(buffered)-len(zipDescriptorMagic))
	if i := bytes.Index(buffered[1:], []byte(zipDescriptorMagic)); i >= 0 {
		safe = 1 + i
	}
	n, _ := d.src.Discard(copy(p, buffered[:safe]))
	d.size += uint32(n)
	return n, nil
}
