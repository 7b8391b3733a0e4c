package emit_test

import (
	"bytes"
	"context"
	"net"
	"slices"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlplog/otlploggrpc"
	"go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"llmtail/correlate"
	"llmtail/emit"
	"llmtail/emit/emittest"
	"llmtail/emit/export"
	"llmtail/emit/otlp"
)

// sender makes ApiRetryEvent records of retries, and waits until they are acknowledged.
type sender func(retries []correlate.Retry)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func ownSender(tb testing.TB, endpoint string) sender {
	destination, err := export.Open(export.Config{Endpoint: endpoint, Protocol: export.GRPC, Getenv: func(string) string { return "" }}, []otlp.Signal{otlp.Logs})
	must(tb, err)
	tb.Cleanup(func() { must(tb, destination.Close()) })
	encoder := emit.NewEncoder(emit.Signals{Logs: true}, emit.Host{}, func(batch otlp.Batch) { must(tb, destination.Send(tb.Context(), batch).Err) })
	return func(retries []correlate.Retry) {
		encoder.Add(&correlate.Result{Retries: retries})
		encoder.Flush()
	}
}

// collector keeps every record, which the SDK's BatchProcessor does not under load.
type collector struct {
	sdklog.Processor
	records []sdklog.Record
}

func (c *collector) OnEmit(_ context.Context, r *sdklog.Record) error {
	c.records = append(c.records, r.Clone())
	return nil
}

func sdkSender(tb testing.TB, endpoint string) sender {
	exporter, err := otlploggrpc.New(tb.Context(), otlploggrpc.WithEndpointURL(endpoint))
	must(tb, err)
	tb.Cleanup(func() { must(tb, exporter.Shutdown(context.Background())) })
	kept := &collector{Processor: sdklog.NewSimpleProcessor(exporter)}
	tb.Setenv("OTEL_RESOURCE_ATTRIBUTES", "")
	logger := sdklog.NewLoggerProvider(sdklog.WithProcessor(kept), sdklog.WithResource(resource.NewSchemaless(
		attribute.String("service.name", "agent"), attribute.String("service.version", "1.0"), attribute.String("user.name", "ana"),
	))).Logger("llmtail")
	return func(retries []correlate.Retry) {
		for i := range retries {
			r := &retries[i]
			logger.Emit(trace.ContextWithSpanContext(tb.Context(), trace.NewSpanContext(trace.SpanContextConfig{
				TraceID: trace.TraceID(r.Trace), SpanID: r.Parent.Bytes(), TraceFlags: trace.FlagsSampled,
			})), sdkRecord(r))
		}
		must(tb, exporter.Export(tb.Context(), kept.records))
		kept.records = kept.records[:0]
	}
}

func sdkRecord(r *correlate.Retry) (record log.Record) {
	record.SetEventName("agent.api_retry")
	record.SetTimestamp(r.At.UTC())
	record.SetObservedTimestamp(r.At.UTC())
	record.SetSeverity(log.SeverityWarn)
	record.SetSeverityText("WARN")
	record.SetBody(attribute.StringValue("API retry for m: attempt 1 failed with status 503, backing off 5000 ms"))
	record.AddAttributes(
		attribute.String("log.record.uid", r.ID.String()), attribute.String("event.name", "agent.api_retry"), attribute.String("event.timestamp", r.At.String()),
		attribute.String("session.id", r.Session), attribute.String("prompt_id", r.Prompt), attribute.String("subagent_name", r.Subagent),
		attribute.String("model", r.Model), attribute.Int64("attempt_number", r.Number.Value),
		attribute.String("error_type", r.Error.Type), attribute.String("error_message", r.Error.Message), attribute.Int("status_code", r.Error.Status),
		attribute.Int64("retry_delay_ms", r.Delay.Value), attribute.Int64("duration_ms", r.Delay.Value),
	)
	return record
}

func TestRetryRecordEqualsThatOfTheSDK(t *testing.T) {
	receiver := emittest.Start(t)
	ownSender(t, receiver.Endpoint(export.GRPC))(prompt().Retries)
	sdkSender(t, receiver.Endpoint(export.GRPC))(prompt().Retries)
	own, reference := receiver.Calls()[0], receiver.Calls()[1]
	if !bytes.Equal(own.Data, reference.Data) {
		got, _ := own.JSON()
		want, _ := reference.JSON()
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// BenchmarkRetryRecords sends 500 records at a time to a server that acknowledges them unread.
func BenchmarkRetryRecords(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if err := stream.RecvMsg(new(emptypb.Empty)); err != nil {
			return err
		}
		return stream.SendMsg(new(emptypb.Empty))
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	retries := slices.Repeat(prompt().Retries, 500)
	for name, open := range map[string]func(testing.TB, string) sender{"llmtail": ownSender, "sdk": sdkSender} {
		b.Run(name, func(b *testing.B) {
			send := open(b, "http://"+listener.Addr().String())
			b.ReportAllocs()
			for b.Loop() {
				send(retries)
			}
			b.ReportMetric(float64(b.N*len(retries))/b.Elapsed().Seconds(), "records/s")
		})
	}
}
