//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"llmtail/emit/emittest"
)

const deployedPodUID = "0b1c2d3e-0000-4000-8000-123456789abc"

// deployment is llmtail as a shipped unit or manifest starts it, with a scratch folder for the root of its file system.
type deployment struct {
	*testing.T
	root      string
	args, env []string
	probes    []string
	receiver  *emittest.Receiver
}

func newDeployment(t *testing.T) *deployment {
	t.Parallel()
	return &deployment{T: t, root: t.TempDir(), receiver: emittest.Start(t)}
}

func (d *deployment) shipped(path string) []byte {
	text, err := os.ReadFile(filepath.Join("..", "..", path))
	if err != nil {
		d.Fatal(err)
	}
	return text
}

// withUnit takes the arguments of a unit, and gives it a home with an empty configuration.
func (d *deployment) withUnit(kind string) *deployment {
	command := regexp.MustCompile(`(?m)^ExecStart=llmtail (.*)$`).FindSubmatch(d.shipped("systemd/" + kind + "/llmtail.service"))
	d.args, d.env = strings.Fields(string(command[1])), []string{"HOME=" + d.root + "/home/ann"}
	saveFile(d, d.root+"/home/ann/.config/llmtail/llmtail.yaml", "")
	return d
}

type manifestContainer struct {
	Name string
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Mounts []struct {
		Path        string `yaml:"mountPath"`
		Propagation string `yaml:"mountPropagation"`
	} `yaml:"volumeMounts"`
	Probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	} `yaml:"startupProbe"`
}

// withManifest adds what a manifest, or a patch to the one before, gives llmtail's container. It returns a Job's completions.
func (d *deployment) withManifest(name string) int {
	var workload struct {
		Spec struct {
			Completions int
			Template    struct {
				Spec struct {
					Containers []manifestContainer
					Sidecars   []manifestContainer `yaml:"initContainers"`
				}
			}
		}
	}
	if err := yaml.Unmarshal(d.shipped("configs/kubernetes/"+name), &workload); err != nil {
		d.Fatal(err)
	}
	all := slices.Concat(workload.Spec.Template.Spec.Containers, workload.Spec.Template.Spec.Sidecars)
	container := all[slices.IndexFunc(all, func(c manifestContainer) bool { return c.Name == "llmtail" })]

	moves := []string{"=:9464", "=127.0.0.1:0"}
	for _, mount := range container.Mounts {
		if strings.HasPrefix(mount.Path, "/var/lib/kubelet") && mount.Propagation != "HostToContainer" {
			d.Errorf("%s would hide the volumes that the kubelet mounts for later pods", mount.Path)
		}
		moves = append(moves, mount.Path, d.root+mount.Path)
		if err := os.MkdirAll(d.root+mount.Path, 0o755); err != nil {
			d.Fatal(err)
		}
	}
	downward := map[string]string{"spec.nodeName": "node-7", "metadata.namespace": "ci", "metadata.name": "fixer", "metadata.uid": deployedPodUID}
	for _, variable := range container.Env {
		value := strings.NewReplacer(moves...).Replace(variable.Value) + downward[variable.From.Field.Path]
		d.env, moves = append(d.env, variable.Name+"="+value), append(moves, "$("+variable.Name+")", value)
	}
	for _, arg := range container.Args {
		d.args = append(d.args, strings.NewReplacer(moves...).Replace(arg))
	}
	if path := container.Probe.Get.Path; path != "" {
		d.probes = append(d.probes, path)
	}
	return workload.Spec.Completions
}

// variables replace any endpoint of the manifest's own, because the last of a name wins.
func (d *deployment) variables(more ...string) []string {
	return slices.Concat(d.env, more, []string{"LLMTAIL_ENDPOINT=" + d.receiver.Endpoint("http/protobuf")})
}

// start waits until llmtail is ready, and returns a function that stops it as its supervisor would.
func (d *deployment) start() (stop func()) {
	cmd := llmtailCommand(d, d.variables(), d.args...)
	pipe, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	stderr := bufio.NewReader(pipe)
	greeting, _ := stderr.ReadString('\n')
	if !strings.Contains(greeting, "following the logs") {
		d.Fatalf("llmtail %v began with: %s", d.args, greeting)
	}
	for _, path := range d.probes {
		answer, err := http.Get(regexp.MustCompile(`metrics are at (\S+)/metrics`).FindStringSubmatch(greeting)[1] + path)
		if err != nil || answer.StatusCode != http.StatusOK {
			d.Fatalf("the probe of %s got %v, %v", path, answer, err)
		}
		answer.Body.Close()
	}
	return func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		rest, _ := io.ReadAll(stderr)
		if err := cmd.Wait(); err != nil || len(rest) > 0 {
			d.Errorf("llmtail ended with %v: %s", err, rest)
		}
	}
}

