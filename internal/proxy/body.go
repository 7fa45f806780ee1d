package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

var errEncoding = fault.New(http.StatusUnsupportedMediaType, "The Content-Encoding must be gzip, deflate, br or zstd, or left out.")

// decoded undoes a Content-Encoding. Closing the result does not close body.
func decoded(header http.Header, body io.Reader) (io.ReadCloser, error) {
	switch strings.ToLower(header.Get("Content-Encoding")) {
	case "", "identity":
		return io.NopCloser(body), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return io.NopCloser(brotli.NewReader(body)), nil
	case "zstd":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(32<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, errEncoding
}

// readRequest reads a body that is at most limit bytes, as sent and once decoded.
func readRequest(request *http.Request, limit int64) ([]byte, error) {
	tooLarge := fault.TooLarge("body", "The request is larger than the limit of %d bytes (--max-request-bytes).", limit)
	if request.ContentLength > limit {
		return nil, tooLarge
	}
	sent := http.MaxBytesReader(nil, request.Body, limit)
	var body []byte
	plain, err := decoded(request.Header, sent)
	if err == nil {
		defer plain.Close()
		body, err = io.ReadAll(http.MaxBytesReader(nil, plain, limit))
	}
	if err == nil {
		// The server notices a hang-up only once the body has been read to its end.
		_, err = io.Copy(io.Discard, sent)
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge
	} else if err != nil && !errors.Is(err, errEncoding) {
		return nil, fault.New(http.StatusBadRequest, "The request was cut short, or is not compressed as its Content-Encoding says. Send it again.")
	}
	return body, err
}
