package outbound

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

const connectTimeout = 10 * time.Second

// A Client sends requests past a guard. It follows no redirect and ignores proxy variables, as
// either would lead to an address that the guard never saw. Only connecting has a time limit, so
// that a reply may stream: bound the rest with the request's context. Keep one and reuse it.
type Client struct {
	encrypted, plain *http.Transport
}

// Client makes a client that trusts the system's certificate authorities.
func (g Guard) Client() *Client { return g.client(nil) }

// ClientTrusting makes a client that trusts only the authorities in caPEM, or the system's if it is
// empty. Its error is a fault.Invalid for field.
func (g Guard) ClientTrusting(field, caPEM string) (*Client, error) {
	if caPEM == "" {
		return g.Client(), nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(caPEM)) {
		return nil, fault.Invalid(field, "No certificate found. Paste the CA's certificate in PEM form, from its BEGIN CERTIFICATE line to its END line.")
	}
	return g.client(roots), nil
}

func (g Guard) client(roots *x509.CertPool) *Client {
	return &Client{encrypted: g.transport(true, roots), plain: g.transport(false, nil)}
}

func (g Guard) transport(encrypted bool, roots *x509.CertPool) *http.Transport {
	// Control sees the address after DNS, so a name cannot change between the check and the dial.
	dialer := &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(dialled.Addr(), encrypted)
	}}
	return &http.Transport{
		DialContext:            dialer.DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// Do sends one request and returns its reply, a redirect included. Any error is an *Error.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	transport := c.plain
	if request.URL.Scheme == "https" {
		transport = c.encrypted
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, explain(request.URL.Host, err)
	}
	return response, nil
}

// RoundTrip is Do, for httputil.ReverseProxy. Do not put it in an http.Client, whose errors quote the URL.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) { return c.Do(request) }

// CloseIdleConnections frees what a client holds once it is no longer needed.
func (c *Client) CloseIdleConnections() {
	c.encrypted.CloseIdleConnections()
	c.plain.CloseIdleConnections()
}
