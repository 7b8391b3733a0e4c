package follow

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"llmtail/parsers"
)

func TestAppendsAreReadOnce(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a b"))
		r.want("a a>b")
		pause()
		r.want("")
		r.backdate("a.log", time.Hour)
		r.want("")
		r.add("a.log", records("c"))
		r.want("b>c")
	})
}

// fluent/fluent-bit 8025, elastic/beats 1341.
func TestNewContentInAKnownInodeIsReadFromItsStart(t *testing.T) {
	for _, padding := range []int{0, 100_000} {
		liveAndRestarted(t, func(r *rig, pause func()) {
			r.write("a.log", padded("h a", padding))
			r.want("h h>a")
			pause()
			r.write("a.log", padded("x y", padding))
			r.want("x x>y")
			pause()
			r.rename("a.log", "b.log")
			r.write("b.log", padded("p q r", padding))
			r.want("p p>q q>r")
			pause()
			r.remove("b.log")
			r.write("b.log", padded("s t u v", padding))
			r.want("s s>t t>u u>v")
		})
	}
}

// open-telemetry/opentelemetry-collector-contrib 10481.
func TestReplacementWithTheSameBeginning(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		header := padded("h", 10_000)
		r.write("a.log", header+records("a b c"))
		r.want("h h>a a>b b>c")
		pause()
		r.write("a.log", header+records("x"))
		r.want("h h>x")
	})
}

func TestOverwritingTheMiddleInPlace(t *testing.T) {
	r := newRig(t)
	r.write("a.log", padded("a b c", 50_000))
	r.backdate("a.log", time.Hour)
	r.want("a a>b b>c")
	r.write("a.log", padded("a x c", 50_000))
	r.want("a a>x x>c")
}

func TestFilesWithIdenticalBeginningsAreAllRead(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{"a", "b"} {
		r.write(id+"/x.log", padded("h", 10_000))
		r.want("h")
	}
	r.add("a/x.log", records("a"))
	r.add("b/x.log", records("b"))
	r.wantSet("h>a h>b")
	r.rename("a/x.log", "a/x.log.1")
	r.write("a/x.log", padded("h", 10_000)+records("c"))
	r.want("a>h h>c")
}

// rollbar/rollbar-agent 37, rsyslog/rsyslog 2640.
func TestCopytruncateRegrownBetweenPolls(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a b"))
		r.want("a a>b")
		pause()
		r.add("a.log", records("c"))
		r.write("a.log.1", r.read("a.log"))
		r.write("a.log", records("d e f g"))
		r.want("b>c c>d d>e e>f f>g")
	})
}

func TestCopytruncateStepByStep(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a b"))
		r.want("a a>b")
		for _, piece := range []string{records("a")[:5], records("a")[5:], records("b")} {
			pause()
			r.add("a.log.1", piece)
			r.want("")
		}
		r.write("a.log", "")
		r.want("")
		pause()
		r.add("a.log", records("c"))
		r.want("b>c")
	})
}

func TestCopytruncateWithAWriterThatKeepsItsOffset(t *testing.T) {
	r := newRig(t)
	writer := r.open("a.log", 0)
	defer writer.Close()
	r.put(writer, padded("a", 300_000))
	r.want("a")
	r.write("a.log.1", r.read("a.log"))
	r.must(writer.Truncate(0))
	r.put(writer, records("b"))
	r.want("a>b")
}

func TestRenameRotationWithLateWrites(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a"))
		r.want("a")
		pause()
		r.rename("a.log", "a.log.1")
		r.add("a.log.1", records("b"))
		r.add("a.log", records("c"))
		r.want("a>b b>c")
		pause()
		r.add("a.log.1", records("d"))
		r.want("c>d")
	})
}

func TestSeveralRotationsAndCompressionsWhileStopped(t *testing.T) {
	r := newRig(t)
	r.add("a.log", padded("a", 200_000))
	r.want("a")
	r.restart()
	r.add("a.log", records("b"))
	r.rename("a.log", "a.log.10")
	r.compress("a.log.10")
	r.write("a.log.2.zst", zstandard(records("c")))
	r.write("a.log.1", records("d"))
	r.write("a.log", records("e"))
	r.want("a>b b>c c>d d>e")
}

