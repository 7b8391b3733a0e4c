package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

const table Table = "things"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	return s
}

func fill(s *Store, count, size int) {
	for i := range count {
		s.Put(table, fmt.Appendf(nil, "key%05d", i), bytes.Repeat([]byte{byte(i)}, size))
	}
}

func keys(r Reader, prefix, from string) (found []string) {
	for key := range r.Scan(table, []byte(prefix), []byte(from)) {
		found = append(found, string(key))
	}
	return found
}

func TestOnlyCommitsAreSeenAndKept(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	for _, key := range []string{"a1", "b1", "b2", "b3", "c1"} {
		s.Put(table, []byte(key), nil)
	}
	must(t, s.Commit())
	s.Delete(table, []byte("a1"))
	s.DeleteWhile(table, []byte("b"), func(key, _ []byte) bool { return string(key) < "b3" })
	if got := keys(s.Reader, "", ""); !slices.Equal(got, []string{"b3", "c1"}) {
		t.Errorf("the writer sees %v", got)
	}
	must(t, s.View(func(r Reader) {
		if got := keys(r, "b", "2"); !slices.Equal(got, []string{"b2", "b3"}) {
			t.Errorf("a reader sees %v", got)
		}
	}))
	must(t, s.Close())

	s = open(t, dir)
	defer s.Close()
	if got := keys(s.Reader, "", ""); len(got) != 5 || s.Get(table, []byte("a1")) == nil {
		t.Errorf("after a restart: %v", got)
	}
}

func TestPrivateAndLocked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	s := open(t, dir)
	if _, err := Open(dir); !errors.Is(err, ErrLocked) || !InUse(dir) {
		t.Errorf("a second Open gave %v, and InUse %v", err, InUse(dir))
	}
	must(t, s.Close())
	if InUse(dir) {
		t.Error("in use after Close")
	}
	for _, name := range []string{"", FileName, lockName} {
		info, err := os.Stat(filepath.Join(dir, name))
		must(t, err)
		if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%q has mode %v", name, info.Mode())
		}
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.Put(formatTable, []byte(formatKey), []byte("99"))
	must(t, errors.Join(s.Commit(), s.Close()))
	for range 2 {
		if _, err := Open(dir); !errors.Is(err, NewerFormat(99)) {
			t.Fatalf("Open gave %v", err)
		}
	}
}

// Whatever happens to the file, Open gives either all that was committed or a fresh state with a report.
func TestDamageIsSetAside(t *testing.T) {
	const count = 400
	source := t.TempDir()
	s := open(t, source)
	fill(s, count, 300)
	must(t, s.Commit())
	// bbolt falls back on the commit before last if the newest root is bad.
	s.Put("other", []byte("key"), nil)
	must(t, s.Commit())
	used := int(s.tx.Size())
	must(t, s.Close())
	whole, err := os.ReadFile(filepath.Join(source, FileName))
	must(t, err)
	whole = whole[:used]

	random := rand.New(rand.NewPCG(1, 2))
	certain := [][]byte{{}, make([]byte, used), whole[:used/2], whole[:100], whole[:5000], []byte("not a database")}
	damaged := slices.Clone(certain)
	for page := 0; page < used; page += 4096 {
		zeroed, flipped := bytes.Clone(whole), bytes.Clone(whole)
		clear(zeroed[page : page+4096])
		flipped[page+random.IntN(64)] ^= 1 << random.IntN(8)
		damaged = append(damaged, zeroed, flipped)
	}
	for i, content := range damaged {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, FileName), content, 0o600))
		s := open(t, dir)
		if got := len(keys(s.Reader, "", "")); s.SetAside == nil && (got != count || i < len(certain)) {
			t.Errorf("damage %d went unnoticed, and left %d entries", i, got)
		} else if s.SetAside != nil {
			if kept, err := os.ReadFile(s.SetAside.Path); got != 0 || err != nil || !bytes.Equal(kept, content) {
				t.Errorf("damage %d left %d entries, and the old file is not whole: %v", i, got, err)
			}
		}
		fill(s, 3, 10)
		must(t, errors.Join(s.Commit(), s.Close()))
	}
}

func TestFailedCommitCanBeRepeated(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.db.MaxSize = 64 << 10
	fill(s, 100, 5000)
	for range 2 {
		if err := s.Commit(); err == nil || errors.Is(err, ErrBroken) || len(keys(s.Reader, "", "")) != 100 {
			t.Fatalf("Commit without room gave %v", err)
		}
	}
	s.db.MaxSize = 0
	must(t, errors.Join(s.Commit(), s.Close()))
	s = open(t, dir)
	defer s.Close()
	if got := len(keys(s.Reader, "", "")); got != 100 {
		t.Errorf("%d entries were kept", got)
	}
}

func TestShrink(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	defer s.Close()
	fill(s, 400, 10_000)
	must(t, s.Commit())
	s.DeleteWhile(table, nil, func(key, _ []byte) bool { return string(key) < "key00398" })
	must(t, errors.Join(s.Commit(), s.Shrink(1<<20)))
	s.Release()
	info, err := os.Stat(filepath.Join(dir, FileName))
	must(t, err)
	if got := keys(s.Reader, "", ""); info.Size() > 1<<20 || len(got) != 2 {
		t.Errorf("%d bytes hold %v", info.Size(), got)
	}
}

func TestScratchLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, err := OpenScratch()
	must(t, err)
	fill(s, 100, 5000)
	must(t, s.Commit())
	got := len(keys(s.Reader, "", ""))
	must(t, s.Close())
	if left, _ := os.ReadDir(dir); got != 100 || len(left) != 0 {
		t.Errorf("%d entries, and it left %v", got, left)
	}
}
