//go:build integration && linux

package deploy

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// serve runs a server until the test ends.
func serve(t *testing.T, folder string, args ...string) {
	var log strings.Builder
	server := command(t, folder, nil, args...)
	server.Stderr = &log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = server.Wait(); t.Failed() {
			t.Logf("%s ended with: %s", args[0], log.String()[max(0, log.Len()-1500):])
		}
	})
}

// startAPIServer returns a kubectl for a control plane that has no nodes, and so runs no pod.
func startAPIServer(t *testing.T) (kubectl func(args ...string) *exec.Cmd) {
	need(t, "etcd", "kube-apiserver", "kubectl")
	folder, port, token := t.TempDir(), freePort(t), rand.Text()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	write(t, folder+"/accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	write(t, folder+"/tokens.csv", token+",admin,admin,system:masters\n")

	etcd := "http://127.0.0.1:" + freePort(t)
	serve(t, folder, "etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://127.0.0.1:0")
	serve(t, folder, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens.csv", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=test", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	kubectl = func(args ...string) *exec.Cmd {
		return command(t, checkout, []string{"HOME=" + folder, "KUBECONFIG=" + os.DevNull}, append([]string{"kubectl",
			"--server=https://127.0.0.1:" + port, "--certificate-authority=" + folder + "/apiserver.crt", "--token=" + token}, args...)...)
	}
	eventually(t, "the API server", func() bool { return kubectl("get", "--raw=/readyz").Run() == nil })
	return kubectl
}

func TestAPIServerAcceptsEveryManifest(t *testing.T) {
	t.Parallel()
	kubectl := startAPIServer(t)
	// The Jobs go to this namespace, where anything short of the strictest level gives a warning.
	succeed(t, kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"))

	found, _ := filepath.Glob(checkout + "/configs/kubernetes/*/kustomization.yaml")
	for _, kustomization := range append([]string{checkout + "/configs/kubernetes/kustomization.yaml"}, found...) {
		succeed(t, kubectl("apply", "--validate=strict", "--warnings-as-errors", "--kustomize", filepath.Dir(kustomization)))
	}
	wantText(t, succeed(t, kubectl("get", "daemonsets,jobs", "--all-namespaces", "--output=name")), "daemonset.apps/llmtail", "job.batch/agent", "job.batch/llmtail-backfill")
	wantText(t, succeed(t, kubectl("kustomize", "configs/kubernetes/agent-homes")), "DAC_READ_SEARCH", "- ALL", "LLMTAIL_HOMES", "K8S_NODE_NAME")
	succeed(t, kubectl("-n", "llmtail", "create", "secret", "generic", "llmtail", "--from-literal=OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20TOKEN"))

	// The check must be able to fail.
	misspelt := kubectl("apply", "--validate=strict", "--filename=-")
	misspelt.Stdin = strings.NewReader(strings.ReplaceAll(succeed(t, kubectl("kustomize", "configs/kubernetes")), "readOnly:", "readonly:"))
	out, _ := misspelt.CombinedOutput()
	wantText(t, string(out), "unknown field")
}

func TestShardsFollowCompletions(t *testing.T) {
	t.Parallel()
	need(t, "kubectl")
	folder := t.TempDir()
	succeed(t, command(t, folder, nil, "cp", "-r", checkout+"/configs/kubernetes/backfill/.", "."))
	succeed(t, command(t, folder, nil, "sed", "-i", "s/completions: 4/completions: 16/", "job.yaml"))
	wantText(t, succeed(t, command(t, folder, nil, "kubectl", "kustomize")), "--shard=16")
}
