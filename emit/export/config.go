package export

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"llmtail/emit/otlp"
)

// The protocols of OTLP.
const (
	GRPC         = "grpc"
	HTTPProtobuf = "http/protobuf"
	HTTPJSON     = "http/json"
)

const defaultTimeout = 10 * time.Second

// Config names a destination. A value that is left zero comes from the signal's own
// OTEL_EXPORTER_OTLP_<SIGNAL>_* variable, else from OTEL_EXPORTER_OTLP_*.
type Config struct {
	// Endpoint is a URL, host:port, or one of gRPC's dns:/// and unix:/// targets. Over HTTP, /v1/<signal> is added to it.
	Endpoint string
	// Protocol defaults to gRPC for port 4317 and for a bare host:port other than 4318, else to http/protobuf.
	Protocol string
	// Output is a file to append OTLP/JSON lines to, or "-" for Stdout. It overrides the variables.
	Output string
	// Headers are added to those of the variables.
	Headers map[string]string
	// Compression is gzip or none.
	Compression string
	// Timeout bounds each try.
	Timeout time.Duration
	// Insecure turns TLS off for an endpoint without a scheme.
	Insecure bool
	// CAFile replaces the system's roots. CertFile and KeyFile are the client's own, for mutual TLS.
	CAFile, CertFile, KeyFile string

	// Version is llmtail's, for the User-Agent.
	Version string
	// SyncAtClose spares Output a flush to disk for each batch, when the caller can start again.
	SyncAtClose bool
	// Getenv and Stdout default to those of the process.
	Getenv func(string) string
	Stdout io.Writer
}

// endpoint is where and how one signal is sent.
type endpoint struct {
	url       *url.URL
	protocol  string
	userAgent string
	headers   map[string]string
	gzip      bool
	timeout   time.Duration
	// tls is nil for plain text.
	tls *tls.Config
}

// variables reads the standard variables of one signal.
type variables struct {
	getenv func(string) string
	signal otlp.Signal
}

const variablePrefix = "OTEL_EXPORTER_OTLP_"

func (v variables) own(name string) string {
	return strings.TrimSpace(v.getenv(variablePrefix + strings.ToUpper(v.signal.String()) + "_" + name))
}

func (v variables) get(name string) string {
	return cmp.Or(v.own(name), strings.TrimSpace(v.getenv(variablePrefix+name)))
}

// endpointOf returns nil if the signal has nowhere to go.
func (c *Config) endpointOf(signal otlp.Signal) (*endpoint, error) {
	v := variables{c.Getenv, signal}
	if v.getenv == nil {
		v.getenv = os.Getenv
	}
	address := cmp.Or(strings.TrimSpace(c.Endpoint), v.get("ENDPOINT"))
	if address == "" {
		return nil, nil
	}
	e := endpoint{userAgent: "llmtail/" + cmp.Or(c.Version, "devel") + " (Go)"}
	insecure := c.Insecure || strings.EqualFold(v.get("INSECURE"), "true")
	var err error
	if e.url, err = parseAddress(address, insecure); err != nil {
		return nil, err
	}
	if e.protocol, err = parseProtocol(cmp.Or(c.Protocol, v.get("PROTOCOL"), usualProtocol(address, e.url))); err != nil {
		return nil, err
	}
	if isGRPCTarget(e.url) && e.protocol != GRPC {
		return nil, fmt.Errorf("the endpoint %s serves only gRPC, but the protocol is %s", shown(e.url), e.protocol)
	}
	if isWholeURL := c.Endpoint == "" && v.own("ENDPOINT") != ""; !isWholeURL && e.protocol != GRPC {
		e.url = signalURL(e.url, signal)
	}
	var errs [4]error
	e.headers, errs[0] = parseHeaders(v.get("HEADERS"), c.Headers)
	e.gzip, errs[1] = parseCompression(cmp.Or(c.Compression, v.get("COMPRESSION")))
	if e.timeout = c.Timeout; e.timeout == 0 {
		e.timeout, errs[2] = parseTimeout(v.get("TIMEOUT"))
	}
	if e.url.Scheme == "https" || isGRPCTarget(e.url) && !insecure {
		e.tls, errs[3] = loadTLS(cmp.Or(c.CAFile, v.get("CERTIFICATE")),
			cmp.Or(c.CertFile, v.get("CLIENT_CERTIFICATE")), cmp.Or(c.KeyFile, v.get("CLIENT_KEY")))
	}
	return &e, errors.Join(errs[:]...)
}

