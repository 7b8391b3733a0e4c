package daemon

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// answerWait is how long the loop may take to turn to a request before it counts as stuck.
const answerWait = 30 * time.Second

// ParseListen reads a host and port. A bare port means loopback, and ":port" every address.
func ParseListen(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	address := text
	if !strings.Contains(text, ":") {
		address = net.JoinHostPort("127.0.0.1", text)
	}
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%q is neither a port nor host:port, such as 9464 or 0.0.0.0:9464", text)
	}
	return address, nil
}

// listener serves /metrics and /healthz. A nil listener does nothing.
type listener struct {
	address string
	socket  net.Listener
	server  *http.Server
	loop    atomic.Pointer[loop]
}

func listen(address string) (*listener, error) {
	if address == "" {
		return nil, nil
	}
	socket, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	l := &listener{address: socket.Addr().String(), socket: socket}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", l.metrics)
	routes.HandleFunc("GET /healthz", l.health)
	l.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * answerWait, IdleTimeout: 5 * time.Minute}
	return l, nil
}

// serve answers from this loop from now on.
func (l *listener) serve(current *loop) {
	if l != nil && l.loop.Swap(current) == nil {
		go l.server.Serve(l.socket) //nolint:errcheck // It ends only when it is closed.
	}
}

func (l *listener) close() {
	if l != nil {
		_, _ = l.server.Close(), l.socket.Close()
	}
}

// look runs a function between two steps, or answers 503 and returns false.
func (l *listener) look(w http.ResponseWriter, r *http.Request, at func(*Daemon)) bool {
	// A loop that a reload has replaced never answers, so each try is brief.
	for deadline := time.Now().Add(answerWait); time.Now().Before(deadline) && r.Context().Err() == nil; {
		ctx, cancel := context.WithTimeout(r.Context(), time.Second/4)
		current := l.loop.Load()
		err := current.ask(ctx, func() { at(current.Daemon) })
		if cancel(); err == nil {
			return true
		}
	}
	http.Error(w, "the reader is stuck", http.StatusServiceUnavailable)
	return false
}

// health fails only for what a restart could mend, so that a probe does not kill llmtail over an outage.
func (l *listener) health(w http.ResponseWriter, r *http.Request) {
	var problems []string
	if l.look(w, r, func(d *Daemon) { problems = d.problems() }) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if len(problems) == 0 {
			problems = []string{"ok"}
		}
		fmt.Fprintln(w, strings.Join(problems, "\n"))
	}
}

func (l *listener) metrics(w http.ResponseWriter, r *http.Request) {
	var families []*dto.MetricFamily
	if !l.look(w, r, func(d *Daemon) { families = d.gather() }) {
		return
	}
	format := expfmt.NegotiateAccept(r.Header, expfmt.DefaultOpenMetricsAcceptedFormats()...)
	w.Header().Set("Content-Type", string(format))
	encoder := expfmt.NewEncoder(w, format)
	for _, family := range families {
		if encoder.Encode(family) != nil {
			return
		}
	}
	if closer, ok := encoder.(expfmt.Closer); ok {
		_ = closer.Close() // The scraper sees for itself that the answer is cut.
	}
}
