package source

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// expectInEveryForm reads files as a folder and as each kind of archive, from disk and from a pipe.
func expectInEveryForm(t *testing.T, files []entry, want map[string]string) {
	t.Helper()
	root := folderOf(t, files...)
	readPaths(t, root).expect(t, root, want)
	tarred, zipped := tarOf(files...), zipOf(zip.Deflate, files...)
	for _, form := range []struct{ name, inner, data string }{
		{"a.tar", "", tarred},
		{"a.tgz", "", gz(tarred)},
		{"no-extension", "", zst(tarred)},
		{"a.zip", "", zipped},
		{"stored.zip", "", zipOf(zip.Store, files...)},
		{"sized.zip", "", sizedZipOf(files...)},
		{"zstd.zip", "", zipOf(zstd.ZipMethodWinZip, files...)},
		{"nested.tgz", "/b.zip", gz(tarOf(entry{"./b.zip", zipped}))},
		{"nested.zip", "/b.tgz", zipOf(zip.Store, entry{"b.tgz", gz(tarred)})},
		{"zips.zip", "/b.zip", zipOf(zip.Store, entry{"b.zip", zipOf(zip.Store, files...)})},
	} {
		path := fileOf(t, form.name, form.data)
		readPaths(t, path).expect(t, path+form.inner, want)
		readStdin(t, form.data).expect(t, "-"+form.inner, want)
	}
}

// sizedZipOf states sizes in the members' headers, as the zip program does.
func sizedZipOf(entries ...entry) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		size := uint64(len(e.data))
		member, _ := w.CreateRaw(&zip.FileHeader{Name: e.name, CRC32: crc32.ChecksumIEEE([]byte(e.data)), CompressedSize64: size, UncompressedSize64: size})
		_, _ = io.WriteString(member, e.data)
	}
	w.Close()
	return out.String()
}

// rotatedLogs makes families of rotated files in a random order, and the lines that they hold.
func rotatedLogs(random *rand.Rand, maxLines int) (files []entry, want map[string]string) {
	want = map[string]string{}
	for family := range 1 + random.IntN(5) {
		live := fmt.Sprintf("d%d/%d.log", family%2, family)
		var all []string
		for age := random.IntN(5); age >= 0; age-- {
			lines := noise(random, 1+random.IntN(maxLines))
			all = append(all, lines...)
			file := entry{strings.TrimSuffix(fmt.Sprintf("%s.%d", live, age), ".0"), logOf(lines)}
			form := random.IntN(3)
			if form != 0 {
				files = append(files, file)
			}
			if form != 1 {
				files = append(files, entry{file.name + ".gz", gz(file.data)})
			}
		}
		want[live] = strings.Join(all, "|")
	}
	random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	return files, want
}

func TestAnyFormAndOrderGivesTheSameLogs(t *testing.T) {
	for seed := range uint64(3) {
		files, want := rotatedLogs(rand.New(rand.NewPCG(seed, 1)), 400)
		expectInEveryForm(t, files, want)
	}
}

func limitHeldBytes(t *testing.T, limit int) {
	before := maxHeldBytes
	maxHeldBytes = limit
	t.Cleanup(func() { maxHeldBytes = before })
}

func TestMembersThatCannotBeHeldWaitForAnotherPass(t *testing.T) {
	limitHeldBytes(t, 20_000)
	for seed := range uint64(6) {
		files, want := rotatedLogs(rand.New(rand.NewPCG(seed, 2)), 1000)
		path := fileOf(t, "a.tgz", gz(tarOf(files...)))
		readPaths(t, path).expect(t, path, want)
	}
}

func TestTooManyPassesAreRefused(t *testing.T) {
	limitHeldBytes(t, 0)
	var files []entry
	for age := range maxPasses + 5 {
		files = append(files, entry{fmt.Sprint("a.log.", age), "x\n"})
	}
	readPaths(t, fileOf(t, "a.tar", tarOf(files...))).expectError(t, ErrLimit, "6 rotated files were not read")
}