// CheckAddress tells what is wrong with the spelling of an endpoint, whatever its protocol.
func CheckAddress(address string) error {
	_, err := parseAddress(address, false)
	return err
}

func parseAddress(address string, insecure bool) (*url.URL, error) {
	switch {
	case strings.Contains(address, "://"):
	case insecure:
		address = "http://" + address
	default:
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		// The whole error would quote the address, and any password in it.
		return nil, fmt.Errorf("the endpoint is not a URL such as http://localhost:4317: %w", errors.Unwrap(err))
	}
	if isWeb := parsed.Scheme == "http" || parsed.Scheme == "https"; !isGRPCTarget(parsed) && (!isWeb || parsed.Hostname() == "") {
		return nil, fmt.Errorf("the endpoint %s needs http:// or https:// and a host, as in http://localhost:4317", shown(parsed))
	}
	return parsed, nil
}

// shown leaves out the parts of a URL that may hold a secret.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func usualProtocol(address string, u *url.URL) string {
	isBare := !strings.Contains(address, "/")
	if isGRPCTarget(u) || u.Port() == "4317" || isBare && u.Port() != "4318" {
		return GRPC
	}
	return HTTPProtobuf
}

func parseProtocol(name string) (string, error) {
	switch protocol := strings.ToLower(name); protocol {
	case GRPC, HTTPProtobuf, HTTPJSON:
		return protocol, nil
	case "http":
		return HTTPProtobuf, nil
	}
	return "", fmt.Errorf("unknown protocol %q: choose grpc, http/protobuf or http/json", name)
}

// signalURL also takes a base that already ends in some signal's path, as vendors' instructions often give.
func signalURL(base *url.URL, signal otlp.Signal) *url.URL {
	u := *base
	u.RawPath = base.EscapedPath()
	for _, path := range []*string{&u.Path, &u.RawPath} {
		*path = strings.TrimRight(*path, "/")
		for other := range otlp.SignalCount {
			*path = strings.TrimSuffix(*path, "/v1/"+other.String())
		}
		*path += "/v1/" + signal.String()
	}
	return &u
}

func parseHeaders(list string, given map[string]string) (map[string]string, error) {
	standard, err := otlp.ParsePairs(list)
	if err != nil {
		return nil, fmt.Errorf("%sHEADERS: %w", variablePrefix, err)
	}
	headers := map[string]string{}
	for _, pairs := range []map[string]string{standard, given} {
		for name, value := range pairs {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, errors.New("a header has a character that HTTP does not allow: write it as name=value, on one line")
			}
			headers[strings.ToLower(name)] = value
		}
	}
	return headers, nil
}

func parseCompression(name string) (isGzip bool, err error) {
	switch strings.ToLower(name) {
	case "", "none":
		return false, nil
	case "gzip":
		return true, nil
	}
	return false, fmt.Errorf("unknown compression %q: choose gzip or none", name)
}

func parseTimeout(text string) (time.Duration, error) {
	if text == "" {
		return defaultTimeout, nil
	}
	milliseconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%sTIMEOUT: %q is not a whole number of milliseconds", variablePrefix, text)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

func loadTLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("read the CA certificate: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
		}
	}
	if certFile == "" && keyFile == "" {
		return config, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("mutual TLS needs both a client certificate and its key")
	}
	// Reading at each handshake picks up a renewed certificate.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s: %w", certFile, err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
