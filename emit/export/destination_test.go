package export

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"llmtail/emit/emittest"
	"llmtail/emit/otlp"
)

var allSignals = []otlp.Signal{otlp.Traces, otlp.Logs, otlp.Metrics}

// spans is a batch of spans that are named by their index.
func spans(count int) (batch otlp.Batch) {
	const name otlp.Field = 5
	builder, resource := otlp.NewBuilder(otlp.Traces, func(b otlp.Batch) { batch = b }), otlp.NewResource(nil)
	for i := range count {
		builder.Begin().String(name, strconv.Itoa(i))
		builder.Add(resource)
	}
	builder.Flush()
	return batch
}

func names(received *emittest.Received) (all string) {
	for _, span := range received.Spans {
		all += span.Name
	}
	return all
}

func open(t *testing.T, config Config, env ...string) *Destination {
	t.Helper()
	config.Getenv = environment(append([]string{"TIMEOUT=0"}, env...)...)
	d, err := Open(config, allSignals)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func expect(t *testing.T, o Outcome, verdict Verdict, accepted, refused int, words string) {
	t.Helper()
	if o.Verdict != verdict || o.Accepted != accepted || o.Refused != refused || !strings.Contains(fmt.Sprint(o.Err), words) {
		t.Errorf("got %v with %d accepted, %d refused and %v; want %v, %d, %d and %q", o.Verdict, o.Accepted, o.Refused, o.Err, verdict, accepted, refused, words)
	}
	if o.Keep() == (len(o.Rest) == 0) {
		t.Errorf("%v leaves %d batches to send", o.Verdict, len(o.Rest))
	}
}

func eachProtocol(t *testing.T, test func(t *testing.T, r *emittest.Receiver, to Config), options ...emittest.Option) {
	for _, protocol := range []string{GRPC, HTTPProtobuf, HTTPJSON} {
		t.Run(protocol, func(t *testing.T) {
			r := emittest.Start(t, options...)
			test(t, r, Config{Endpoint: r.Endpoint(protocol), Protocol: protocol})
		})
	}
}

func TestHeadersAndCompressionArrive(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		r.RequireToken("sesame")
		expect(t, open(t, to).Send(t.Context(), spans(3)), Misconfigured, 0, 0, "OTEL_EXPORTER_OTLP_HEADERS")
		to.Version = "1.2.3"
		expect(t, open(t, to, "HEADERS=Authorization=Bearer%20sesame", "COMPRESSION=gzip").Send(t.Context(), spans(3)), Accepted, 3, 0, "<nil>")
		plain, packed := r.Calls()[0], r.Calls()[1]
		if plain.Gzipped || !packed.Gzipped || packed.Protocol != to.Protocol || names(r.Received()) != "012" ||
			!strings.HasPrefix(packed.Header.Get("User-Agent"), "llmtail/1.2.3 (Go)") {
			t.Errorf("got %+v, then %+v", plain, packed)
		}
	})
}

func TestTLS(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		expect(t, open(t, to).Send(t.Context(), spans(1)), Misconfigured, 0, 0, "OTEL_EXPORTER_OTLP_CERTIFICATE")
		expect(t, open(t, to, "TRACES_CERTIFICATE="+r.CAFile).Send(t.Context(), spans(1)), Accepted, 1, 0, "")
		to.Endpoint = strings.Replace(to.Endpoint, "https", "http", 1)
		if o := open(t, to).Send(t.Context(), spans(1)); !o.Keep() {
			t.Errorf("plain text to a TLS port gave %v", o.Verdict)
		}
	}, emittest.TLS)
}

func TestMutualTLS(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		to.CAFile = r.CAFile
		if o := open(t, to).Send(t.Context(), spans(1)); !o.Keep() {
			t.Errorf("no client certificate gave %v", o.Verdict)
		}
		expect(t, open(t, to, "CLIENT_CERTIFICATE="+r.CertFile, "CLIENT_KEY="+r.KeyFile).Send(t.Context(), spans(1)), Accepted, 1, 0, "")
	}, emittest.MutualTLS)
}

func TestWrongSchemeOrProtocolNamesTheCure(t *testing.T) {
	r := emittest.Start(t)
	for _, protocol := range emittest.Protocols {
		bare := Config{Endpoint: strings.TrimPrefix(r.Endpoint(protocol), "http://"), Protocol: protocol}
		expect(t, open(t, bare).Send(t.Context(), spans(1)), Misconfigured, 0, 0, "http://")
	}
	// A reset can come before the bytes that give the other protocol away.
	for protocol, other := range map[string]string{GRPC: HTTPProtobuf, HTTPProtobuf: GRPC} {
		o := open(t, Config{Endpoint: r.Endpoint(other), Protocol: protocol}).Send(t.Context(), spans(1))
		if o.Verdict != Unavailable {
			expect(t, o, Misconfigured, 0, 0, "--protocol "+other)
		}
	}
}

