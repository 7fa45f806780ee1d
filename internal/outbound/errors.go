package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// An Error says in plain words why a request got no answer. It names at most the host.
type Error struct {
	// Refused is set when the guard stopped the request, before anything was sent.
	Refused bool

	message string
	cause   error
}

func (e *Error) Error() string { return e.message }

// Is lets callers tell a cancelled or timed-out request. The cause itself stays out of reach, as it
// may quote the request or the reply.
func (e *Error) Is(target error) bool { return errors.Is(e.cause, target) }

// Timeout reports whether the host was too slow.
func (e *Error) Timeout() bool {
	slow, ok := errors.AsType[net.Error](e.cause)
	return ok && slow.Timeout()
}

func refused(format string, args ...any) *Error {
	return &Error{Refused: true, message: fmt.Sprintf(format, args...)}
}

func explain(host string, cause error) *Error {
	if stopped, ok := errors.AsType[*Error](cause); ok {
		return stopped
	}
	err := &Error{cause: cause}
	format := "The request to %s failed. Check that the URL's scheme and port are right."
	switch {
	case errors.Is(cause, context.Canceled):
		format = "The request to %s was cancelled."
	case holds[*net.DNSError](cause):
		format = "Could not find the address of %s. Check its spelling and the server's DNS."
	case err.Timeout():
		format = "%s did not answer in time."
	case errors.Is(cause, syscall.ECONNREFUSED):
		format = "%s refused the connection. Check that it is running on that port."
	case holds[x509.UnknownAuthorityError](cause):
		format = "The certificate of %s is not signed by a trusted authority. If it uses a private CA, add that CA's certificate."
	case holds[x509.HostnameError](cause):
		format = "The certificate of %s is for another host name. Use the name on the certificate."
	case holds[*tls.CertificateVerificationError](cause):
		format = "The certificate of %s has expired or is not valid."
	case holds[tls.RecordHeaderError](cause):
		format = "%s does not speak HTTPS. Check the URL's scheme and port."
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF), errors.Is(cause, syscall.ECONNRESET), errors.Is(cause, syscall.EPIPE):
		format = "%s closed the connection without answering."
	default:
		if failed, ok := errors.AsType[*net.OpError](cause); ok && failed.Op == "dial" {
			format = "Could not connect to %s. Check the address and the server's firewall."
		}
	}
	err.message = fmt.Sprintf(format, host)
	return err
}

func holds[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
