//go:build integration && linux

package deploy

import (
	"strings"
	"testing"

	"llmtail/emit/emittest"
)

func TestImage(t *testing.T) {
	t.Parallel()
	need(t, "buildah", "go")
	// The image trusts the receiver only through the roots that it is built with.
	receiver, store, logs := emittest.Start(t, emittest.TLS), t.TempDir(), t.TempDir()
	write(t, store+"/storage.conf", "[storage]\ndriver = 'vfs'\ngraphroot = '"+store+"/graph'\nrunroot = '"+store+"/run'\n")
	env := []string{"CONTAINERS_STORAGE_CONF=" + store + "/storage.conf", "BUILDAH_ISOLATION=chroot"}
	buildah := func(args ...string) string {
		return succeed(t, command(t, store, env, append([]string{"buildah"}, args...)...))
	}
	succeed(t, command(t, checkout, append(env, "SSL_CERT_FILE="+receiver.CAFile), "packaging/image"))
	wantText(t, buildah("inspect", "--format", "{{.OCIv1.Config.User}} {{.OCIv1.Config.Entrypoint}}", "localhost/llmtail:dev"), "65532:65532 [/usr/bin/llmtail]")

	container := buildah("from", "--pull-never", "localhost/llmtail:dev")
	files := succeed(t, command(t, buildah("mount", container), nil, "find", ".", "-type", "f", "-o", "-empty", "-uid", "65532"))
	wantText(t, files, "./usr/bin/llmtail", "./etc/ssl/certs/ca-certificates.crt", "./tmp", "./var/lib/llmtail")
	if len(strings.Fields(files)) != 4 {
		t.Errorf("the image holds more than it needs:\n%s", files)
	}

	const session = "11111111-2222-4333-8444-555555555555"
	write(t, logs+"/host/"+chatFile(session), chat(session))
	buildah("run", "--cap-drop=all", "--volume", logs+"/host:/logs:ro", container, "--", "llmtail", "backfill", "/logs", "--endpoint", receiver.Endpoint("http/protobuf"))
	if got := receiver.Received().Named(".llm_request"); len(got) != 1 {
		t.Errorf("got %d requests, want 1", len(got))
	}
}
