package export

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"llmtail/emit/otlp"
)

// environment takes NAME=VALUE pairs without their OTEL_EXPORTER_OTLP_ prefix.
func environment(pairs ...string) func(string) string {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values[variablePrefix+name] = value
	}
	return func(name string) string { return values[name] }
}

func TestEndpointOfLogs(t *testing.T) {
	for _, c := range []struct {
		config Config
		env    []string
		want   string
	}{
		{env: []string{"ENDPOINT=http://c:4318"}, want: "http/protobuf http://c:4318/v1/logs"},
		{env: []string{"ENDPOINT= http://c:4318/base/ "}, want: "http/protobuf http://c:4318/base/v1/logs"},
		{env: []string{"ENDPOINT=https://c/a%2Fb?key=1"}, want: "http/protobuf https://c/a%2Fb/v1/logs?key=1 tls"},
		{env: []string{"ENDPOINT=https://c/v1/traces"}, want: "http/protobuf https://c/v1/logs tls"},
		{env: []string{"ENDPOINT=http://c:4318", "LOGS_ENDPOINT=http://d:4318"}, want: "http/protobuf http://d:4318"},
		{env: []string{"LOGS_ENDPOINT=http://d/v1/logs/"}, want: "http/protobuf http://d/v1/logs/"},
		{env: []string{"ENDPOINT=http://c:4317", "LOGS_ENDPOINT="}, want: "grpc dns:///c:4317"},
		{env: []string{"TRACES_ENDPOINT=http://c:4317"}, want: "none"},
		{env: []string{"ENDPOINT=c:4317"}, want: "grpc dns:///c:4317 tls"},
		{env: []string{"ENDPOINT=c:4317", "INSECURE=True"}, want: "grpc dns:///c:4317"},
		{env: []string{"ENDPOINT=c:4317", "INSECURE=true", "LOGS_INSECURE=false"}, want: "grpc dns:///c:4317 tls"},
		{env: []string{"ENDPOINT=https://c:4317", "INSECURE=true"}, want: "grpc dns:///c:4317 tls"},
		{env: []string{"ENDPOINT=http://c", "PROTOCOL=GRPC"}, want: "grpc dns:///c:80"},
		{env: []string{"ENDPOINT=http://[::1]:4317"}, want: "grpc dns:///[::1]:4317"},
		{env: []string{"ENDPOINT=dns:///c:4317"}, want: "grpc dns:///c:4317 tls"},
		{env: []string{"ENDPOINT=unix:///run/otel.sock", "INSECURE=true"}, want: "grpc unix:///run/otel.sock"},
		{env: []string{"ENDPOINT=http://c:4317", "PROTOCOL=grpc", "LOGS_PROTOCOL=http/json"}, want: "http/json http://c:4317/v1/logs"},
		{config: Config{Endpoint: "http://f", Protocol: HTTPJSON}, env: []string{"LOGS_ENDPOINT=http://d", "LOGS_PROTOCOL=grpc"}, want: "http/json http://f/v1/logs"},
	} {
		c.config.Getenv = environment(c.env...)
		e, err := c.config.endpointOf(otlp.Logs)
		got := "none"
		if e != nil {
			if got = e.protocol + " " + e.url.String(); e.protocol == GRPC {
				got = e.protocol + " " + grpcTarget(e.url)
			}
			if e.tls != nil {
				got += " tls"
			}
		}
		if got != c.want || err != nil {
			t.Errorf("%q gives %s, %v; want %s", c.env, got, err, c.want)
		}
	}
}

func TestSettingsBeatOwnVariablesWhichBeatSharedOnes(t *testing.T) {
	shared := []string{"ENDPOINT=http://c", "HEADERS=A=1, b = x%2Cy+z==,", "COMPRESSION=gzip", "TIMEOUT=1500"}
	own := append([]string{"METRICS_HEADERS=c=3", "METRICS_COMPRESSION=none", "METRICS_TIMEOUT=0"}, shared...)
	for want, config := range map[string]Config{
		"map[] false 10s":              {Getenv: environment("ENDPOINT=http://c")},
		"map[a:1 b:x,y+z==] true 1.5s": {Getenv: environment(shared...)},
		"map[c:3] false 0s":            {Getenv: environment(own...)},
		"map[c:4 d:5] true 1m0s":       {Getenv: environment(own...), Headers: map[string]string{"C": "4", "d": "5"}, Compression: "gzip", Timeout: time.Minute},
	} {
		e, err := config.endpointOf(otlp.Metrics)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(e.headers, e.gzip, e.timeout); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWrongSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	for variable, want := range map[string]string{
		"ENDPOINT=ftp://me:SECRET@c":     "needs http:// or https://",
		"ENDPOINT=http://me:SECRET@c:x":  "not a URL",
		"ENDPOINT=unix:///run/otel.sock": "serves only gRPC",
		"LOGS_PROTOCOL=thrift":           `unknown protocol "thrift"`,
		"COMPRESSION=zstd":               `unknown compression "zstd"`,
		"TIMEOUT=10s":                    "milliseconds",
		"HEADERS=Bearer SECRET":          "entry 1 is not key=value",
		"HEADERS=a=SECRET%zz":            "%25",
		"HEADERS=a=SECRET%0Ab":           "HTTP does not allow",
		"CERTIFICATE=missing.pem":        "missing.pem",
		"CERTIFICATE=config.go":          "no certificate in PEM form",
		"CLIENT_KEY=key.pem":             "both a client certificate and its key",
	} {
		_, err := Open(Config{Getenv: environment("ENDPOINT=https://c", "PROTOCOL=http/protobuf", variable)}, []otlp.Signal{otlp.Logs})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s gives %v, want %q", variable, err, want)
		}
	}
}
