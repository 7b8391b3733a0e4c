package follow

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// grafana/loki 6268, 1460.
func TestADamagedCheckpointMeansReadingAgain(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"zeros":         func(value string) string { return strings.Repeat("\x00", len(value)) },
		"half":          func(value string) string { return value[:len(value)/2] },
		"contradiction": func(value string) string { return strings.Replace(value, `"Offset":`, `"Offset":9`, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.add("a.log", records("a b"))
			r.want("a a>b")
			r.saved[r.path("a.log")] = []byte(damage(string(r.saved[r.path("a.log")])))
			r.restart()
			if r.want("a a>b"); !strings.Contains(r.warnings.String(), "read again") {
				t.Errorf("no warning in %q", &r.warnings)
			}
		})
	}
}

func FuzzCheckpoint(f *testing.F) {
	log := criRecord("a") + cri("stdout", "F", "{") + cri("stderr", "P", "note")
	seed := newRig(f)
	seed.add("a.log", log)
	seed.catchUp()
	f.Add(seed.saved[seed.path("a.log")])
	f.Fuzz(func(t *testing.T, value []byte) {
		r := newRig(t, func(r *rig) { r.saved[r.path("a.log")] = value })
		r.add("a.log", log+criRecord("b"))
		r.catchUp()
		r.add("b.log", records("x"))
		if r.catchUp(); !strings.HasSuffix(strings.Join(r.take(), " "), "x") {
			t.Error("another log was not read")
		}
	})
}

func TestCheckpointsOfVanishedLogsArePruned(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("kept.log", records("a"))
		r.add("gone/a.log", records("b"))
		r.add("gone/unknown.log", "text\n")
		r.wantSet("a b")
		r.remove("gone")
		pause()
		for range 4 {
			r.pass(keepMissed)
		}
		if len(r.saved) != 1 || len(r.logs) != 1 || len(r.byName) != 1 || len(r.byInode) != 1 || len(r.folders) != 1 {
			r.Errorf("%d checkpoints, %d logs, %d names, %d inodes, %d folders", len(r.saved), len(r.logs), len(r.byName), len(r.byInode), len(r.folders))
		}
	})
}

func TestACheckpointDoesNotGrowWithRotations(t *testing.T) {
	r := newRig(t)
	for i := range 50 {
		r.add("a.log", records(fmt.Sprint(i)))
		r.catchUp()
		r.rename("a.log", "a.log.1")
	}
	if size, facts := len(r.saved[r.path("a.log")]), len(r.take()); size > 3000 || facts != 50 {
		t.Errorf("%d bytes after %d records", size, facts)
	}
}

func TestIdlePollsChangeNothing(t *testing.T) {
	r := newRig(t)
	r.add("a.log", records("a")+`{"id":"secret`)
	r.want("a")
	if value := string(r.saved[r.path("a.log")]); strings.Contains(value, "secret") {
		t.Errorf("a checkpoint holds content: %s", value)
	}
	for range 3 {
		r.clock = r.clock.Add(time.Minute)
		if r.Poll(1 << 20); len(r.Changes()) != 0 {
			t.Error("an idle poll gave changes")
		}
	}
}

func TestALogThatShowsAnswersButYieldsNothingIsReported(t *testing.T) {
	r := newRig(t)
	r.add("a.log", `{"id":"","answer":1}`+"\n")
	r.want("")
	if r.pass(2 * quietAfter); r.Stats().Drifted != 1 || !strings.Contains(r.warnings.String(), "version=9.9") {
		t.Errorf("%+v\n%s", r.Stats(), &r.warnings)
	}
}
