package emittest

import (
	"compress/gzip"
	"context"
	"io"
	"log"
	"net/http"
	"strconv"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // lets the server take gzip
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"llmtail/emit/otlp"
)

// message is what the Collector's requests and responses have in common.
type message interface {
	MarshalProto() ([]byte, error)
	UnmarshalProto([]byte) error
	MarshalJSON() ([]byte, error)
	UnmarshalJSON([]byte) error
}

func newRequest(signal otlp.Signal) message {
	return [...]message{ptraceotlp.NewExportRequest(), plogotlp.NewExportRequest(), pmetricotlp.NewExportRequest()}[signal]
}

func (reply Reply) response(signal otlp.Signal) message {
	traces, logs, metrics := ptraceotlp.NewExportResponse(), plogotlp.NewExportResponse(), pmetricotlp.NewExportResponse()
	traces.PartialSuccess().SetRejectedSpans(int64(reply.Rejected))
	traces.PartialSuccess().SetErrorMessage(reply.Message)
	logs.PartialSuccess().SetRejectedLogRecords(int64(reply.Rejected))
	logs.PartialSuccess().SetErrorMessage(reply.Message)
	metrics.PartialSuccess().SetRejectedDataPoints(int64(reply.Rejected))
	metrics.PartialSuccess().SetErrorMessage(reply.Message)
	return [...]message{traces, logs, metrics}[signal]
}

var grpcCodes = map[int]codes.Code{
	http.StatusBadRequest:            codes.InvalidArgument,
	http.StatusUnauthorized:          codes.Unauthenticated,
	http.StatusForbidden:             codes.PermissionDenied,
	http.StatusNotFound:              codes.Unimplemented,
	http.StatusRequestEntityTooLarge: codes.ResourceExhausted,
	http.StatusTooManyRequests:       codes.ResourceExhausted,
	http.StatusInternalServerError:   codes.Internal,
}

func (reply Reply) grpcStatus() *status.Status {
	code, isMapped := grpcCodes[reply.Status]
	if !isMapped {
		code = codes.Unavailable
	}
	if reply.Status == http.StatusRequestEntityTooLarge {
		reply.Message = "grpc: received message larger than max"
	}
	s := status.New(code, reply.Message)
	if reply.RetryAfter != 0 {
		s, _ = s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(reply.RetryAfter)})
	}
	return s
}

func (r *Receiver) newGRPCServer() *grpc.Server {
	var options []grpc.ServerOption
	if r.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(r.tls)))
	}
	server := grpc.NewServer(options...)
	ptraceotlp.RegisterGRPCServer(server, &traceService{receiver: r})
	plogotlp.RegisterGRPCServer(server, &logService{receiver: r})
	pmetricotlp.RegisterGRPCServer(server, &metricService{receiver: r})
	return server
}

func serveGRPC[Response message](ctx context.Context, r *Receiver, signal otlp.Signal, request message) (response Response, err error) {
	call := Call{Batch: otlp.Batch{Signal: signal}, Protocol: "grpc", Header: http.Header{}}
	if call.Data, err = request.MarshalProto(); err != nil {
		return response, err
	}
	headers, _ := metadata.FromIncomingContext(ctx)
	for name, values := range headers {
		call.Header[http.CanonicalHeaderKey(name)] = values
	}
	if stream, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ RecvCompress() string }); ok {
		call.Gzipped = stream.RecvCompress() == "gzip"
	}
	reply := r.answer(call)
	if reply.Status != 0 {
		err = reply.grpcStatus().Err()
	}
	return reply.response(signal).(Response), err
}

type traceService struct {
	ptraceotlp.UnimplementedGRPCServer
	receiver *Receiver
}

func (s *traceService) Export(ctx context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	return serveGRPC[ptraceotlp.ExportResponse](ctx, s.receiver, otlp.Traces, request)
}

type logService struct {
	plogotlp.UnimplementedGRPCServer
	receiver *Receiver
}

func (s *logService) Export(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	return serveGRPC[plogotlp.ExportResponse](ctx, s.receiver, otlp.Logs, request)
}

type metricService struct {
	pmetricotlp.UnimplementedGRPCServer
	receiver *Receiver
}

func (s *metricService) Export(ctx context.Context, request pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	return serveGRPC[pmetricotlp.ExportResponse](ctx, s.receiver, otlp.Metrics, request)
}

func (r *Receiver) newHTTPServer() *http.Server {
	mux := http.NewServeMux()
	for signal := range otlp.SignalCount {
		mux.HandleFunc("POST /v1/"+signal.String(), func(w http.ResponseWriter, request *http.Request) {
			call, err := readCall(signal, request)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			writeReply(w, call, r.answer(call))
		})
	}
	// Failed handshakes are what some tests are after.
	return &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0)}
}

func readCall(signal otlp.Signal, request *http.Request) (call Call, err error) {
	call = Call{Batch: otlp.Batch{Signal: signal}, Protocol: "http/protobuf", Header: request.Header}
	var body io.Reader = request.Body
	if call.Gzipped = request.Header.Get("Content-Encoding") == "gzip"; call.Gzipped {
		if body, err = gzip.NewReader(body); err != nil {
			return call, err
		}
	}
	if call.Data, err = io.ReadAll(body); err == nil && request.Header.Get("Content-Type") == "application/json" {
		call.Protocol = "http/json"
		call.Data, err = fromJSON(signal, call.Data)
	}
	return call, err
}

func fromJSON(signal otlp.Signal, text []byte) ([]byte, error) {
	request := newRequest(signal)
	if err := request.UnmarshalJSON(text); err != nil {
		return nil, err
	}
	return request.MarshalProto()
}

func writeReply(w http.ResponseWriter, call Call, reply Reply) {
	var body []byte
	w.Header().Set("Content-Type", "application/x-protobuf")
	switch {
	case reply.Status != 0:
		if reply.RetryAfter != 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(reply.RetryAfter.Seconds())))
		}
		w.WriteHeader(reply.Status)
		body, _ = proto.Marshal(reply.grpcStatus().Proto())
	case call.Protocol == "http/json":
		w.Header().Set("Content-Type", "application/json")
		body, _ = reply.response(call.Signal).MarshalJSON()
	default:
		body, _ = reply.response(call.Signal).MarshalProto()
	}
	_, _ = w.Write(body)
}