func TestAPipeLargerThanMemory(t *testing.T) {
	limitHeldBytes(t, 100_000)
	random := rand.New(rand.NewPCG(3, 3))
	var files []entry
	want := map[string]string{}
	for i := range 20 {
		// The older file of some families is larger than all of memory.
		live, older, newer := fmt.Sprint(i, ".log"), noise(random, 200+i%5/4*6000), noise(random, 200)
		files = append(files, entry{live, logOf(newer)}, entry{live + ".1", logOf(older)})
		want[live] = strings.Join(append(older, newer...), "|")
	}
	readStdin(t, gz(tarOf(files...))).expect(t, "-", want)

	want["0.log"] += " & late"
	got := readStdin(t, tarOf(append(files, entry{"0.log.2", "late\n"})...))
	got.expectError(t, ErrLimit, "save the archive")
	got.expectText(t, "-", want)
}

func TestMembersStayBelowTheirArchive(t *testing.T) {
	expect := map[string]string{"etc/a": "1", "b": "2", "c/d": "3"}
	files := []entry{{"../../etc/a", "1"}, {"/b", "2"}, {`c\d`, "3"}}
	for _, data := range []string{tarOf(files...), zipOf(zip.Deflate, files...), tarOf(files[0]) + tarOf(files[1:]...)} {
		path := fileOf(t, "a", data)
		readPaths(t, path).expect(t, path, expect)
	}
}

func TestCutArchivesGiveWhatIsReadable(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	first, second := noise(random, 50), noise(random, 12_000)
	files := []entry{{"first", logOf(first)}, {"second", logOf(second)}}
	for format, data := range map[string]string{
		"tar": tarOf(files...), "gzip": gz(tarOf(files...)), "zstd": zst(tarOf(files...)), "zip": zipOf(zip.Deflate, files...),
	} {
		data = data[:len(data)*3/4]
		path := fileOf(t, "cut", data)
		for root, got := range map[string]*result{path: readPaths(t, path), "-": readStdin(t, data)} {
			got.expectError(t, ErrDamaged, format+" data is cut short")
			logs := got.text(root)
			if logs["first"] != strings.Join(first, "|") || len(logs["second"]) < len(files[1].data)/2 || !strings.HasPrefix(strings.Join(second, "|"), logs["second"]) {
				t.Errorf("%s at %s gave %d and %d bytes", format, root, len(logs["first"]), len(logs["second"]))
			}
		}
	}
}

func TestNoCutGoesUnnoticed(t *testing.T) {
	files := []entry{{"a", "1\n"}, {"b", "2\n"}}
	tarred, zipped := tarOf(files...), zipOf(zip.Store, files...)
	for _, data := range []string{tarred[:len(tarred)-tarBlock], gz(tarred), zst(tarred), zipped[:strings.Index(zipped, zipDirectoryMagic)+4]} {
		start := MagicBytes
		if isTar([]byte(data)) {
			start = tarBlock
		}
		for size := start; size < len(data); size += 1 + len(data)/100 {
			if err := readStdin(t, data[:size]).err; !errors.Is(err, ErrDamaged) {
				t.Fatalf("%d of the %d bytes of %.4q gave %v", size, len(data), data, err)
			}
		}
	}
}

func TestMembersBesideCorruptionSurvive(t *testing.T) {
	files := []entry{{"a", "1\n"}, {"broken", "2222\n"}, {"c", "3\n"}}
	for _, c := range []struct{ data, words string }{
		{strings.Replace(tarOf(files...), "broken", "BROKEN", 1), "tar data is corrupt"},
		{strings.Replace(zipOf(zip.Store, files...), "2222", "2322", 1), "checksum"},
		{tarOf(files[0], entry{"broken.gz", gz("2\n")[:12]}, files[2]), "broken.gz: damaged"},
	} {
		path := fileOf(t, "corrupt", c.data)
		for root, got := range map[string]*result{path: readPaths(t, path), "-": readStdin(t, c.data)} {
			got.expectError(t, ErrDamaged, c.words)
			if logs := got.text(root); logs["a"] != "1" || logs["c"] != "3" {
				t.Errorf("%s: got %q", c.words, logs)
			}
		}
	}
}

