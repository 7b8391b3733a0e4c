// Package emittest is a real OTLP receiver for tests, over gRPC and HTTP on loopback.
// It records what it accepts, and can be told to fail as collectors do.
package emittest

import (
	"crypto/tls"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"llmtail/emit/otlp"
)

// Protocols lists the two that a Receiver is usually tried with. It also takes http/json.
var Protocols = []string{"grpc", "http/protobuf"}

// Call is one export request.
type Call struct {
	// Batch is the request, in protobuf whatever it came in.
	otlp.Batch
	Protocol string
	Header   http.Header
	Gzipped  bool
}

// Reply is the answer to a Call. The zero Reply accepts it.
type Reply struct {
	// Status is an HTTP status. Over gRPC it becomes the matching code.
	Status  int
	Message string
	// RetryAfter is sent as Retry-After or RetryInfo.
	RetryAfter time.Duration
	// Rejected makes a success a partial one.
	Rejected int
	// Stored records the data although Status is an error, as when an acknowledgement is lost.
	Stored bool
}

// Receiver is safe for concurrent use. It stops with its test.
type Receiver struct {
	// CAFile, CertFile and KeyFile are for the client, if TLS is on.
	CAFile, CertFile, KeyFile string

	t                        testing.TB
	tls                      *tls.Config
	grpcAddress, httpAddress string

	mu        sync.Mutex
	grpc      *grpc.Server
	http      *http.Server
	listeners []net.Listener
	token     string
	reply     func(Call) Reply
	calls     []Call
	received  Received
}

// Option changes how a Receiver starts.
type Option func(*Receiver)

// Start starts a Receiver on two free ports.
func Start(t testing.TB, options ...Option) *Receiver {
	r := &Receiver{t: t, grpcAddress: "127.0.0.1:0", httpAddress: "127.0.0.1:0"}
	for _, option := range options {
		option(r)
	}
	r.Resume()
	t.Cleanup(r.Stop)
	return r
}

// Endpoint is the URL for a protocol.
func (r *Receiver) Endpoint(protocol string) string {
	scheme := "http://"
	if r.tls != nil {
		scheme = "https://"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if protocol == "grpc" {
		return scheme + r.grpcAddress
	}
	return scheme + r.httpAddress
}

// Stop begins an outage: connections are cut and refused.
func (r *Receiver) Stop() {
	r.mu.Lock()
	grpcServer, httpServer := r.grpc, r.http
	r.grpc, r.http = nil, nil
	for _, listener := range r.listeners {
		_ = listener.Close() // a server that is only starting would not close it in time
	}
	r.mu.Unlock()
	if grpcServer != nil {
		grpcServer.Stop()
		_ = httpServer.Close()
	}
}

// Resume ends an outage, on the same ports.
func (r *Receiver) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.grpc != nil {
		return
	}
	grpcServer, httpServer := r.newGRPCServer(), r.newHTTPServer()
	grpcListener, httpListener := r.listen(&r.grpcAddress), r.listen(&r.httpAddress)
	if r.tls != nil {
		httpListener = tls.NewListener(httpListener, r.tls)
	}
	go func() { _ = grpcServer.Serve(grpcListener) }()
	go func() { _ = httpServer.Serve(httpListener) }()
	r.grpc, r.http, r.listeners = grpcServer, httpServer, []net.Listener{grpcListener, httpListener}
}

// listen waits a little for a port that is still being released.
func (r *Receiver) listen(address *string) net.Listener {
	listener, err := net.Listen("tcp", *address)
	for deadline := time.Now().Add(10 * time.Second); err != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		listener, err = net.Listen("tcp", *address)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	*address = listener.Addr().String()
	return listener
}

// RequireToken answers 401 from now on, unless the header is "Authorization: Bearer <token>". An empty token ends that.
func (r *Receiver) RequireToken(token string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.token = token
}

// ReplyWith lets a function answer each call from now on, one call at a time. Nil accepts all again.
// The function must not call the Receiver.
func (r *Receiver) ReplyWith(reply func(Call) Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
}

func (r *Receiver) answer(call Call) Reply {
	var content Received
	if err := content.Add(call.Batch); err != nil {
		r.t.Errorf("the receiver got invalid %s: %v", call.Signal, err)
		return Reply{Status: http.StatusBadRequest, Message: err.Error()}
	}
	call.Count = len(content.Spans) + len(content.Records) + len(content.Points)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
	if r.token != "" && call.Header.Get("Authorization") != "Bearer "+r.token {
		return Reply{Status: http.StatusUnauthorized, Message: "invalid token"}
	}
	var reply Reply
	if r.reply != nil {
		reply = r.reply(call)
	}
	if reply.Status == 0 || reply.Stored {
		r.received.Spans = append(r.received.Spans, content.Spans...)
		r.received.Records = append(r.received.Records, content.Records...)
		r.received.Points = append(r.received.Points, content.Points...)
	}
	return reply
}

// Calls lists every request so far, accepted or not.
func (r *Receiver) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.calls)
}

// Received is all that has been accepted so far.
func (r *Receiver) Received() *Received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Received{slices.Clip(r.received.Spans), slices.Clip(r.received.Records), slices.Clip(r.received.Points)}
}

// WaitFor returns what has been accepted once it satisfies done, and fails the test if that takes 30 seconds.
func (r *Receiver) WaitFor(what string, done func(*Received) bool) *Received {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		got := r.Received()
		if done(got) {
			return got
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s: got %d spans, %d records and %d points", what, len(got.Spans), len(got.Records), len(got.Points))
		}
	}
}
