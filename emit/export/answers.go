package export

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
)

const (
	cureCredentials = "check the token in --header or OTEL_EXPORTER_OTLP_HEADERS"
	cureAddress     = "check that the endpoint is an OTLP receiver, and not a web page or a login in front of one"
	cureHTTPS       = "the destination expects TLS: start the endpoint with https://"
	curePlain       = "the destination does not speak TLS: start the endpoint with http://, or add --insecure if it has no scheme"
)

// lastingFailures are those that waiting will not mend, by their words: gRPC keeps no more of an error than its text.
var lastingFailures = []struct{ words, cure string }{
	{"does not look like a TLS handshake", curePlain},
	{"HTTP response to HTTPS client", curePlain},
	{"x509:", "check the destination's certificate, or name its CA in --ca-file or OTEL_EXPORTER_OTLP_CERTIFICATE"},
	{"remote error: tls:", "check OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY"},
	{"malformed HTTP response", "if the destination speaks gRPC, add --protocol grpc"},
	{"frame too large", "if the destination speaks HTTP, add --protocol http/protobuf"},
	{"unexpected content-type", cureAddress},
}

func misconfigured(err error, cure string) Outcome {
	return Outcome{Verdict: Misconfigured, Err: fmt.Errorf("%w; %s", err, cure)}
}

// connectionFailure tells a wrong setting from an outage.
func connectionFailure(outage Outcome) Outcome {
	for _, failure := range lastingFailures {
		if strings.Contains(outage.Err.Error(), failure.words) {
			return misconfigured(outage.Err, failure.cure)
		}
	}
	return outage
}

// protobufSuccess reads the response of any signal, since all three have the same fields.
func protobufSuccess(body []byte) Outcome {
	response := ptraceotlp.NewExportResponse()
	if response.UnmarshalProto(body) != nil {
		return Outcome{} // some receivers answer with a word such as "OK"
	}
	return success(response.PartialSuccess().RejectedSpans(), response.PartialSuccess().ErrorMessage())
}

func jsonSuccess(body []byte) Outcome {
	partial := gjson.GetBytes(body, "partialSuccess")
	return success(partial.Get("rejected*").Int(), partial.Get("errorMessage").String())
}

func success(rejected int64, message string) Outcome {
	switch {
	case rejected > 0:
		return Outcome{Verdict: Refused, Refused: int(rejected), Err: fmt.Errorf("partial success: %s", plain(message))}
	case message != "":
		return Outcome{Err: errors.New(plain(message))}
	default:
		return Outcome{}
	}
}