// converse writes one request that has just ended, of a session of its own: the chat file to a home and the stream to a pod's log, unless empty.
func (d *deployment) converse(session int, home, podLog string) {
	l := &chatLog{model: "qwen3"}
	epoch, _ := time.Parse(time.RFC3339, chatTime(0))
	l.streamed(int(time.Since(epoch).Milliseconds())-600, 10, 200, 700)
	id := fmt.Sprintf("%08d%s", session, chatSession[8:])
	text := func(lines []string) string {
		return strings.ReplaceAll(strings.Join(lines, "\n")+"\n", chatSession, id)
	}
	if home != "" {
		saveFile(d, d.root+home+"/.qwen/projects/shop/chats/"+id+".jsonl", text(l.chat))
	}
	if podLog != "" {
		result := chatTime(int(time.Since(epoch).Milliseconds())+200) + ` stdout F {"type":"result","subtype":"success","session_id":"` + chatSession + `"}`
		saveFile(d, d.root+podLog, text(append(l.stream, result)))
	}
}

func (d *deployment) awaitRequests(count int) {
	d.receiver.WaitFor("the requests", func(got *emittest.Received) bool { return len(got.Named(".llm_request")) >= count })
}

// wantRequests takes, for each session in order, pairs of a resource attribute and its value. An empty value means none.
func (d *deployment) wantRequests(resources ...[]string) {
	d.Helper()
	spans := d.receiver.Received().Named(".llm_request")
	if len(spans) != len(resources) {
		d.Fatalf("got %d requests, want %d", len(spans), len(resources))
	}
	slices.SortFunc(spans, func(a, b emittest.Span) int {
		return strings.Compare(a.Attributes["session.id"].(string), b.Attributes["session.id"].(string))
	})
	for i, span := range spans {
		for pair := range slices.Chunk(resources[i], 2) {
			if got, _ := span.Resource[pair[0]].(string); got != pair[1] {
				d.Errorf("request %d has %s %q, want %q", i, pair[0], got, pair[1])
			}
		}
	}
}

var deployedPod = []string{"k8s.namespace.name", "ci", "k8s.pod.name", "fixer", "k8s.pod.uid", deployedPodUID,
	"k8s.container.name", "agent", "k8s.node.name", "node-7", "host.name", "node-7"}

const deployedPodLog = "/var/log/pods/ci_fixer_" + deployedPodUID + "/agent/0.log"

func TestUnitsArguments(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"user", "system"} {
		t.Run(kind, func(t *testing.T) {
			d := newDeployment(t).withUnit(kind)
			wantPhrases(t, runLlmtail(t, exitWrongCall, d.env, d.args...).stderr, "no destination", "endpoint:", "llmtail.yaml")

			// The homes of this machine are not the test's to read. integration/deploy tries the flag in a machine of its own.
			if at := slices.Index(d.args, "--all-users"); at >= 0 {
				d.args[at] = "--homes=" + d.root + "/home/*"
			}
			d.converse(0, "/home/ann", "")
			stop := d.start()
			d.awaitRequests(1)
			stop()
			d.wantRequests([]string{"user.name", "ann"})
		})
	}
}

func TestDaemonSetsArguments(t *testing.T) {
	d := newDeployment(t)
	d.withManifest("daemonset/daemonset.yaml")
	stop := d.start()
	d.converse(0, "", deployedPodLog)
	d.awaitRequests(1)
	stop()
	d.wantRequests(deployedPod)
}

func TestHomesOverlaysArguments(t *testing.T) {
	d := newDeployment(t)
	d.withManifest("daemonset/daemonset.yaml")
	d.withManifest("agent-homes/homes.yaml")
	const quietPod, volumes = "ffffffff-0000-4000-8000-123456789abc", "/volumes/kubernetes.io~empty-dir/"
	d.converse(0, "/var/lib/kubelet/pods/"+deployedPodUID+volumes+"agent-home", deployedPodLog)
	d.converse(1, "/var/lib/kubelet/pods/"+quietPod+volumes+"agent-home", "")
	d.converse(2, "/var/lib/kubelet/pods/"+quietPod+volumes+"cache", "")
	stop := d.start()
	d.awaitRequests(2)
	stop()
	d.wantRequests(slices.Concat(deployedPod, []string{"user.name", ""}), []string{"k8s.pod.uid", quietPod, "user.name", ""})
}

func TestSidecarsArguments(t *testing.T) {
	d := newDeployment(t)
	d.withManifest("sidecar/job.yaml")
	stop := d.start()
	// The pod ends with the agent's last line, and its state with it.
	d.converse(0, "/home/agent", "")
	stop()
	d.wantRequests(deployedPod)
	if got := d.receiver.Received().Total("llmtail.requests", "k8s.namespace.name", "ci"); got != 1 {
		t.Errorf("the metrics count %d requests in the pod's namespace, want 1", got)
	}
}

func TestBackfillJobsArguments(t *testing.T) {
	d := newDeployment(t)
	completions := d.withManifest("backfill/job.yaml")
	// With fewer origins than shards, one shard is sure to be empty.
	var want [][]string
	for session, user := range []string{"ann", "bob", "cy"} {
		d.converse(session, fmt.Sprintf("/logs/host-%d/home/%s", session, user), "")
		want = append(want, []string{"user.name", user})
	}
	// A volume's lost+found is closed to the pod's user, and must not fail the Job.
	d.converse(len(want), "/logs/lost+found", "")
	if !slices.Contains(d.args, fmt.Sprint("--shard=", completions)) {
		t.Errorf("%v do not match %d completions", d.args, completions)
	}
	for index := range completions {
		runLlmtail(t, 0, d.variables(fmt.Sprint("JOB_COMPLETION_INDEX=", index)), d.args...)
	}
	d.wantRequests(want...)
}
