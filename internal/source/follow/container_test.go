package follow

import (
	"fmt"
	"strings"
	"testing"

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
	<-r.Wake()
	r.clock = r.clock.Add(tickGap)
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
