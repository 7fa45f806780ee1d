package handlers

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

const testPatience = 500 * time.Millisecond

func pacedServer(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		paced := pace(w, request, testPatience)
		defer paced.expectProgress()
		handler(paced, paced.request)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestStalledClientsAreDropped(t *testing.T) {
	t.Parallel()
	for request, wait := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 10\r\n\r\nhalf": func(_ http.ResponseWriter, request *http.Request) error {
			_, err := io.ReadAll(request.Body)
			return err
		},
		"GET / HTTP/1.1\r\nHost: x\r\n\r\n": func(w http.ResponseWriter, _ *http.Request) (err error) {
			for err == nil {
				_, err = w.Write(make([]byte, 1<<20))
			}
			return err
		},
	} {
		ended := make(chan error, 1)
		server := pacedServer(t, func(w http.ResponseWriter, request *http.Request) { ended <- wait(w, request) })
		server.Start()
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, request)
		if err := <-ended; !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q ended with %v", request, err)
		}
		conn.Close()
	}
}

func TestStreamsOutlastThePatience(t *testing.T) {
	t.Parallel()
	for _, http2 := range []bool{false, true} {
		server := pacedServer(t, func(w http.ResponseWriter, request *http.Request) {
			for range 2 {
				_, _ = io.Copy(io.Discard, request.Body)
				fmt.Fprint(w, request.Context().Err())
				_ = http.NewResponseController(w).Flush()
				time.Sleep(testPatience * 5 / 4)
			}
			fmt.Fprint(w, request.Context().Err())
		})
		server.EnableHTTP2 = http2
		server.StartTLS()
		response, err := server.Client().Post(server.URL, "text/plain", strings.NewReader("question"))
		if err != nil {
			t.Fatal(err)
		}
		if answer, err := io.ReadAll(response.Body); err != nil || string(answer) != "<nil><nil><nil>" {
			t.Errorf("%s gave %q, %v", response.Proto, answer, err)
		}
		response.Body.Close()
	}
}
