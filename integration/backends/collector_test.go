//go:build integration && linux

package backends

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// bucketWidth is that of an exponential histogram at scale 3, which bounds a quantile's error.
const bucketWidth = 0.091

// certificate makes a self-signed one for the loopback address.
func certificate(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(loopback)}, NotAfter: time.Now().Add(day)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	appendTo(t, certFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	appendTo(t, keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return certFile, keyFile
}

// checkDelivery sends live and old requests, and looks for each signal behind the Collector.
func (s *site) checkDelivery(flags ...string) {
	t, logs, oldLogs := s.t, s.t.TempDir(), s.t.TempDir()
	follower := follow(t, logs, t.TempDir(), append(flags, "--settle-on-exit")...)
	live := justEnded(5, time.Second).logAs(t, logs, "ada")
	s.awaitLive(live)
	follower.drain(t)
	s.awaitTrees(live)
	s.checkExemplar()

	then := midnight(30).Add(12 * time.Hour)
	old := burst(10, then, 7*time.Second).logAs(t, oldLogs, "ada")
	backfill(t, 0, oldLogs, flags...)
	s.awaitTrees(old)
	// They count in the very step in which they ended. Their retries came in the step before.
	eventually(t, func() error { return s.hasBackfilled(2*time.Minute, then.Add(time.Minute), old) })
	must(t, s.gives(`llmtail_requests_total{llmtail_mode="backfill"}`, then, 0, exactly))

	const median = "histogram_quantile(0.5, llmtail_request_ttft_seconds)"
	must(t, s.gives(median, time.Now(), 1, bucketWidth))
	must(t, s.gives(median, then.Add(time.Minute), 7, bucketWidth))
	eventually(t, func() error {
		return contains(s.collector.output(), "request-log.api_retry", live[0].id, old[0].id)
	})
}

func TestThroughTheCollector(t *testing.T) {
	t.Parallel()
	for protocol, address := range map[string]string{"grpc": collectorGRPC, "http/protobuf": collectorHTTP, "http/json": collectorHTTP} {
		t.Run(protocol, func(t *testing.T) {
			s := newSite(t)
			s.startJaeger()
			s.startMetrics()
			s.checkDelivery("--protocol", protocol, "--endpoint", s.url(address))
		})
	}
}

func TestWithTLSAndAToken(t *testing.T) {
	t.Parallel()
	for protocol, address := range map[string]string{"grpc": collectorGRPC, "http/protobuf": collectorHTTP} {
		t.Run(protocol, func(t *testing.T) {
			s, logs, token := newSite(t), t.TempDir(), rand.Text()
			certFile, keyFile := certificate(t)
			s.startJaeger()
			s.startPrometheus()
			s.startCollector([]string{"OTLP_TOKEN=" + token, "OTLP_CERT_FILE=" + certFile, "OTLP_KEY_FILE=" + keyFile}, s.config("collector-tls.yaml"))
			endpoint := []string{"--protocol", protocol, "--endpoint", "https://" + s.address(address), "--compression", "gzip"}
			trust, credentials := []string{"--ca-file", certFile}, []string{"--header", "Authorization=Bearer " + token}

			burst(1, time.Now(), time.Second).logAs(t, logs, "bob")
			must(t, contains(backfill(t, 1, logs, slices.Concat(endpoint, trust)...), "not delivered", "--header"))
			must(t, contains(backfill(t, 1, logs, slices.Concat(endpoint, credentials)...), "not delivered", "--ca-file"))
			s.checkDelivery(slices.Concat(endpoint, trust, credentials)...)
		})
	}
}

func TestCollectorReadsTheOutputFile(t *testing.T) {
	s, logs, file := newSite(t), t.TempDir(), filepath.Join(t.TempDir(), "otlp.jsonl")
	s.startJaeger()
	s.startPrometheus()
	s.startCollector([]string{"OTLP_FILE=" + file}, s.config("collector-file.yaml"))
	s.checkDelivery("--output", file)

	// Enough for lines of the full length.
	var many traffic
	for i := range 200 {
		many = append(many, burst(10, midnight(2).Add(time.Duration(i+1)*5*time.Minute), time.Second).logAs(t, logs, fmt.Sprint("user", i%4))...)
	}
	backfill(t, 0, logs, "--output", file)
	eventually(t, func() error { return s.hasBackfilled(day, midnight(1), many) })
	s.awaitTrees(traffic{many[0], many[len(many)/2], many[len(many)-1]})
}

func TestRefusalOfOldData(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	overGRPC := s.startMetrics("out_of_order_time_window: 60d", "out_of_order_time_window: 0s")
	burst(5, time.Now().Add(-3*day), time.Second).logAs(t, logs, "ada")
	for _, flags := range [][]string{
		overGRPC,
		{"--signals", "metrics", "--endpoint", s.url(collectorHTTP)},
		{"--signals", "metrics", "--endpoint", s.url(prometheusHTTP) + "/api/v1/otlp"},
	} {
		must(t, contains(backfill(t, 1, logs, flags...), "refuses old data", "storage.tsdb.out_of_order_time_window to 4d"))
	}
}

// This is why collector.yaml has no batching, and why a backfill gives its advice even when all was accepted.
func TestBatchingHidesARefusal(t *testing.T) {
	s, logs := newSite(t), t.TempDir()
	s.startPrometheus()
	s.startCollector(nil, "yaml:{processors: {batch: {}}, service: {pipelines: {metrics: {processors: [batch]}}}}")
	burst(5, time.Now().Add(-70*day), time.Second).logAs(t, logs, "ada")
	said := backfill(t, 0, logs, "--signals", "metrics", "--endpoint", s.url(collectorHTTP))
	must(t, contains(said, "storage.tsdb.out_of_order_time_window of 71d", "no batching"))
	eventually(t, func() error { return contains(s.collector.output(), "Exporting failed", "Status Code 400") })
}
