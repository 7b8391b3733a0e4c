//go:build unix

package follow

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"llmtail/parsers"
)

// twoUsers follows the homes of ann and bob, as the system unit does.
func twoUsers(r *rig) {
	r.options.Roots = nil
	for _, user := range []string{"ann", "bob"} {
		r.must(os.MkdirAll(r.path(user), 0o755))
		r.options.Roots = append(r.options.Roots, Root{Path: r.path(user + "/.agent/logs"), Home: r.path(user), User: user})
	}
}

func (r *rig) link(target, name string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.Symlink(target, r.path(name)))
}

func TestLinksDoNotLeadOutOfAHome(t *testing.T) {
	for name, target := range map[string]string{
		"ann/.agent": "private", "ann/.agent/logs": "private/logs", "ann/.agent/logs/sub": "private", "ann/.agent/logs/a.log": "private/logs/a.log",
	} {
		for _, isRelative := range []bool{false, true} {
			r := newRig(t, twoUsers)
			r.add("private/logs/a.log", records("private"))
			if isRelative {
				r.link(strings.Repeat("../", strings.Count(name, "/"))+target, name)
			} else {
				r.link(r.path(target), name)
			}
			r.add("bob/.agent/logs/a.log", records("b"))
			r.want("b")
		}
	}
}

func TestAFolderThatBecomesALinkIsNotFollowed(t *testing.T) {
	r := newRig(t, twoUsers)
	r.add("private/a.log", records("a private"))
	r.add("ann/.agent/logs/a.log", records("a"))
	r.want("a")
	r.remove("ann/.agent/logs")
	r.link(r.path("private"), "ann/.agent/logs")
	r.pass(tickGap)
	r.want("")
}

func TestALinkWithinAHomeIsFollowed(t *testing.T) {
	r := newRig(t, twoUsers)
	r.add("ann/dotfiles/agent/logs/a.log", records("a"))
	r.link("dotfiles/agent", "ann/.agent")
	r.want("a")
}

func TestAnotherUsersFileInAHomeIsRefused(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make another user's file")
	}
	r := newRig(t, twoUsers)
	r.add("private.log", records("private"))
	r.add("ann/.agent/logs/own.log", records("a"))
	r.must(os.Link(r.path("private.log"), r.path("ann/.agent/logs/linked.log")))
	r.must(os.Chown(r.path("private.log"), 12345, 12345))
	if r.want("a"); r.Stats().Unreadable != 1 {
		t.Errorf("%+v", r.Stats())
	}
}

func TestAUserCannotPassForAPodOrAnotherUser(t *testing.T) {
	r := newRig(t, twoUsers)
	r.add("ann/.agent/logs/home/bob/.agent/"+podLog, criRecord("a"))
	r.catchUp()
	if origin := r.committed[0].Origin; origin.User != "ann" || origin.PodUID != "" {
		t.Errorf("got %+v", origin)
	}
}

func TestAHomeInAVolumeIsItsPods(t *testing.T) {
	const home = "pods/" + podUID + "/volumes/kubernetes.io~empty-dir/agent-home"
	r := newRig(t, func(r *rig) {
		r.must(os.MkdirAll(r.path(home), 0o755))
		r.options.Roots = []Root{{Path: r.path(home + "/.agent/logs"), Home: r.path(home), User: "agent-home"}}
	})
	r.add(home+"/.agent/logs/a.log", records("a"))
	if os.Getuid() == 0 {
		r.must(os.Chown(r.path(home+"/.agent/logs/a.log"), 12345, 12345))
	}
	if r.catchUp(); len(r.committed) != 1 || r.committed[0].Origin.User != "" || r.committed[0].Origin.PodUID != podUID {
		t.Errorf("got %+v", r.committed)
	}
}

func TestLinksInAPodsVolumeAreNotFollowed(t *testing.T) {
	const volume = "pods/" + podUID + "/volumes/kubernetes.io~empty-dir/"
	r := newRig(t, following("pods/*/volumes/*/*/.agent/*"))
	r.add("private/a.log", records("private"))
	r.link(r.path("private"), volume+"one/.agent")
	r.link(r.path("private/a.log"), volume+"two/.agent/link.log")
	r.add(volume+"two/.agent/a.log", records("a"))
	r.want("a")
}

func TestOnlyLinksThatARootNamesAreFollowed(t *testing.T) {
	id := strings.Repeat("ab", 32)
	r := newRig(t, following("containers/*.log", "folder"))
	r.add("private/a.log", records("private"))
	r.link(r.path("private"), "folder/sub")
	r.link(r.path("private/a.log"), "folder/a.log")
	r.add(podLog+".20270102-030405", criRecord("a"))
	r.add(podLog, criRecord("b"))
	r.link(r.path(podLog), "containers/agent-0_team_main-"+id+".log")
	r.catchUp()
	if origin := r.committed[0].Origin; origin.ContainerID != id || origin.PodUID != podUID {
		t.Errorf("got %+v", origin)
	}
	r.want("a a>b")
}

func TestFIFOsBlockNothing(t *testing.T) {
	for _, name := range []string{"ann/.agent", "ann/.agent/logs", "ann/.agent/logs/a.log"} {
		r := newRig(t, twoUsers)
		r.add("ann/.agent/logs/a.log", records("a"))
		r.want("a")
		r.remove(name)
		r.must(syscall.Mkfifo(r.path(name), 0o644))
		r.add("bob/.agent/logs/a.log", records("b"))
		r.pass(tickGap)
		r.want("b")
	}
}