func TestAnOlderFileThatTurnsUpLateIsReadInOrder(t *testing.T) {
	r := newRig(t)
	r.add("a.log", records("b"))
	r.want("b")
	r.add("a.log.1", records("a"))
	r.want("a a>b")
}

// open-telemetry/opentelemetry-collector-contrib 40523, vectordotdev/vector 7990.
func TestCompressingAReadFileGivesNothingNew(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log.1", padded("a b", 100_000))
		r.want("a a>b")
		packed := gzipped(r.read("a.log.1"))
		for _, size := range []int{5, len(packed) / 2, len(packed)} {
			pause()
			r.write("a.log.1.gz", packed[:size])
			r.want("")
		}
		r.remove("a.log.1")
		r.want("")
		pause()
		r.rename("a.log.1.gz", "a.log.2.gz")
		r.add("a.log", records("c"))
		r.want("b>c")
		if stats := r.Stats(); stats.Unreadable != 0 || stats.BytesAbandoned != 0 {
			r.Errorf("%+v", stats)
		}
	})
}

// vshulcz/deja-vu 3640.
func TestMovedCompressedAndUnpackedAgain(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("sessions/r.jsonl", records("a b"))
		r.want("a a>b")
		for _, step := range []func(){
			func() { r.rename("sessions/r.jsonl", "archived/r.jsonl") },
			func() { r.write("archived/r.jsonl.zst", zstandard(records("a b"))); r.remove("archived/r.jsonl") },
			func() { r.rename("archived/r.jsonl.zst", "again/r.jsonl.zst") },
			func() { r.write("again/r.jsonl", records("a b")) },
		} {
			pause()
			step()
			r.want("")
		}
		pause()
		r.add("again/r.jsonl", records("c"))
		r.want("b>c")
		r.remove("again/r.jsonl.zst")
		r.add("again/r.jsonl", records("d"))
		r.want("c>d")
	})
}

func TestAFileThatLostItsNameIsReadWhileItsWriterGoesOn(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"deleted":    func(r *rig) { r.remove("logs/a.log") },
		"moved away": func(r *rig) { r.rename("logs/a.log", "elsewhere") },
		"compressed": func(r *rig) { r.rename("logs/a.log", "logs/a.log.1"); r.compress("logs/a.log.1") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(r *rig) { r.options.Roots = []Root{{Path: r.path("logs")}} })
			writer := r.open("logs/a.log", os.O_APPEND)
			defer writer.Close()
			r.put(writer, records("a"))
			r.want("a")
			r.put(writer, records("b"))
			lose(r)
			r.want("a>b")
			r.put(writer, records("c"))
			r.want("b>c")
			r.pass(2 * quietAfter)
			if stats := r.Stats(); stats.Open != 0 || stats.BytesAbandoned != 0 {
				t.Errorf("%+v", stats)
			}
		})
	}
}

// nxadm/tail 55.
func TestHalfWrittenLines(t *testing.T) {
	for _, text := range []string{records("a b"), padded("a b", 200_000), "note a\r\nnote b\r\n"} {
		liveAndRestarted(t, func(r *rig, pause func()) {
			quarter := len(text) / 4
			r.add("a.log", text[:quarter])
			r.want("")
			r.add("a.log", text[quarter:quarter+1])
			r.want("")
			pause()
			r.add("a.log", text[quarter+1:])
			r.want("a a>b")
		})
	}
}

func TestAWholeRecordNeedsNoLineEnd(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", strings.TrimSpace(records("a")))
		r.want("a")
		pause()
		r.add("a.log", "\n"+records("b"))
		r.want("a>b")
	})
}

func TestARecordCutInTwoByARotation(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a")+records("b")[:9])
		r.want("a")
		pause()
		r.rename("a.log", "a.log.1")
		r.add("a.log", records("b")[9:]+records("c"))
		r.want("a>b b>c")
	})
}

func indented(id string) string {
	return fmt.Sprintf("{\n  \"id\": %q,\n  \"more\": [\n    1\n  ]\n}", id)
}

func TestAnObjectThatIsRewrittenWhole(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		for _, id := range []string{"a", "b", "longer", "c"} {
			r.write("chat.json", indented(id)[:20])
			r.want("")
			pause()
			r.add("chat.json", indented(id)[20:])
			r.want(id)
			pause()
			r.write("chat.json", indented(id+"2"))
			r.want(id + "2")
			r.write("chat.json.tmp", indented(id+"3"))
			r.rename("chat.json.tmp", "chat.json")
			r.want(id + "3")
		}
		if stats := r.Stats(); stats.Skipped != [parsers.ReadingCount]int64{} || stats.BytesAbandoned != 0 {
			r.Errorf("%+v", stats)
		}
	})
}

