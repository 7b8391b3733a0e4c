package daemon

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"llmtail/internal/corpus"
	"llmtail/parsers/fact"
)

// kubelet rotates a node's container logs.
type kubelet struct {
	*player
	// rotated has each log's rotated files, oldest first, without .gz.
	rotated map[string][]string
	turns   int
}

const (
	kubeletMaxBytes = 12_000
	kubeletMaxFiles = 5
)

// check removes the excess files, compresses the earlier rotation, and renames the live file.
func (k *kubelet) check(name string) {
	if info, err := os.Stat(k.path(name)); err != nil || info.Size() < kubeletMaxBytes {
		return
	}
	old := k.rotated[name]
	if len(old) == kubeletMaxFiles-1 {
		// What is deleted while llmtail is down is lost to any reader.
		k.look()
		must(k, os.Remove(k.path(old[0]+".gz")))
		old = old[1:]
	}
	if len(old) > 0 {
		k.compress(old[len(old)-1], k.glance)
	}
	k.turns++
	dated := name + epoch.Add(time.Duration(k.turns)*time.Second).Format(".20060102-150405")
	k.rename(name, dated)
	k.glance()
	k.append(name, "")
	k.rotated[name] = append(old, dated)
}

func podLog(n int) string {
	return fmt.Sprintf("pods/team-%d_pod-%d_00000000-0000-4000-8000-%012[2]d/main/0.log", n%7, n)
}

func TestASimulatedNode(t *testing.T) {
	const pods, agents = 200, 10
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	k := &kubelet{player: &player{rig: newRig(t), random: random, killEvery: 12}, rotated: map[string][]string{}}
	// Watches are off and every look is a scan of all the pods, so the daemon looks less often than elsewhere.
	k.skipsGlances = 30
	whole := folder{t, t.TempDir()}

	// The agent pods share out all the recorded container logs. Each plays its own one after another, from the same moment.
	var logs [][]write
	var cases []corpus.Case
	for _, c := range corpus.Cases(t, "") {
		if len(c.Logs(t)["container.log"]) > 0 {
			cases = append(cases, c)
		}
	}
	random.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	pace := make([]fact.Time, agents)
	for i, c := range cases {
		// Some recordings were given the same session id.
		text := bytes.ReplaceAll(c.Logs(t)["container.log"], []byte("11111111-"), fmt.Appendf(nil, "%08d-", i))
		log := writesOf(t, k.config.Agents, podLog(i%agents), text)
		shift := pace[i%agents] + fact.TimeOf(epoch) - log[0].at
		for j := range log {
			log[j].at += shift
			whole.append(log[j].name, log[j].text)
		}
		pace[i%agents] = log[len(log)-1].at - fact.TimeOf(epoch) + 1000
		logs = append(logs, log)
	}
	for n := agents; n < pods; n++ {
		var log []write
		for i := range 1 + 30*oneIf(n%20 == 0) {
			at := fact.TimeOf(epoch.Add(time.Duration(i*3+n%50) * time.Second))
			log = append(log, write{name: podLog(n), at: at, text: strings.Repeat(fmt.Sprintf(`%v stdout F {"level":"info","msg":"GET /%d","type":"result"}`+"\n", at, i), 10)})
		}
		logs = append(logs, log)
	}

	k.play(schedule(logs, 0, random), func(w write) { k.check(w.name) })
	k.finish()

	want := whole.backfill()
	expectSameSet(t, describe(&k.sent), describe(want))
	requests, speakers := want.Named(".llm_request"), map[any]bool{}
	for _, request := range requests {
		speakers[request.Resource["k8s.pod.name"]] = true
	}
	k.expectCounted(len(requests))
	t.Logf("%d requests from %d pods, %d rotations, %d kills", len(requests), len(speakers), k.turns, k.kills)
	if len(speakers) != agents || speakers[nil] || k.turns < 50 || k.kills < 3 || k.own("abandoned_bytes_total") > 0 {
		t.Errorf("the node did too little, or lost bytes\n%s", &k.log)
	}
}
