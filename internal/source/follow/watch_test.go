package follow

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func following(paths ...string) func(*rig) {
	return func(r *rig) {
		r.options.Roots = nil
		for _, path := range paths {
			r.options.Roots = append(r.options.Roots, Root{Path: r.path(path)})
		}
	}
}

func TestAWriteToALongQuietFileNeedsNoScan(t *testing.T) {
	r := newRig(t, watching, func(r *rig) { r.options.Floor = time.Now().Add(-48 * time.Hour) })
	r.add("a.log", records("a"))
	r.backdate("a.log", 24*time.Hour)
	r.add("old.log", records("x"))
	r.backdate("old.log", 72*time.Hour)
	r.want("a")
	if open := r.Stats().Open; open != 0 {
		t.Errorf("%d descriptors are held", open)
	}
	r.add("a.log", records("b"))
	r.await("a>b")
	r.add("old.log", records("y"))
	r.await("x x>y")
	r.rename("a.log", "a.log.1")
	r.add("a.log", records("c"))
	r.await("b>c")
}

func TestFoldersThatAppearLater(t *testing.T) {
	for _, root := range []string{"a/b", "a/b/c/x.log", "a/*/c", "**/x.log", "a/b/c/*.{log,txt}"} {
		r := newRig(t, watching, following(root))
		r.drain()
		r.add("a/other.log", records("unwanted"))
		r.add("a/b/c/x.log", records("a"))
		r.await("a")
		r.remove("a")
		r.drain()
		r.add("a/b/c/x.log", records("b"))
		r.await("b")
		r.rename("a/b/c/x.log", "a/b/c/x.log.1")
		r.add("a/b/c/x.log.1", records("c"))
		r.await("b>c")
	}
}

func TestAMovedFolderIsNotReadAgain(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add("a/x.log", records("a"))
		r.want("a")
		pause()
		r.rename("a", "b")
		r.want("")
		r.add("b/x.log", records("b"))
		r.want("a>b")
	})
}

func TestRootsThatOverlapOrChange(t *testing.T) {
	r := newRig(t, following("a", "a/b", "a/b/x.log", "*/b/*.log"))
	r.add("a/b/x.log", records("a"))
	r.add("c/x.log", records("c"))
	r.want("a")
	r.SetRoots([]Root{{Path: r.path("c")}})
	r.want("c")
	r.pass(2 * quietAfter)
	r.add("a/b/x.log", records("b"))
	r.want("")
	r.SetRoots([]Root{{Path: r.dir}})
	r.want("a>b")
}

func TestWatchOverflowBringsTheScanForward(t *testing.T) {
	r := newRig(t, func(r *rig) { r.options.ScanEvery = time.Minute })
	r.drain()
	r.add("a.log", records("a"))
	for i := range maxHints + 1 {
		r.watcher.hint(fmt.Sprint("elsewhere/", i), true)
	}
	r.drain()
	wait := r.Due().Sub(r.clock)
	r.pass(wait)
	if got := r.take(); wait > 5*time.Second || !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q after %v", got, wait)
	}
}

func TestRunningOutOfWatches(t *testing.T) {
	r := newRig(t, func(r *rig) { r.options.ScanEvery = time.Minute })
	r.addWatch = func(string) error { return syscall.ENOSPC }
	r.drain()
	r.add("new/a.log", records("a"))
	r.pass(r.Due().Sub(r.clock))
	r.add("new/a.log", records("b"))
	wait := r.Due().Sub(r.clock)
	r.pass(wait)
	if got := r.take(); wait > tickGap || !slices.Equal(got, []string{"a", "a>b"}) {
		t.Errorf("got %q after %v", got, wait)
	}
	if r.Stats().Unwatched != 2 || strings.Count(r.warnings.String(), "max_user_watches") != 1 {
		t.Errorf("%+v\n%s", r.Stats(), &r.warnings)
	}
}

func TestAClockThatIsSetBackDelaysNothing(t *testing.T) {
	r := newRig(t)
	r.drain()
	r.add("a.log", records("a"))
	r.pass(-time.Hour)
	if got := r.take(); !slices.Equal(got, []string{"a"}) {
		t.Errorf("got %q", got)
	}
}
