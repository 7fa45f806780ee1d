package cli

import (
	"crypto/tls"
	"sync"
	"time"
)

const certificateReread = time.Minute

// certificateFiles serves a certificate from disk, and picks up its renewals.
type certificateFiles struct {
	chain, key string

	mu     sync.Mutex
	loaded *tls.Certificate
	readAt time.Time
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) < certificateReread {
		return f.loaded, nil
	}
	// Halfway through a renewal the two files do not match, and the last pair goes on serving.
	if pair, err := tls.LoadX509KeyPair(f.chain, f.key); err == nil {
		f.loaded = &pair
	} else if f.loaded == nil {
		return nil, err
	}
	f.readAt = time.Now()
	return f.loaded, nil
}
