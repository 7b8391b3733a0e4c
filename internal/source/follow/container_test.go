package follow

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

const (
	podUID = "0b6e3a0e-5f0c-4a59-9f6b-0d8f2f0e1c11"
	podLog = "pods/team_agent-0_" + podUID + "/main/0.log"
)

func cri(stream, tag, text string) string {
	return fmt.Sprintf("2027-01-02T03:04:05.123456789Z %s %s %s\n", stream, tag, text)
}

func criRecord(id string) string { return cri("stdout", "F", `{"id":"`+id+`"}`) }

func docker(stream, tag, text string) string {
	if tag == "F" {
		text += "\n"
	}
	return fmt.Sprintf(`{"log":%q,"stream":%q,"time":"2027-01-02T03:04:05.123456789Z"}`+"\n", text, stream)
}

// VictoriaMetrics/VictoriaLogs 1215, fluent/fluent-bit 4387.
func TestFragmentsJoinByStream(t *testing.T) {
	for _, frame := range []func(stream, tag, text string) string{cri, docker} {
		liveAndRestarted(t, func(r *rig, pause func()) {
			for _, step := range [][2]string{
				{frame("stdout", "F", `{"id":"a"}`), "a"},
				{frame("stderr", "P", "no"), ""},
				{frame("stdout", "P", `{"id":`), ""},
				{frame("stderr", "F", "te x"), "a>x"},
				{frame("stderr", "P", "note"), ""},
				{frame("stdout", "P", `"b`), ""},
				{frame("stdout", "F", `"}`), "x>b"},
				{frame("stderr", "F", " y"), "b>y"},
			} {
				r.add(podLog, step[0])
				r.want(step[1])
				pause()
			}
			for _, value := range r.saved {
				if strings.Contains(string(value), "note") {
					r.Errorf("a checkpoint holds content: %s", value)
				}
			}
		})
	}
}

func TestKubeletRotation(t *testing.T) {
	const first, second = podLog + ".20270102-030405", podLog + ".20270102-030415"
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add(podLog, criRecord("a")+cri("stdout", "P", "{\"id\":\"\xc3"))
		r.want("a")
		for _, step := range []func(){
			func() { r.rename(podLog, first) },
			func() { r.rename(first, podLog) },
			func() { r.rename(podLog, first); r.add(podLog, cri("stdout", "P", "\xa9")) },
			func() { r.write(first+".tmp", gzipped(r.read(first))[:30]) },
			func() { r.write(first+".tmp", gzipped(r.read(first))); r.rename(first+".tmp", first+".gz") },
			func() { r.remove(first); r.rename(podLog, second) },
		} {
			pause()
			step()
			r.want("")
		}
		pause()
		r.add(podLog, cri("stdout", "F", `"}`))
		r.want("a>é")
		r.add(strings.Replace(podLog, "0.log", "1.log", 1), criRecord("restarted"))
		r.want("restarted")
	})
}

// fluent/fluent-bit 11602.
func TestALinesEndReachesDiskBeforeItsBeginning(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add(podLog, criRecord("a"))
		r.want("a")
		r.rename(podLog, podLog+".20270102-030405")
		r.add(podLog, cri("stdout", "F", `"b"}`))
		r.want("")
		pause()
		r.add(podLog+".20270102-030405", cri("stdout", "P", `{"id":`))
		r.add(podLog, criRecord("c"))
		r.want("a>b b>c")
	})
}

func TestALastFragmentThatIsAWholeRecord(t *testing.T) {
	liveAndRestarted(t, func(r *rig, pause func()) {
		r.add(podLog, cri("stderr", "P", "waiting")+cri("stdout", "P", `{"id":`)+cri("stdout", "P", `"a"}`))
		r.want("a")
		pause()
		r.add(podLog, cri("stdout", "F", "")+criRecord("b"))
		r.want("a>b")
	})
}

