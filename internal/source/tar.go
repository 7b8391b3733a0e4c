package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
)

const (
	tarBlock   = 512
	tarMagicAt = 257
)

func isTar(head []byte) bool {
	magic := head[min(tarMagicAt, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// tar reads to the very end of r, where a compressor has its checksum. On the way it picks up
// again after a corrupt header, and at each further archive that was appended.
func (u *unpacker) tar(path string, r *bufio.Reader, depth int) (damage error) {
	for {
		damage = cmp.Or(damage, damaged("tar", u.tarMembers(path, r, depth)))
		if u.isDone || u.allowed.err() != nil {
			return u.allowed.err()
		}
		for isPadding := true; ; {
			block, err := r.Peek(tarBlock)
			if isTar(block) && err == nil {
				if !isPadding {
					damage = cmp.Or(damage, damaged("tar", tar.ErrHeader))
				}
				break
			}
			if errors.Is(err, io.EOF) {
				return damage
			} else if err != nil {
				return cmp.Or(damage, err)
			}
			isPadding = isPadding && bytes.Count(block, []byte{0}) == tarBlock
			_, _ = r.Discard(tarBlock)
		}
	}
}

func (u *unpacker) tarMembers(path string, r io.Reader, depth int) error {
	var offset int64
	archive := tar.NewReader(&watched{src: r, saw: func(data []byte) error { offset += int64(len(data)); return nil }})
	for u.goesOn() {
		lastEnd := offset
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && offset-lastEnd < tarBlock:
			return io.ErrUnexpectedEOF // A whole archive ends in empty blocks.
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		}
		var src io.Reader = &decoded{decoder: archive, format: "tar"}
		if isSparse(header) {
			src = u.allowed.meter(src, 1)
		}
		if header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse {
			u.entry(path, header.Name, src, depth)
		}
		if u.isDone {
			break
		}
		if _, err := io.Copy(io.Discard, src); err != nil {
			return err
		}
	}
	return nil
}

// isSparse reports whether a member has holes, which expand without any compression.
func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}
