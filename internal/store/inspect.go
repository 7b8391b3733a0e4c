package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Damage is the error of a state that was cut, zeroed or overwritten.
type Damage struct {
	Path  string
	Cause error
}

func (d *Damage) Error() string { return fmt.Sprintf("%s is damaged: %v", d.Path, d.Cause) }

// NewerFormat is the error of a state that a later llmtail wrote.
type NewerFormat int

func (n NewerFormat) Error() string {
	return fmt.Sprintf("it has format %d and this llmtail reads format %d: upgrade llmtail, or give another --state-dir", int(n), Format)
}

// Inspect checks every entry of a state that no process holds, and then lets read look at it. It changes nothing.
// Its error may be a *Damage, a NewerFormat, ErrLocked or fs.ErrNotExist.
func Inspect(dir string, read func(Reader)) (err error) {
	path := filepath.Join(dir, FileName)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return &Damage{path, errors.New("it is empty")}
	}

	// bbolt trusts its pages: a bad one makes it panic, or read outside its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = &Damage{path, fmt.Errorf("a page is unreadable (%v)", cause)}
		}
	}()
	db, err := bolt.Open(path, 0o600, &bolt.Options{
		ReadOnly: true, PreLoadFreelist: true, Timeout: time.Second,
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err == nil {
		defer db.Close()
		err = db.View(func(tx *bolt.Tx) error {
			problem := verify(tx, info.Size())
			if problem == nil {
				read(Reader{tx})
			}
			return problem
		})
	}
	return classify(path, err)
}

// classify tells damage from the errors that say nothing about the file's bytes.
func classify(path string, err error) error {
	var errno syscall.Errno
	var newer NewerFormat
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrLocked
	case err == nil, errors.As(err, &errno), errors.As(err, &newer):
		return err
	}
	return &Damage{path, err}
}

func verify(tx *bolt.Tx, size int64) error {
	if size < tx.Size() {
		return fmt.Errorf("it was cut from %d to %d bytes", tx.Size(), size)
	}
	version, err := strconv.Atoi(string(Reader{tx}.Get(formatTable, []byte(formatKey))))
	if err != nil {
		return errors.New("it has no format version")
	}
	if version > Format {
		return NewerFormat(version)
	}
	err = tx.ForEach(func(table []byte, bucket *bolt.Bucket) error { return verifyTable(tx, table, bucket) })
	if err = errors.Join(err, verifyPageSizes(tx)); err != nil {
		return err
	}
	// Check runs on a goroutine of its own, where a fault is fatal, so it comes after the walks have proved the pages readable.
	for problem := range tx.Check() {
		err = problem
	}
	return err
}

func verifyPageSizes(tx *bolt.Tx) error {
	count := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < count; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			id += page.OverflowCount
		}
		if id >= count {
			return fmt.Errorf("page %d runs past the end", page.ID)
		}
		if id%4096 == 0 {
			releasePages(tx.DB().Info().Data, tx.Size())
		}
	}
	return nil
}

func verifyTable(tx *bolt.Tx, table []byte, bucket *bolt.Bucket) error {
	const releaseBytes = 16 << 20
	var previous []byte
	touched := 0
	return bucket.ForEach(func(key, sealed []byte) error {
		value := unsealed(sealed)
		if len(sealed) < crc32.Size || checksum(key, value) != binary.BigEndian.Uint32(sealed[len(value):]) {
			return fmt.Errorf("an entry of table %q fails its checksum", table)
		}
		if bytes.Compare(previous, key) >= 0 || bucket.Get(key) == nil {
			return fmt.Errorf("table %q is out of order", table)
		}
		previous = key
		if touched += len(key) + len(sealed); touched > releaseBytes {
			releasePages(tx.DB().Info().Data, tx.Size())
			touched = 0
		}
		return nil
	})
}