func TestACutZipIsNotTakenForTheZipInsideIt(t *testing.T) {
	outer := zipOf(zip.Store, entry{"a", "1\n"}, entry{"in.zip", zipOf(zip.Deflate, entry{"b", "2\n"})})
	path := fileOf(t, "cut.zip", outer[:strings.LastIndex(outer, zipDescriptorMagic)])
	got := readPaths(t, path)
	got.expectError(t, ErrDamaged, "cut short")
	got.expectText(t, path, map[string]string{"a": "1", "in.zip/b": "2"})
}

func TestNestingIsLimited(t *testing.T) {
	data := "1\n"
	for range maxLayers / 2 {
		data = gz(tarOf(entry{"a", data}))
	}
	readStdin(t, data).expect(t, "-", map[string]string{"a/a/a/a": "1"})
	readStdin(t, gz(data)).expectError(t, ErrLimit, "layers")
}

func TestZstdWindows(t *testing.T) {
	// The encoder states its window only for input of more than one block.
	data := strings.Repeat("x", 200_000)
	readStdin(t, zst(data, zstd.WithWindowSize(2*usualWindow))).expect(t, "", map[string]string{"-": data})
	readStdin(t, "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00").expectError(t, ErrLimit, "zstd window")
}

// countingLog only counts, for input that is too large to keep.
type countingLog struct {
	lines int
	err   error
}

func (l *countingLog) Line(parsers.Line) bool { l.lines++; return true }
func (l *countingLog) TooLarge()              {}
func (l *countingLog) Close(err error)        { l.err = err }
func (l *countingLog) Discard()               {}

func TestExpansionIsLimited(t *testing.T) {
	count := func(data string) (int, error) {
		log := &countingLog{}
		err := Read(t.Context(), Input{Paths: []string{fileOf(t, "a", data)}}, func(fact.Origin, bool) Log { return log })
		return log.lines, errors.Join(err, log.err)
	}
	defer func(before int64) { freeBytes = before }(freeBytes)
	freeBytes = 16 << 20
	const blockBytes = 1 << 20
	for name, bomb := range map[string]string{
		"zeros":       strings.Repeat(zst(strings.Repeat("\x00", blockBytes)), 1000),
		"objects":     strings.Repeat(gz(strings.Repeat("{}", blockBytes/2)), 100),
		"short lines": gz(strings.Repeat(gz(strings.Repeat("\n", blockBytes)), 1000)),
	} {
		if _, err := count(bomb); !errors.Is(err, ErrLimit) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	line := stamp + "stdout F " + strings.Repeat("waiting ", 10) + "\n"
	repeats := blockBytes / len(line)
	if lines, err := count(strings.Repeat(zst(strings.Repeat(line, repeats)), 5)); err != nil || lines != 5*repeats {
		t.Errorf("a repetitive log gave %d lines and %v", lines, err)
	}
}

func TestFilesAreLimited(t *testing.T) {
	defer func(before int64) { maxFiles = before }(maxFiles)
	// The zip's directory is too large to list, and each name counts as 118 files.
	const nameBytes, fitting = 60_000, 75
	maxFiles = 118 * fitting
	files := make([]entry, fitting+5)
	for i := range files {
		files[i] = entry{fmt.Sprint(i, strings.Repeat("x", nameBytes)), "1\n"}
	}
	for _, data := range []string{tarOf(files...), zipOf(zip.Store, files...)} {
		got := readPaths(t, fileOf(t, "a", data))
		got.expectError(t, ErrLimit, "files")
		if len(got.logs) != fitting {
			t.Errorf("read %d of %d files", len(got.logs), len(files))
		}
	}
}

func TestDamageNamesItsFile(t *testing.T) {
	data := gz(logOf(noise(rand.New(rand.NewPCG(5, 5)), 5000)))
	for _, name := range []string{"a.log", "a.log.1.gz"} {
		path := fileOf(t, name, data[:len(data)/2])
		readPaths(t, path).expectError(t, ErrDamaged, path+": damaged")
	}
}

func FuzzArchives(f *testing.F) {
	files := []entry{{"a.log", "1\n"}, {"a.log.1.gz", gz("0\n")}}
	for _, seed := range []string{tarOf(files...), zst(tarOf(files...)), sizedZipOf(files...), zipOf(zip.Store, files...), zipOf(zip.Deflate, files...)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		readPaths(t, fileOf(t, "a", data))
		readStdin(t, data)
	})
}
