package export

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"llmtail/emit/otlp"
)

const (
	protobufType     = "application/x-protobuf"
	jsonType         = "application/json"
	maxResponseBytes = 4 << 20
	maxRedirects     = 5
)

type httpTransport struct {
	*endpoint
	client *http.Client
}

func newHTTP(e *endpoint) *httpTransport {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.TLSClientConfig = e.tls
	return &httpTransport{e, &http.Client{Transport: connections, CheckRedirect: checkRedirect}}
}

// checkRedirect stops where the batch would be left behind, or where it and the headers would go to another server.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.Method != http.MethodPost || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

func (t *httpTransport) send(ctx context.Context, batch otlp.Batch) Outcome {
	request, err := t.request(ctx, batch)
	if err != nil {
		return Outcome{Verdict: Refused, Err: fmt.Errorf("a damaged batch: %w", err)}
	}
	response, err := t.client.Do(request)
	if err != nil {
		// The outer error only repeats the URL, with any secret in its query.
		return connectionFailure(Outcome{Verdict: Unavailable, Err: errors.Unwrap(err)})
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err != nil {
		return Outcome{Verdict: Unavailable, Err: fmt.Errorf("read the response: %w", err)}
	}
	if len(body) > maxResponseBytes {
		return Outcome{Verdict: Failed, Err: fmt.Errorf("%s: the response is larger than 4 MiB", plain(response.Status))}
	}
	return httpOutcome(response, body)
}

func (t *httpTransport) request(ctx context.Context, batch otlp.Batch) (request *http.Request, err error) {
	body, header := batch.Data, http.Header{"User-Agent": {t.userAgent}}
	for name, value := range t.headers {
		header.Set(name, value)
	}
	header.Set("Content-Type", protobufType)
	if t.protocol == HTTPJSON {
		header.Set("Content-Type", jsonType)
		if body, err = batch.JSON(); err != nil {
			return nil, err
		}
	}
	if t.gzip {
		header.Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	if request, err = http.NewRequestWithContext(ctx, http.MethodPost, t.url.String(), bytes.NewReader(body)); err != nil {
		return nil, err
	}
	request.Header = header
	if host := header.Get("Host"); host != "" {
		request.Host = host
	}
	return request, nil
}

// compress cannot fail, because it writes to memory.
func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func (t *httpTransport) close() error {
	t.client.CloseIdleConnections()
	return nil
}

func httpOutcome(response *http.Response, body []byte) Outcome {
	code, contentType := response.StatusCode, strings.ToLower(response.Header.Get("Content-Type"))
	isPage := len(body) > 0 && strings.Contains(contentType+http.DetectContentType(body), "html")
	if code/100 == 2 && !isPage {
		if strings.HasPrefix(contentType, jsonType) {
			return jsonSuccess(body)
		}
		return protobufSuccess(body)
	}

	message := "an HTML page"
	if !isPage {
		message = failureText(contentType, body)
	}
	err := errors.New(strings.TrimSuffix(plain(response.Status+": "+message), ":"))
	switch {
	case code == http.StatusBadRequest && bytes.Contains(body, []byte("HTTPS")):
		return misconfigured(err, cureHTTPS)
	case code == http.StatusBadRequest && !isPage:
		return Outcome{Verdict: Refused, Err: err}
	case code == http.StatusRequestEntityTooLarge:
		return Outcome{Verdict: tooLarge, Err: err}
	case code == http.StatusNotFound, code == http.StatusMethodNotAllowed, code == http.StatusNotImplemented:
		return Outcome{Verdict: Unsupported, Err: err}
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return misconfigured(err, cureCredentials)
	case code == http.StatusTooManyRequests, code == http.StatusBadGateway, code == http.StatusServiceUnavailable, code == http.StatusGatewayTimeout:
		return Outcome{Verdict: Unavailable, Err: err, RetryAfter: retryAfter(response.Header.Get("Retry-After"))}
	case code >= 500, code >= 400 && !isPage:
		return Outcome{Verdict: Failed, Err: err}
	default:
		return misconfigured(err, cureAddress)
	}
}

func failureText(contentType string, body []byte) string {
	var status statuspb.Status
	if strings.HasPrefix(contentType, protobufType) && proto.Unmarshal(body, &status) == nil {
		return status.GetMessage()
	}
	if strings.HasPrefix(contentType, jsonType) {
		return cmp.Or(gjson.GetBytes(body, "message").String(), string(body))
	}
	return string(body)
}

// retryAfter reads seconds or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
