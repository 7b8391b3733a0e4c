package follow

import (
	"fmt"
	"os/exec"
	"testing"
)

func TestRealLogrotate(t *testing.T) {
	logrotate, err := exec.LookPath("logrotate")
	if err != nil {
		t.Skip("logrotate is not installed")
	}
	for _, mode := range []string{"create", "create\ncompress", "copytruncate\ncompress", "copytruncate\ncompress\ndelaycompress"} {
		liveAndRestarted(t, func(r *rig, pause func()) {
			r.write("rotate.conf", fmt.Sprintf("%q {\nrotate 9\n%s\n}\n", r.path("logs/a.log"), mode))
			rotate := func(ids string) {
				r.add("logs/a.log", records(ids))
				if out, err := exec.CommandContext(r.Context(), logrotate, "--force", "--state", r.path("rotate.state"), r.path("rotate.conf")).CombinedOutput(); err != nil {
					r.Fatalf("%v: %s", err, out)
				}
			}
			r.add("logs/a.log", records("a"))
			r.want("a")
			pause()
			rotate("b")
			r.want("a>b")
			pause()
			rotate("c")
			rotate("")
			rotate("d")
			r.add("logs/a.log", records("e"))
			r.want("b>c c>d d>e")
		})
	}
}