func TestReplies(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		d := open(t, to)
		for _, c := range []struct {
			reply             emittest.Reply
			verdict           Verdict
			accepted, refused int
			words             string
		}{
			{emittest.Reply{Message: "use a newer name"}, Accepted, 5, 0, "use a newer name"},
			{emittest.Reply{Rejected: 2, Message: "too old"}, Refused, 3, 2, "partial success: too old"},
			{emittest.Reply{Rejected: 9}, Refused, 0, 5, "partial success"},
			{emittest.Reply{Status: 400, Message: "bad\x1b[2J\nspan"}, Refused, 0, 5, "bad [2J span"},
			{emittest.Reply{Status: 403}, Misconfigured, 0, 0, "token"},
			{emittest.Reply{Status: 404}, Unsupported, 0, 0, ""},
			{emittest.Reply{Status: 500, Message: "oops"}, Failed, 0, 0, "oops"},
			{emittest.Reply{Status: 503}, Unavailable, 0, 0, ""},
			{emittest.Reply{Status: 503, RetryAfter: 3 * time.Second}, Unavailable, 0, 0, ""},
			{emittest.Reply{Status: 429, RetryAfter: 7 * time.Second}, Unavailable, 0, 0, ""},
		} {
			r.ReplyWith(func(emittest.Call) emittest.Reply { return c.reply })
			before := len(r.Calls())
			o := d.Send(t.Context(), spans(5))
			expect(t, o, c.verdict, c.accepted, c.refused, c.words)
			if calls := len(r.Calls()) - before; calls != 1 || o.RetryAfter != c.reply.RetryAfter {
				t.Errorf("%+v took %d calls and asks to wait %v", c.reply, calls, o.RetryAfter)
			}
		}
	})
}

func TestRetryableCodesAreThoseOfOTLP(t *testing.T) {
	var retried []any
	for code := codes.Canceled; code <= codes.Unauthenticated; code++ {
		if o := grpcFailure(status.New(code, "")); o.Verdict == Unavailable {
			retried = append(retried, code)
		} else if o.Keep() == (code == codes.InvalidArgument) {
			t.Errorf("%v gives %v", code, o.Verdict)
		}
	}
	for code := 300; code < 600; code++ {
		if o := httpOutcome(&http.Response{StatusCode: code}, nil); o.Verdict == Unavailable {
			retried = append(retried, code)
		} else if o.Keep() == (code == http.StatusBadRequest) {
			t.Errorf("%v gives %v", code, o.Verdict)
		}
	}
	if got, want := fmt.Sprint(retried), "[Canceled DeadlineExceeded Aborted OutOfRange Unavailable DataLoss 429 502 503 504]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOutageKeepsTheBatch(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		r.Stop()
		expect(t, open(t, to).Send(t.Context(), spans(2)), Unavailable, 0, 0, "refused")
	})
}

func TestTooLargeIsSplitAndResumedInOrder(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		fitting := 0
		r.ReplyWith(func(call emittest.Call) emittest.Reply {
			if call.Count > 2 {
				return emittest.Reply{Status: 413}
			}
			if fitting++; fitting == 2 {
				return emittest.Reply{Status: 503}
			}
			return emittest.Reply{}
		})
		d := open(t, to)
		o := d.Send(t.Context(), spans(9))
		expect(t, o, Unavailable, 2, 0, "")
		for _, rest := range o.Rest {
			expect(t, d.Send(t.Context(), rest), Accepted, rest.Count, 0, "")
		}
		if got := names(r.Received()); got != "012345678" {
			t.Errorf("got the spans %s", got)
		}
		r.ReplyWith(func(emittest.Call) emittest.Reply { return emittest.Reply{Status: 413} })
		expect(t, d.Send(t.Context(), spans(3)), Refused, 0, 3, "")
	})
}

func TestSplitsForTheLimitOfARealServerOnASocket(t *testing.T) {
	folder, err := os.MkdirTemp("", "otlp") // a socket's path is too short for t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	listener, err := net.Listen("unix", filepath.Join(folder, "s"))
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(500), grpc.ForceServerCodecV2(encoded{}),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			if err := stream.RecvMsg(new([]byte)); err != nil {
				return err
			}
			return stream.SendMsg([]byte{})
		}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	for _, compression := range []string{"none", "gzip"} {
		d := open(t, Config{Endpoint: "unix://" + listener.Addr().String(), Insecure: true, Compression: compression})
		expect(t, d.Send(t.Context(), spans(300)), Accepted, 300, 0, "<nil>")
	}
}

