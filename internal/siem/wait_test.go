package siem

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "NaN": 0, "30": 30 * time.Second, "0.5": time.Second / 2, "1e300": maxRetryAfter,
		"Tue, 05 Jan 2027 12:01:00 GMT": time.Minute, "Tue, 05 Jan 2027 11:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}

func TestBackoffStartsWithinASecondAndIsBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		failures := rapid.Int64Range(1, 1e6).Draw(t, "failures")
		if wait := backoff(failures); wait < time.Second/2 || wait > maxBackoff || failures == 1 && wait > time.Second {
			t.Fatalf("waits %s", wait)
		}
	})
}