func TestIndentedObjectsCutAtEveryByte(t *testing.T) {
	r := newRig(t)
	for _, c := range []byte(indented("a") + "\n" + indented("b") + "\n" + indented("c") + indented("d") + "\n") {
		r.add("a.log", string(c))
		r.catchUp()
		r.restart()
	}
	r.want("a a>b b>c c>d")
}

func TestARotatedFileThatTheNextOneBeginsWith(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log.2", records("a"))
		r.add("a.log.1", records("h"))
		r.want("a a>h")
		pause()
		r.add("a.log", records("h b"))
		r.want("h>h h>b")
	})
}

func TestBinaryFilesAndArchivesAreLeftAlone(t *testing.T) {
	r := newRig(t)
	garbage := strings.Repeat("\x01\x02\x03", 20_000) + "\n"
	r.add("image.png", garbage+records("a"))
	r.add("logs.zip", "PK\x03\x04\n"+records("b"))
	r.add("useless.json", `{"useless":1}`+"\n"+records("c"))
	r.add("damaged.jsonl", garbage+records("d"))
	r.want("d")
	read := r.Stats().BytesRead
	r.add("image.png", garbage)
	r.add("useless.json", garbage)
	if r.want(""); r.Stats().BytesRead != read {
		t.Errorf("%d more bytes were read", r.Stats().BytesRead-read)
	}
}

func TestDamagedCompressionGivesWhatIsReadable(t *testing.T) {
	r := newRig(t)
	packed := gzipped(records("a b"))
	r.write("a.log.1.gz", packed[:len(packed)-4])
	r.write("a.log", records("c"))
	r.want("a a>b b>c")
	if r.want(""); r.Stats().Unreadable != 1 || strings.Count(r.warnings.String(), "a.log.1.gz") != 1 {
		t.Errorf("%+v\n%s", r.Stats(), &r.warnings)
	}
	r.remove("a.log.1.gz")
	if r.want(""); r.Stats().Unreadable != 0 {
		t.Errorf("%+v", r.Stats())
	}
}

// logrotate compresses an empty log too.
func TestAnEmptyCompressedSiblingDoesNotHoldUpALargeOne(t *testing.T) {
	r := newRig(t)
	r.write("a.log.2.gz", gzipped(padded("a b c d e f g h", turnBytes/4)))
	r.write("a.log.1.gz", gzipped(""))
	r.write("a.log", records("i"))
	for range 50 {
		r.Poll(1 << 20)
	}
	if len(r.staged) != 9 {
		t.Errorf("%d of 9 records were read", len(r.staged))
	}
}

func TestUTF16IsRefusedByName(t *testing.T) {
	r := newRig(t)
	r.write("a.log", "\xff\xfe"+strings.Join(strings.Split(records("a"), ""), "\x00")+"\x00")
	if r.want(""); !strings.Contains(r.warnings.String(), "UTF-16") {
		t.Errorf("no warning in %q", &r.warnings)
	}
}

func TestCompressedIntoTheInodeThatTheLogHad(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a.log", records("a"))
		r.want("a")
		pause()
		r.rename("a.log", "a.log.1.gz")
		r.write("a.log.1.gz", gzipped(records("a b")))
		r.add("a.log", records("c"))
		r.want("a>b b>c")
	})
}

func TestCompressedDataThatIsOnlyOneByteLong(t *testing.T) {
	r := newRig(t)
	r.add("a.log.1", records("a"))
	r.want("a")
	r.write("a.log.1.gz", gzipped(records("a"))[:1])
	r.want("")
	r.compress("a.log.1")
	r.want("")
}

func TestAFileDeletedDuringABacklogKeepsItsPlace(t *testing.T) {
	r := newRig(t)
	r.add("a.log", records("a"))
	r.want("a")
	r.rename("a.log", "a.log.1")
	r.add("a.log", records("b"))
	r.want("a>b")
	r.add("a.log.1", records("c"))
	r.add("a.log", records("d"))
	r.remove("a.log")
	r.want("b>c c>d")
}
