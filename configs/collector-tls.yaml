# Adds TLS and a bearer token to collector.yaml: give it as a second --config.
# To serve other hosts, also change the receiver's endpoints there.

extensions:
  bearertokenauth:
    token: ${env:OTLP_TOKEN}

receivers:
  otlp:
    protocols:
      grpc:
        tls: {cert_file: "${env:OTLP_CERT_FILE}", key_file: "${env:OTLP_KEY_FILE}"}
        auth: {authenticator: bearertokenauth}
      http:
        tls: {cert_file: "${env:OTLP_CERT_FILE}", key_file: "${env:OTLP_KEY_FILE}"}
        auth: {authenticator: bearertokenauth}

service:
  extensions: [bearertokenauth]
