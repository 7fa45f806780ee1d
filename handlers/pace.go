package handlers

import (
	"io"
	"net/http"
	"time"
)

// A client may stall for this long, and must then send its request at minUploadRate bytes a second.
const (
	patience      = 30 * time.Second
	minUploadRate = 8 << 10
)

// A pacer drops clients that stall. Unlike the server's own timeouts, it counts only time spent
// waiting for the client, so streams and slow handlers are safe.
type pacer struct {
	http.ResponseWriter
	request  *http.Request
	control  *http.ResponseController
	patience time.Duration
}

func pace(w http.ResponseWriter, request *http.Request, patience time.Duration) *pacer {
	p := &pacer{ResponseWriter: w, request: request, control: http.NewResponseController(w), patience: patience}
	if request.ContentLength != 0 {
		// The server itself reads a body that the handler leaves, and looks for it in its own request.
		_ = p.control.SetReadDeadline(time.Now().Add(patience))
		p.request = new(*request)
		p.request.Body = &pacedBody{ReadCloser: request.Body, pacer: p, credit: patience}
	}
	return p
}

func (p *pacer) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *pacer) Write(data []byte) (written int, err error) {
	const piece = 256 << 10
	defer p.control.SetWriteDeadline(time.Time{}) //nolint:errcheck // fails only on a closed connection
	for {
		p.expectProgress()
		n, err := p.ResponseWriter.Write(data[written:min(written+piece, len(data))])
		if written += n; err != nil || written == len(data) {
			return written, err
		}
	}
}

func (p *pacer) FlushError() error {
	defer p.control.SetWriteDeadline(time.Time{}) //nolint:errcheck // fails only on a closed connection
	p.expectProgress()
	return p.control.Flush()
}

// expectProgress bounds the wait for what is written next, or for what the server still has to send.
func (p *pacer) expectProgress() { _ = p.control.SetWriteDeadline(time.Now().Add(p.patience)) }

type pacedBody struct {
	io.ReadCloser
	pacer *pacer
	// credit is how much longer the client may keep us waiting.
	credit time.Duration
	ended  error
}

func (b *pacedBody) Read(buffer []byte) (n int, err error) {
	if b.ended != nil {
		// The server now watches the connection for a hang-up, which a deadline would look like.
		return 0, b.ended
	}
	start := time.Now()
	_ = b.pacer.control.SetReadDeadline(start.Add(b.credit))
	n, b.ended = b.ReadCloser.Read(buffer)
	b.credit = min(b.pacer.patience, b.credit-time.Since(start)+time.Duration(n)*time.Second/minUploadRate)
	return n, b.ended
}
