package emittest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// TLS serves with a new self-signed certificate, which CAFile names.
func TLS(r *Receiver) {
	must := func(err error) {
		if err != nil {
			r.t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)

	folder := r.t.TempDir()
	r.CertFile, r.KeyFile = filepath.Join(folder, "cert.pem"), filepath.Join(folder, "key.pem")
	r.CAFile = r.CertFile
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	must(os.WriteFile(r.CertFile, certificatePEM, 0o600))
	must(os.WriteFile(r.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))

	r.tls = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}, ClientCAs: x509.NewCertPool()}
	r.tls.ClientCAs.AppendCertsFromPEM(certificatePEM)
}

// MutualTLS is TLS that also demands the client certificate in CertFile and KeyFile.
func MutualTLS(r *Receiver) {
	TLS(r)
	r.tls.ClientAuth = tls.RequireAndVerifyClientCert
}