// alibaba/loongcollector 2528.
func TestAPodThatStartsLaterAndAnAgentThatSpeaksLate(t *testing.T) {
	r := newRig(t, watching)
	r.drain()
	r.add(podLog, strings.Repeat(cri("stdout", "F", "GET /healthz 200"), 50_000))
	r.want("")
	r.commit()
	r.add(podLog, cri("stdout", "F", "GET /healthz 200"))
	r.clock = r.clock.Add(mutedGap)
	if r.Poll(1 << 20); len(r.Changes()) != 0 {
		t.Error("a log without an agent caused a commit")
	}
	r.restart()
	r.add(podLog, criRecord("a"))
	r.catchUp()
	want := fact.Origin{Path: r.path(podLog), Namespace: "team", Pod: "agent-0", PodUID: podUID, Container: "main"}
	if len(r.committed) != 1 || *r.committed[0].Origin != want || r.Stats().BytesRead > 200 {
		t.Errorf("got %+v after %d bytes", r.committed, r.Stats().BytesRead)
	}
}

func TestABusyContainerWithoutAnAgentGivesUpItsWatch(t *testing.T) {
	r := newRig(t, watching, func(r *rig) { r.options.ScanEvery = time.Hour })
	chatter := cri("stdout", "F", "GET /healthz 200")
	mute := func(name string) {
		r.add(name, chatter)
		r.want("")
		r.want("")
		if slices.Contains(r.watcher.notify.WatchList(), filepath.Dir(r.path(name))) {
			t.Fatal("the folder is still watched")
		}
		if r.logs[r.path(name)].Parts[0].handle != nil {
			t.Fatal("the file is still open")
		}
	}
	mute(podLog)
	r.add(podLog, criRecord("a"))
	r.pass(mutedGap)
	r.pass(tickGap)
	if got := r.take(); !slices.Equal(got, []string{"a"}) {
		t.Fatalf("got %q", got)
	}
	r.add(podLog, criRecord("b"))
	r.await("a>b")

	sidecar := strings.Replace(podLog, "main", "sidecar", 1)
	mute(sidecar)
	r.backdate(sidecar, time.Hour)
	r.pass(2 * quietAfter)
	r.pass(tickGap)
	r.add(strings.Replace(sidecar, "0.log", "1.log", 1), criRecord("restarted"))
	r.await("restarted")
}

func TestAFragmentThatNeverEndsIsGivenUp(t *testing.T) {
	r := newRig(t)
	r.add(podLog, cri("stderr", "P", "note a")+strings.Repeat(cri("stdout", "F", strings.Repeat("x", 8<<10)), maxFragmentAge>>13))
	r.want("a")
	if at := r.logs[r.path(podLog)].Reached.Fragments[parsers.Stderr]; at.File != 0 {
		t.Errorf("the log would be read again from %+v", at)
	}
}

// Each pod's records form a chain, so a lost, repeated or misplaced one shows.
func TestASimulatedNode(t *testing.T) {
	const pods, agents, rounds = 200, 10, 6
	r, random := newRig(t, watching), rand.New(rand.NewPCG(1, 1))
	want := map[string][]string{}
	for round := range rounds {
		for pod := range pods {
			name := fmt.Sprintf("pods/team_pod-%d_%032x/main/0.log", pod, pod)
			if pod >= agents {
				r.add(name, cri("stdout", "F", fmt.Sprintf(`{"level":"info","round":%d}`, round)))
				continue
			}
			id := fmt.Sprint(pod, "é", round)
			record := `{"id":"` + id + `"}`
			cut := random.IntN(len(record))
			r.add(name, cri("stdout", "P", record[:cut]))
			r.Rescan()
			r.Poll(1 << (16 + random.IntN(10)))
			r.rename(name, fmt.Sprint(name, ".20270102-03040", round))
			if round > 0 {
				r.compress(fmt.Sprint(name, ".20270102-03040", round-1))
				id = fmt.Sprint(pod, "é", round-1, ">", id)
			}
			r.add(name, cri("stdout", "F", record[cut:]))
			want[fmt.Sprint("pod-", pod)] = append(want[fmt.Sprint("pod-", pod)], id)
			if random.IntN(2) == 0 {
				r.commit()
			} else if random.IntN(5) == 0 {
				r.restart()
			}
		}
	}
	r.catchUp()
	got, facts := map[string][]string{}, r.committed
	for i, link := range r.take() {
		got[facts[i].Origin.Pod] = append(got[facts[i].Origin.Pod], link)
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q, want %q", got, want)
	}
}