func TestWebServersThatAreNoReceivers(t *testing.T) {
	elsewhere := emittest.Start(t)
	answer := func(code int, contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			w.WriteHeader(code)
			fmt.Fprint(w, body)
		}
	}
	for name, c := range map[string]struct {
		handler http.Handler
		verdict Verdict
		words   string
	}{
		"a login page":        {answer(200, "text/html", "Please log in"), Misconfigured, "an HTML page"},
		"a mislabelled page":  {answer(200, "text/plain", "<!DOCTYPE html><p>Hi"), Misconfigured, "an HTML page"},
		"a proxy's 400":       {answer(400, "text/html", "<html>"), Misconfigured, "an HTML page"},
		"a proxy's 502":       {answer(502, "text/html", "<html>"), Unavailable, "502"},
		"a status in JSON":    {answer(500, jsonType, `{"code":13,"message":"full"}`), Failed, "Error: full"},
		"an endless answer":   {answer(200, protobufType, strings.Repeat("x", maxResponseBytes+1)), Failed, "4 MiB"},
		"a redirect to GET":   {http.RedirectHandler("/login", http.StatusFound), Misconfigured, "302"},
		"a redirect far away": {http.RedirectHandler(elsewhere.Endpoint(HTTPProtobuf)+"/v1/traces", http.StatusTemporaryRedirect), Misconfigured, "307"},
		"a hang-up":           {http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), Unavailable, ""},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(c.handler)
			defer server.Close()
			o := open(t, Config{Endpoint: strings.Replace(server.URL, "//", "//me:SECRET@", 1) + "?key=SECRET"}).Send(t.Context(), spans(1))
			if expect(t, o, c.verdict, 0, 0, c.words); strings.Contains(o.Err.Error(), "SECRET") {
				t.Errorf("%v shows a secret", o.Err)
			}
		})
	}
}

func TestTimeoutEndsATry(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	for _, protocol := range emittest.Protocols {
		d := open(t, Config{Endpoint: "http://" + silent.Addr().String(), Protocol: protocol}, "TRACES_TIMEOUT=20")
		expect(t, d.Send(t.Context(), spans(1)), Unavailable, 0, 0, "eadline")
	}
}

func TestProbeAsksEachSignal(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r *emittest.Receiver, to Config) {
		r.ReplyWith(func(call emittest.Call) emittest.Reply {
			return emittest.Reply{Status: map[otlp.Signal]int{otlp.Logs: 404}[call.Signal]}
		})
		var got []Verdict
		for _, check := range open(t, to).Probe(t.Context()) {
			got = append(got, check.Outcome.Verdict)
		}
		if fmt.Sprint(got) != "[accepted unsupported accepted]" {
			t.Errorf("got %v", got)
		}
	})
}

func TestFileSurvivesATornLineAndRotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.jsonl")
	const torn = `{"resourceSpans":[{"reso`
	if err := os.WriteFile(path, []byte(torn), 0o600); err != nil {
		t.Fatal(err)
	}
	d := open(t, Config{Output: path}, "ENDPOINT=http://overridden")
	expect(t, d.Send(t.Context(), spans(2)), Accepted, 2, 0, "")
	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}
	expect(t, d.Send(t.Context(), spans(3)), Accepted, 3, 0, "")
	for file, want := range map[string]string{path + ".1": "01", path: "012"} {
		text, _ := os.ReadFile(file)
		got, err := emittest.ParseLines([]byte(strings.TrimPrefix(string(text), torn+"\n")))
		if err != nil || names(got) != want {
			t.Errorf("%s holds %s: %v", file, text, err)
		}
	}
	expect(t, open(t, Config{Output: filepath.Join(path, "below")}).Send(t.Context(), spans(1)), Misconfigured, 0, 0, "below")
}

func TestRetryAfterMayBeADate(t *testing.T) {
	if got := retryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)); got < 50*time.Minute || got > time.Hour {
		t.Errorf("an hour from now is %v", got)
	}
	for _, header := range []string{"", "-1", "soon", "Mon, 02 Jan 2006 15:04:05 GMT"} {
		if got := retryAfter(header); got != 0 {
			t.Errorf("%q is %v", header, got)
		}
	}
}

func TestBackoff(t *testing.T) {
	var b Backoff
	for try := range 12 {
		ceiling := min(firstBackoff<<try, lastBackoff)
		if got := b.Next(Outcome{Verdict: Unavailable}); got < ceiling/2 || got >= ceiling {
			t.Errorf("try %d waits %v, want up to %v", try, got, ceiling)
		}
	}
	if b.Next(Outcome{}) != 0 || b.Next(Outcome{Verdict: Unavailable}) >= firstBackoff {
		t.Error("a success did not start the backoff again")
	}
	for asked, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, 100 * time.Hour: time.Hour} {
		if got := b.Next(Outcome{Verdict: Unavailable, RetryAfter: asked}); got != want {
			t.Errorf("asked for %v, waits %v", asked, got)
		}
	}
}
