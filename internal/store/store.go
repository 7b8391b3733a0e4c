// Package store keeps the state of a follower: ordered tables of keys and values in one bbolt file,
// changed together or not at all.
//
// It gives one writer a running transaction, and any number of readers what has been committed.
// What the keys and values mean is the caller's business.
package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"slices"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// Format is the version of the state: of this package's layout, and of everything that is stored in it.
const Format = 1

// Table names a set of keys.
type Table string

// Reader reads tables. The bytes that it gives are valid only until the next Commit, or the end of the View.
type Reader struct{ tx *bolt.Tx }

// Get returns a key's value, or nil.
func (r Reader) Get(table Table, key []byte) []byte {
	if bucket := r.tx.Bucket([]byte(table)); bucket != nil {
		return unsealed(bucket.Get(key))
	}
	return nil
}

// Scan yields in order the entries whose keys have a prefix, from the key prefix+from on.
// The table must not change meanwhile.
func (r Reader) Scan(table Table, prefix, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		bucket := r.tx.Bucket([]byte(table))
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		key, value := cursor.Seek(append(prefix[:len(prefix):len(prefix)], from...))
		for key != nil && bytes.HasPrefix(key, prefix) && yield(key, unsealed(value)) {
			key, value = cursor.Next()
		}
	}
}

// Store is an open state. Only View may be called concurrently with its other methods.
type Store struct {
	// Reader sees the changes that have not been committed yet.
	Reader
	// SetAside says why the previous state could not be used, and where it went. It is usually nil.
	SetAside *Damage

	// dir is empty, and lock nil, in a scratch store.
	dir  string
	lock *os.File
	// swap guards db against being replaced by its compacted copy.
	swap sync.RWMutex
	db   *bolt.DB

	// journal repeats the running transaction, so that it can be tried again after a failed commit.
	journal      []change
	journalBytes int
	failure      error
}

// change deletes the key if value is nil.
type change struct {
	table      Table
	key, value []byte
}

// Put sets a key to the parts of a value, joined. It copies its arguments.
func (s *Store) Put(table Table, key []byte, value ...[]byte) {
	var sum [crc32.Size]byte
	entry := bytes.Join(slices.Concat([][]byte{key}, value, [][]byte{sum[:]}), nil)
	end := len(entry) - crc32.Size
	binary.BigEndian.PutUint32(entry[end:], checksum(key, entry[len(key):end]))
	s.record(change{table, entry[:len(key)], entry[len(key):]})
}

// Delete removes a key, if it is there.
func (s *Store) Delete(table Table, key []byte) {
	if s.Get(table, key) != nil {
		s.record(change{table: table, key: bytes.Clone(key)})
	}
}

// DeleteWhile removes the first entries with a prefix, for as long as a test holds.
func (s *Store) DeleteWhile(table Table, prefix []byte, holds func(key, value []byte) bool) {
	var doomed [][]byte
	for key, value := range s.Scan(table, prefix, nil) {
		if !holds(key, value) {
			break
		}
		doomed = append(doomed, bytes.Clone(key))
	}
	for _, key := range doomed {
		s.record(change{table: table, key: key})
	}
}

// Uncommitted is the size in bytes of the changes since the last commit.
func (s *Store) Uncommitted() int { return s.journalBytes }

func (s *Store) record(c change) {
	s.journal = append(s.journal, c)
	s.journalBytes += len(c.key) + len(c.value)
	s.apply(c)
}

func (s *Store) apply(c change) {
	bucket, err := s.tx.Bucket([]byte(c.table)), error(nil)
	if bucket == nil {
		bucket, err = s.tx.CreateBucket([]byte(c.table))
	}
	if err == nil {
		// Most keys grow with time, so half-empty pages would never fill.
		bucket.FillPercent = 0.9
		if c.value == nil {
			err = bucket.Delete(c.key)
		} else {
			err = bucket.Put(c.key, c.value)
		}
	}
	if err != nil && s.failure == nil {
		s.failure = fmt.Errorf("change table %s: %w", c.table, err)
	}
}

// ErrBroken marks an error after which the store can only be closed.
var ErrBroken = errors.New("the state cannot be used any more")

// Commit makes the changes durable. If it fails without ErrBroken, as on a full disk, they stay
// in the running transaction and it can be called again.
func (s *Store) Commit() error {
	if s.failure != nil {
		return errors.Join(ErrBroken, s.failure)
	}
	if len(s.journal) == 0 {
		return nil
	}
	commitErr := s.tx.Commit()
	if commitErr == nil {
		s.journal, s.journalBytes = nil, 0
	}
	if err := s.begin(); err != nil {
		return errors.Join(err, commitErr)
	}
	return commitErr
}

func (s *Store) begin() error {
	tx, err := s.db.Begin(true)
	if err != nil {
		s.failure = err
		return errors.Join(ErrBroken, err)
	}
	s.tx = tx
	for _, c := range s.journal {
		s.apply(c)
	}
	return nil
}

// View reads what has been committed. It must be brief, because a commit that grows the file waits for it.
func (s *Store) View(read func(Reader)) error {
	s.swap.RLock()
	defer s.swap.RUnlock()
	return s.db.View(func(tx *bolt.Tx) error {
		read(Reader{tx})
		return nil
	})
}

// Release gives back the memory of the pages that have been read.
func (s *Store) Release() {
	if s.failure == nil {
		releasePages(s.db.Info().Data, s.tx.Size())
	}
}

// Close drops what has not been committed, and frees the lock.
func (s *Store) Close() error {
	if s.tx != nil {
		_ = s.tx.Rollback() // It has already ended if the store is broken.
	}
	path := s.db.Path()
	err := s.db.Close()
	if s.lock == nil {
		_ = os.Remove(path) // Only Windows has kept the name until now.
		return err
	}
	return errors.Join(err, s.lock.Close())
}

// checksum follows every value, because bbolt itself checks only its two root pages.
func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

func unsealed(value []byte) []byte {
	if len(value) < crc32.Size {
		return nil
	}
	end := len(value) - crc32.Size
	return value[:end:end]
}
