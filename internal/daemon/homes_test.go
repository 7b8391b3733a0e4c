//go:build unix

package daemon

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"llmtail/internal/source/follow"
)

func TestLoginAccounts(t *testing.T) {
	got := loginAccounts("root:x:0:0::/root:/bin/bash\r\ntoor:x:0:0::/root/:/bin/sh\n\n# note\nwww:x:33:33::/var/www:/usr/sbin/nologin\n" +
		"odd:x:5:5::/:/bin/sh\nann:x:1000:1000:Ann:/srv/ann:/bin/zsh")
	if want := []Account{{"root", "/root"}, {"ann", "/srv/ann"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func newHomesRig(t *testing.T) *rig {
	r := newRig(t)
	r.config.Roots = func() []follow.Root { return UserRoots(r.config.Agents, Accounts(false, []string{r.path("people/*")})) }
	return r
}

func (r *rig) expectUsers(want map[string]string) {
	r.Helper()
	got := map[string]bool{}
	for _, span := range r.sent.Named(".llm_request") {
		got[fmt.Sprint(span.Attributes[responseID], " of ", span.Resource["user.name"])] = true
	}
	wanted := map[string]bool{}
	for id, user := range want {
		wanted[id+" of "+user] = true
	}
	expectSameSet(r, got, wanted)
}

func TestEachUsersRequestsCarryTheirName(t *testing.T) {
	r, ann, bob := newHomesRig(t), newChat(1), newChat(2)
	r.append("people/ann/"+ann.name(), ann.turn(epoch, "a", 0))
	r.look()
	r.wait(time.Minute)
	r.append("people/bob/.qwen/settings.json", `{"advanced":{"runtimeOutputDir":"~/moved"}}`)
	r.append("people/bob/moved/projects/shop/chats/chat.jsonl", bob.turn(r.clock, "b", 0))
	r.finish()
	r.expectUsers(map[string]string{"a": "ann", "b": "bob"})
}

func TestNothingInAHomeLeadsOutOfIt(t *testing.T) {
	r, own, private := newHomesRig(t), newChat(1), newChat(2)
	r.append("private/"+private.name(), private.turn(epoch, "private", 0))
	r.append("private/settings.json", `{"advanced":{"runtimeOutputDir":"~/moved"}}`)
	r.append("people/ann/"+own.name(), own.turn(epoch, "own", 0))
	link := func(target, name string) {
		r.append(name+".beside", "")
		must(t, os.Symlink(r.path(target), r.path(name)))
	}
	link("private/"+private.name(), "people/ann/.qwen/projects/link.jsonl")
	link("private", "people/ann/.qwen/projects/folder")
	link("private/.qwen", "people/bob/.qwen")
	link("private/settings.json", "people/cat/.qwen/settings.json")
	r.append("people/cat/moved/projects/chat.jsonl", newChat(3).turn(epoch, "named by a private file", 0))
	r.append("people/dan/.qwen/settings.json", `{"advanced":{"runtimeOutputDir":"`+r.path("private/.qwen")+`"}}`)
	r.append("people/eve/.qwen/settings.json", `{"advanced":{"runtimeOutputDir":"~/../../private/.qwen"}}`)
	for _, name := range []string{"settings.json", "telemetry.log", "debug", "projects/pipe.jsonl"} {
		must(t, syscall.Mkfifo(r.path("people/ann/.qwen/"+name), 0o600))
	}
	r.finish()
	r.expectUsers(map[string]string{"own": "ann"})
}

func TestAHugeFileHoldsUpOnlyItsOwnerAndNotForEver(t *testing.T) {
	r, ann, eve := newHomesRig(t), newChat(1), newChat(2)
	r.append("people/ann/"+ann.name(), ann.turn(epoch, "a", 0))
	r.append("people/eve/"+eve.name(), eve.turn(epoch, "e", 0)+padding)
	r.start()
	r.daemon.readBudget = 64 << 10
	for len(r.sent.Spans) == 0 || r.own("sessions_active") < 2 {
		r.step()
	}
	r.expectRequests("a")
	r.clock = r.clock.Add(longestHold + time.Second)
	r.step()
	r.expectRequests("a", "e")
	r.expectLoggedOnce("a log is endless")
}

func TestABacklogSettlesAfterOtherUsersRequests(t *testing.T) {
	r, ann := newHomesRig(t), newChat(0)
	r.append("people/ann/"+ann.name(), "")
	for n := 1; n <= 10; n++ {
		r.append("people/eve/"+newChat(n).name(), newChat(n).turn(epoch.Add(-time.Hour), fmt.Sprint("e", n), 0))
	}
	r.start()
	r.daemon.stepItems = 1
	r.step()
	r.append("people/ann/"+ann.name(), ann.turn(epoch, "a", 0))
	r.daemon.readBudget *= 32
	r.daemon.Rescan()
	r.step()
	r.expectRequests("e1", "a")
}

func TestAnEndlessRequestLeavesInPieces(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.daemon.sessions.maxBytes = 2000
	for range 200 {
		r.wait(time.Second)
		r.append(c.name(), c.failure(r.clock, 503))
		r.look()
		for _, pile := range r.daemon.store.Scan(pileTable, nil, nil) {
			if len(pile) > 3000 {
				t.Fatalf("%d bytes are unsettled", len(pile))
			}
		}
	}
	r.finish()
	if attempts := r.counted("llmtail.requests") + r.counted("llmtail.retries"); attempts != 200 {
		t.Errorf("counted %d attempts, want 200", attempts)
	}
}