func TestOneUsersBacklogDelaysNobodyElse(t *testing.T) {
	const files = 40
	r := newRig(t, twoUsers)
	for i := range 3 {
		r.add(fmt.Sprint("ann/.agent/logs/", i, ".log"), strings.Repeat(strings.Repeat("x", 9999)+"\n", 600))
	}
	for i := range files {
		r.add(fmt.Sprint("bob/.agent/logs/", i, ".log"), records(fmt.Sprint(i)))
	}
	for len(r.staged) < files {
		r.Poll(4 * turnBytes / 3)
	}
	if stats := r.Stats(); stats.BytesRead > 3*turnBytes || stats.BytesBehind == 0 || r.IsBehind(r.staged[0].Origin) || !r.IsBehind(nil) {
		t.Errorf("%+v", stats)
	}
}

func TestAHugeHoleIsNotRead(t *testing.T) {
	r := newRig(t, twoUsers)
	const name = "ann/.agent/logs/a.log"
	r.add(name, records("a"))
	r.must(os.Truncate(r.path(name), 1<<36))
	r.add(name, records("b"))
	if r.want("a a>b"); r.Stats().BytesRead > 2*wholeBytes {
		t.Errorf("%+v", r.Stats())
	}
}

func TestALineWithoutEndIsSkippedOnce(t *testing.T) {
	r := newRig(t, twoUsers)
	const name = "ann/.agent/logs/a.log"
	r.add(name, records("a")+strings.Repeat("x", parsers.MaxRecordBytes+1<<20))
	r.want("a")
	skipped := r.Stats().Skipped[parsers.TooLarge]
	r.restart()
	r.add(name, "x\n"+records("b"))
	if r.want("a>b"); skipped != 1 || r.Stats().BytesRead > 100 {
		t.Errorf("%d skipped, then %+v", skipped, r.Stats())
	}
}

func TestUnfinishedRecordsAreKeptOnDiskWhenMemoryIsShort(t *testing.T) {
	const logs = 2 * maxWeight / fragmentWeight
	r := newRig(t, twoUsers)
	for _, piece := range []string{cri("stdout", "P", `{"id":`), cri("stdout", "F", `"a"}`)} {
		for i := range logs {
			r.add(fmt.Sprint("ann/.agent/logs/", i, ".log"), piece)
		}
		if r.catchUp(); r.weight > maxWeight || r.weight == 0 {
			t.Errorf("the buffers weigh %d", r.weight)
		}
	}
	if got := r.take(); !slices.Equal(got, slices.Repeat([]string{"a"}, logs)) {
		t.Errorf("got %q", got)
	}
}

func TestALargeZstdWindowInAHomeIsRefused(t *testing.T) {
	r := newRig(t, twoUsers)
	var packed strings.Builder
	w, err := zstd.NewWriter(&packed, zstd.WithWindowSize(16<<20), zstd.WithEncoderConcurrency(1))
	r.must(err)
	_, _ = w.Write([]byte(records("a")))
	r.must(w.Flush())
	r.must(w.Close())
	r.add("ann/.agent/logs/a.log.1.zst", packed.String())
	r.add("ann/.agent/logs/a.log", records("b"))
	if r.want("b"); r.Stats().Unreadable != 1 || !strings.Contains(r.warnings.String(), "backfill") {
		t.Errorf("%+v\n%s", r.Stats(), &r.warnings)
	}
}

func TestAHomesQuotasSpareTheOthers(t *testing.T) {
	r := newRig(t, twoUsers)
	r.add("ann/.agent/logs/"+strings.Repeat("d/", homeDepth)+"a.log", records("deep"))
	r.want("")
	r.folders[r.path("ann/.agent/logs")].scope.bytes = homeBytes
	r.add("ann/.agent/logs/a.log", records("a"))
	r.add("bob/.agent/logs/a.log", records("b"))
	if r.want("b"); r.Stats().Unreadable != 2 {
		t.Errorf("%+v", r.Stats())
	}
}

// vectordotdev/vector 11742, 22143.
func TestDescriptorsAreBoundedAndAbandonedBytesCounted(t *testing.T) {
	const logs = 2 * maxHandles
	r := newRig(t)
	text := padded("a b", 20_000)
	for i := range logs {
		r.add(fmt.Sprint(i, ".log"), text)
	}
	for r.Stats().BytesRead < logs*30_000 {
		if r.Poll(30_000); r.Stats().Open > maxHandles {
			t.Fatalf("%+v", r.Stats())
		}
	}
	for i := range logs {
		r.remove(fmt.Sprint(i, ".log"))
	}
	r.catchUp()
	r.pass(2 * quietAfter)
	read := int64(len(r.take()) * len(text) / 2)
	if stats := r.Stats(); stats.Open != 0 || stats.BytesAbandoned == 0 || read+stats.BytesAbandoned != int64(logs*len(text)) {
		t.Errorf("%d bytes gave facts; %+v", read, stats)
	}
}

func TestAnUnreadableSiblingDoesNotHoldUpALargeOne(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can make another user's file")
	}
	r := newRig(t, twoUsers)
	r.write("ann/.agent/logs/a.log.2", records("private"))
	r.must(os.Chown(r.path("ann/.agent/logs/a.log.2"), 12345, 12345))
	r.write("ann/.agent/logs/a.log.1.gz", gzipped(padded("a b c d e f g h", turnBytes/4)))
	for range 50 {
		r.Poll(1 << 20)
	}
	if len(r.staged) != 8 {
		t.Errorf("%d of 8 records were read", len(r.staged))
	}
}
