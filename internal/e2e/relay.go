package e2e

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/database"
)

// A Relay stands between a server and Postgres, so that a test can take the database away.
type Relay struct {
	// Store is the same store, reached through the relay.
	Store database.Config
	// LoseCommits is how many of the next commits of a version arrive but get no answer.
	LoseCommits atomic.Int64

	mu   sync.Mutex
	away bool
	open []net.Conn
}

// StartRelay relays to a Postgres store until the test ends.
func StartRelay(t testing.TB, store database.Config) *Relay {
	t.Helper()
	address, err := url.Parse(store.URL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	postgres := address.Host
	if address.Port() == "" {
		postgres += ":5432"
	}
	address.Host, address.RawQuery = listener.Addr().String(), "sslmode=disable"
	r := &Relay{Store: database.Config{Dir: store.Dir, URL: address.String()}}
	t.Cleanup(func() {
		_ = listener.Close()
		r.SetAway(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.pass(client, postgres)
		}
	}()
	return r
}

// SetAway cuts every connection and takes no more, or takes them again.
func (r *Relay) SetAway(away bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.away = away; away {
		for _, conn := range r.open {
			_ = conn.Close()
		}
		r.open = nil
	}
}

func (r *Relay) admit(client net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open = append(r.open, client)
	return !r.away
}

func (r *Relay) pass(client net.Conn, postgres string) {
	defer client.Close()
	if !r.admit(client) {
		return
	}
	server, err := net.Dial("tcp", postgres)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	var storesVersion bool
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		sent := buffer[:n]
		storesVersion = storesVersion || bytes.Contains(sent, []byte("admitted"))
		if bytes.HasSuffix(sent, []byte("commit\x00")) {
			if storesVersion && r.LoseCommits.Add(-1) >= 0 {
				_ = client.Close()
			}
			storesVersion = false
		}
		if _, unsent := server.Write(sent); err != nil || unsent != nil {
			return
		}
	}
}
