package export

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"llmtail/emit/otlp"
)

var grpcMethods = [otlp.SignalCount]string{
	otlp.Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	otlp.Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
	otlp.Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
}

type grpcTransport struct {
	conn    *grpc.ClientConn
	headers metadata.MD
}

func newGRPC(e *endpoint) (*grpcTransport, error) {
	security := insecure.NewCredentials()
	if e.tls != nil {
		security = credentials.NewTLS(e.tls)
	}
	call := []grpc.CallOption{grpc.ForceCodecV2(encoded{})}
	if e.gzip {
		call = append(call, grpc.UseCompressor(gzip.Name))
	}
	// The caller's backoff sets the pace. gRPC's own would add up to two minutes to each outage.
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 5 * time.Second}
	conn, err := grpc.NewClient(grpcTarget(e.url),
		grpc.WithTransportCredentials(security),
		grpc.WithDefaultCallOptions(call...),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 20 * time.Second}),
		grpc.WithDisableServiceConfig(),
		grpc.WithWriteBufferSize(otlp.MaxBatchBytes),
		grpc.WithUserAgent(e.userAgent))
	return &grpcTransport{conn, metadata.New(e.headers)}, err
}

func grpcTarget(u *url.URL) string {
	switch {
	case isGRPCTarget(u):
		return u.String()
	case u.Scheme == "http" && u.Port() == "":
		return "dns:///" + u.Host + ":80" // gRPC would assume 443
	default:
		return "dns:///" + u.Host
	}
}

func isGRPCTarget(u *url.URL) bool { return (u.Scheme == "dns" || u.Scheme == "unix") && u.Path != "" }

func (t *grpcTransport) send(ctx context.Context, batch otlp.Batch) Outcome {
	var response []byte
	if err := t.conn.Invoke(metadata.NewOutgoingContext(ctx, t.headers), grpcMethods[batch.Signal], batch.Data, &response); err != nil {
		return grpcFailure(status.Convert(err))
	}
	return protobufSuccess(response)
}

func (t *grpcTransport) close() error { return t.conn.Close() }

// grpcFailure follows OTLP's table of retryable codes, and tells the others apart by who can mend them.
func grpcFailure(s *status.Status) Outcome {
	o := Outcome{Verdict: Failed, Err: fmt.Errorf("%s: %s", s.Code(), plain(s.Message()))}
	invitesRetry := false
	for _, detail := range s.Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			o.RetryAfter, invitesRetry = retry.GetRetryDelay().AsDuration(), true
		}
	}
	switch s.Code() {
	case codes.InvalidArgument:
		o.Verdict = Refused
	case codes.Unimplemented, codes.NotFound:
		o.Verdict = Unsupported
	case codes.Unauthenticated, codes.PermissionDenied:
		return misconfigured(o.Err, cureCredentials)
	case codes.ResourceExhausted:
		// The code also stands for a spent quota, which splitting would turn into a loss.
		if invitesRetry {
			o.Verdict = Unavailable
		} else if saysTooLarge.MatchString(s.Message()) {
			o.Verdict = tooLarge
		}
	case codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss:
		o.Verdict = Unavailable
		return connectionFailure(o)
	default:
		return connectionFailure(o)
	}
	return o
}

var saysTooLarge = regexp.MustCompile(`(?i)larger than max|too large|exceeds maximum size`)

// encoded is the gRPC codec of messages that are already protobuf.
type encoded struct{}

func (encoded) Name() string { return "proto" }

func (encoded) Marshal(request any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(request.([]byte))}, nil
}

func (encoded) Unmarshal(data mem.BufferSlice, response any) error {
	*response.(*[]byte) = data.Materialize()
	return nil
}
