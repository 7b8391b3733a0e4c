//go:build integration && linux

package backends

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// The addresses in configs/.
const (
	collectorGRPC  = "localhost:4317"
	collectorHTTP  = "localhost:4318"
	jaegerOTLP     = "localhost:5317"
	jaegerQuery    = "localhost:16686"
	prometheusHTTP = "localhost:9090"
	llmtailListen  = "localhost:9464"
)

// loopback is not 127.0.0.1, where an outgoing connection could take a port between its choice and its use.
const loopback = "127.0.0.2"

var (
	shippedAddress = regexp.MustCompile(`localhost:\d+`)
	prometheusFlag = regexp.MustCompile(`(?m)^#   (--\S+)$`)
	takenAddresses sync.Map
)

// site is one test's backends. Their settings are the shipped ones, with each address moved to a free port.
type site struct {
	t         *testing.T
	folder    string
	addresses map[string]string
	collector *process
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t: t, folder: t.TempDir(), addresses: map[string]string{}}
}

func (s *site) address(usual string) string {
	for s.addresses[usual] == "" {
		socket, err := net.Listen("tcp", loopback+":0")
		must(s.t, err)
		must(s.t, socket.Close())
		if _, isTaken := takenAddresses.LoadOrStore(socket.Addr().String(), true); !isTaken {
			s.addresses[usual] = socket.Addr().String()
		}
	}
	return s.addresses[usual]
}

func (s *site) url(usual string) string { return "http://" + s.address(usual) }

// config copies a file from configs/. edits alternates old and new text.
func (s *site) config(name string, edits ...string) string {
	text, path := strings.NewReplacer(edits...).Replace(shipped(s.t, "configs/"+name)), filepath.Join(s.folder, name)
	appendTo(s.t, path, shippedAddress.ReplaceAllStringFunc(text, s.address))
	return path
}

func (s *site) awaitPorts(usual ...string) {
	for _, address := range usual {
		eventually(s.t, func() error {
			connection, err := net.Dial("tcp", s.address(address))
			if err != nil {
				return err
			}
			return connection.Close()
		})
	}
}

func (s *site) startJaeger() {
	// Jaeger would send traces of its own queries to port 4317.
	start(s.t, []string{"OTEL_TRACES_SAMPLER=always_off"}, "jaeger", "--config", s.config("jaeger.yaml"))
	s.awaitPorts(jaegerOTLP, jaegerQuery)
}

// startPrometheus uses the flags that its file names. It waits for a first scrape, because an empty Prometheus takes data of any age.
func (s *site) startPrometheus(edits ...string) {
	s.config("alerts.yaml")
	args := []string{"--config.file", s.config("prometheus.yaml", edits...), "--web.listen-address", s.address(prometheusHTTP)}
	for _, match := range prometheusFlag.FindAllStringSubmatch(shipped(s.t, "configs/prometheus.yaml"), -1) {
		args = append(args, match[1])
	}
	start(s.t, nil, "prometheus", args...)
	s.awaitData("up")
}

// startCollector merges the overlays into collector.yaml.
func (s *site) startCollector(env []string, overlays ...string) {
	args := []string{"--config", s.config("collector.yaml"), "--set", "service.telemetry.metrics.level=none"}
	for _, overlay := range overlays {
		args = append(args, "--config", overlay)
	}
	s.collector = start(s.t, env, "collector", args...)
	eventually(s.t, func() error { return contains(s.collector.output(), "Everything is ready") })
}

// startMetrics starts Prometheus behind the Collector, and returns the flags that send metrics there.
func (s *site) startMetrics(edits ...string) []string {
	s.startPrometheus(edits...)
	s.startCollector(nil)
	return []string{"--endpoint", s.url(collectorGRPC), "--protocol", "grpc", "--signals", "metrics"}
}

func getJSON(url string, into any) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return json.Unmarshal(body, into)
}
