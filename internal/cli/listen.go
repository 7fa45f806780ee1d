package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mnemowatch/mnemowatch/internal/outbound"
)

// drainTimeout is how long requests under way get to finish. With the jobs' own few seconds it
// fits in the 30 that orchestrators allow.
const drainTimeout = 20 * time.Second

// NetworkFlags say where the server listens and how it is reached.
type NetworkFlags struct {
	Addr           string      `env:"MNEMOWATCH_ADDR" default:"127.0.0.1:8741" help:"Address to listen on. Port 0 picks a free one."`
	PublicURL      string      `env:"MNEMOWATCH_PUBLIC_URL" placeholder:"URL" group:"Network" help:"Address that people type, for links and cookies (default: the one listened on)."`
	TLSCert        string      `name:"tls-cert" env:"MNEMOWATCH_TLS_CERT" placeholder:"FILE" and:"tls" group:"Network" help:"Serve HTTPS with this PEM certificate chain."`
	TLSKey         string      `name:"tls-key" env:"MNEMOWATCH_TLS_KEY" placeholder:"FILE" and:"tls" group:"Network" help:"PEM private key of the certificate."`
	TrustedProxies addressList `env:"MNEMOWATCH_TRUSTED_PROXIES" placeholder:"CIDR,..." group:"Network" help:"Reverse proxies whose X-Forwarded-For is believed."`
	MetricsAddr    string      `env:"MNEMOWATCH_METRICS_ADDR" placeholder:"ADDR" group:"Monitoring" help:"Serve Prometheus metrics at /metrics on this second address (default: off)."`
}

// An addressList is IP ranges or single addresses, separated by commas or spaces.
type addressList []netip.Prefix

func (l *addressList) UnmarshalText(text []byte) error {
	for word := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		prefix, err := outbound.ParseRange(word)
		if err != nil {
			return fmt.Errorf("%q is not an IP address or a range such as 10.0.0.0/8", word)
		}
		*l = append(*l, prefix)
	}
	return nil
}

func (f *NetworkFlags) check() error {
	if f.PublicURL == "" {
		return nil
	}
	_, err := parseOrigin(f.PublicURL)
	return err
}

func parseOrigin(typed string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(strings.TrimSpace(typed), "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || *parsed != (url.URL{Scheme: parsed.Scheme, Host: parsed.Host}) {
		return nil, errors.New("--public-url must be a scheme and a host with no path, such as https://memory.example.com")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	return parsed, nil
}

// listeners are the server's open sockets.
type listeners struct {
	main, metrics    net.Listener
	tls              *tls.Config
	local, publicURL *url.URL
}

// listen comes before the store is opened, so that a taken port fails at once.
func (f *NetworkFlags) listen(ctx context.Context) (l *listeners, err error) {
	l = &listeners{local: &url.URL{Scheme: "http"}}
	if f.TLSCert != "" {
		certificate := &certificateFiles{chain: f.TLSCert, key: f.TLSKey}
		if _, err := certificate.get(nil); err != nil {
			return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
		}
		l.tls, l.local.Scheme = &tls.Config{GetCertificate: certificate.get}, "https"
	}
	var sockets net.ListenConfig
	if l.main, err = sockets.Listen(ctx, "tcp", f.Addr); err != nil {
		return nil, fmt.Errorf("%w: choose another address with --addr HOST:PORT", err)
	}
	bound := l.main.Addr().(*net.TCPAddr)
	if l.local.Host = bound.String(); bound.IP.IsUnspecified() {
		l.local.Host = "localhost:" + strconv.Itoa(bound.Port)
	}
	if l.publicURL = l.local; f.PublicURL != "" {
		l.publicURL, err = parseOrigin(f.PublicURL)
	}
	if err == nil && f.MetricsAddr != "" {
		if l.metrics, err = sockets.Listen(ctx, "tcp", f.MetricsAddr); err != nil {
			err = fmt.Errorf("%w: choose another address with --metrics-addr HOST:PORT", err)
		}
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *listeners) close() {
	_ = l.main.Close()
	if l.metrics != nil {
		_ = l.metrics.Close()
	}
}

// serve answers requests until the server's context ends, then lets those under way finish.
func (l *listeners) serve(s *server) error {
	failed := make(chan error, 2)
	web := newHTTPServer(s.Router, s.Log)
	defer web.Close()
	if l.metrics != nil {
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
		metrics := newHTTPServer(routes, s.Log)
		metrics.ReadTimeout, metrics.WriteTimeout = time.Minute, time.Minute
		defer metrics.Close()
		go func() { failed <- metrics.Serve(l.metrics) }()
		fmt.Fprintf(s.Console.Out, "Metrics are at http://%s/metrics\n", l.metrics.Addr())
	}
	go func() {
		if web.TLSConfig = l.tls; l.tls != nil {
			failed <- web.ServeTLS(l.main, "", "")
		} else {
			failed <- web.Serve(l.main)
		}
	}()
	if l.publicURL.Scheme != "https" && !l.main.Addr().(*net.TCPAddr).IP.IsLoopback() {
		s.Log.Warn("passwords and keys will cross the network in the clear: give --tls-cert and --tls-key, or put an HTTPS proxy in front and give --public-url")
	}
	fmt.Fprintf(s.Console.Out, "mnemowatch is listening on %s\n", l.local)
	return untilStopped(s.Context, web, failed, s.Log)
}

// untilStopped waits for a server to fail or be told to stop, and then for its requests.
func untilStopped(running context.Context, web *http.Server, failed <-chan error, log *slog.Logger) error {
	select {
	case err := <-failed:
		return err
	case <-running.Done():
	}
	log.Info("stopping")
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		log.Warn("cut off requests that were still running", "after", drainTimeout)
	}
	return nil
}

// newHTTPServer sets no timeout on whole requests, which would cut streams: the router paces bodies.
func newHTTPServer(handler http.Handler, log *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
}
