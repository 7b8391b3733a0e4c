package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"
)

// The files of a state folder.
const (
	FileName    = "state.db"
	lockName    = "lock"
	freshName   = FileName + ".new"
	damagedName = FileName + ".damaged"
)

const formatTable Table = "format"

const (
	formatKey = "version"

	// lockWait lets a process that was just killed, or a look by InUse, let go.
	lockWait = 500 * time.Millisecond
)

// ErrLocked means that another process has the state open.
var ErrLocked = errors.New("another llmtail is using it")

// Open locks the state in a folder, which it creates if need be. Damaged state is set aside for a fresh one.
func Open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := acquire(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, lock: lock}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return s, nil
}

// OpenScratch makes a store that no other process can find and that leaves nothing behind.
func OpenScratch() (*Store, error) {
	file, err := os.CreateTemp("", "llmtail-")
	if err != nil {
		return nil, fmt.Errorf("make a scratch file (set TMPDIR to a writable folder): %w", err)
	}
	_ = os.Remove(file.Name()) // Windows refuses, so Close tries again.
	scratch := options()
	scratch.NoSync, scratch.NoGrowSync = true, true
	scratch.OpenFile = func(string, int, os.FileMode) (*os.File, error) { return file, nil }
	s := &Store{}
	if s.db, err = bolt.Open(file.Name(), 0o600, scratch); err != nil {
		return nil, err
	}
	return s, s.begin()
}

// InUse reports whether a process holds the state in a folder.
func InUse(dir string) bool {
	file, err := os.Open(filepath.Join(dir, lockName))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(tryLock(file), ErrLocked)
}

func acquire(dir string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockWait)
	for err = tryLock(file); errors.Is(err, ErrLocked) && time.Now().Before(deadline); err = tryLock(file) {
		time.Sleep(lockWait / 20)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// options keep the list of free pages on disk. Without it bbolt rebuilds the list on a goroutine that damage can crash.
func options() *bolt.Options {
	return &bolt.Options{Timeout: time.Minute, FreelistType: bolt.FreelistMapType}
}

func (s *Store) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Store) prepare() error {
	err := Inspect(s.dir, func(Reader) {})
	if errors.As(err, &s.SetAside) {
		s.SetAside.Path = s.path(damagedName)
		err = os.Rename(s.path(FileName), s.SetAside.Path)
	}
	if s.SetAside != nil && err == nil || errors.Is(err, fs.ErrNotExist) {
		err = s.writeFresh(stampFormat)
		if err == nil {
			err = s.installFresh()
		}
	}
	if err != nil {
		return err
	}
	// A restored backup, or a volume that Kubernetes has handed to a group, may have lost its mode.
	_ = os.Chmod(s.path(FileName), 0o600) // Only the owner can mend it.
	return s.open()
}

func (s *Store) open() error {
	db, err := bolt.Open(s.path(FileName), 0o600, options())
	if err != nil {
		return err
	}
	s.db = db
	return s.begin()
}

func stampFormat(db *bolt.DB) error {
	fresh := &Store{db: db}
	if err := fresh.begin(); err != nil {
		return err
	}
	fresh.Put(formatTable, []byte(formatKey), []byte(strconv.Itoa(Format)))
	return fresh.tx.Commit()
}

// writeFresh builds a file under another name, so that a kill never leaves half a state.
func (s *Store) writeFresh(fill func(*bolt.DB) error) error {
	path := s.path(freshName)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	db, err := bolt.Open(path, 0o600, options())
	if err == nil {
		err = errors.Join(fill(db), db.Close())
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(path))
	}
	return nil
}

func (s *Store) installFresh() error {
	if err := os.Rename(s.path(freshName), s.path(FileName)); err != nil {
		return err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	_ = dir.Sync() // Not every system can sync a folder.
	return dir.Close()
}

// Shrink rewrites the file if over half of it, and at least slack bytes, are free, as after an outage.
// It does nothing while there are uncommitted changes. Only an error with ErrBroken has done harm.
func (s *Store) Shrink(slack int64) error {
	free := int64(s.db.Stats().FreeAlloc)
	if s.lock == nil || len(s.journal) > 0 || free < slack || free < s.tx.Size()/2 {
		return nil
	}
	if err := s.writeFresh(func(db *bolt.DB) error { return bolt.Compact(db, s.db, 4<<20) }); err != nil {
		return err
	}
	s.swap.Lock()
	defer s.swap.Unlock()
	err := errors.Join(s.tx.Rollback(), s.db.Close(), s.installFresh())
	if s.failure = s.open(); s.failure != nil {
		return errors.Join(ErrBroken, s.failure, err)
	}
	return err
}
