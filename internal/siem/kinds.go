package siem

import (
	"context"
	"net/url"
	"slices"
	"time"
)

// A Kind is a sort of destination: what it is called, what it needs, and how it is sent to.
type Kind struct {
	ID    string
	Title string
	// Summary says in a line what the destination receives.
	Summary string

	URLLabel, URLHelp string
	// SecretLabel is empty where the URL is the only credential.
	SecretLabel, SecretHelp string
	SecretRequired          bool
	// Sites stand in for the URL, which is then optional.
	Sites    []string
	TakesCA  bool
	HasIndex bool

	// endpoint completes the URL as it was entered. It may be nil.
	endpoint func(*url.URL)
	send     func(context.Context, *destination, []event) outcome
	// perRound events are read at a time, and perRequest of them sent together.
	perRound, perRequest int
	// detailed, if set, is how many of a request's worst events need their findings.
	detailed int
	// rest, if set, is how long to leave the destination alone after sending so many events.
	rest func(events int) time.Duration
}

// Kinds lists every sort of destination.
func Kinds() []Kind { return []Kind{webhook(), datadog(), splunk(), sentinel(), slack()} }

// KindOf finds a kind by its ID.
func KindOf(id string) (Kind, bool) {
	kinds := Kinds()
	if i := slices.IndexFunc(kinds, func(kind Kind) bool { return kind.ID == id }); i >= 0 {
		return kinds[i], true
	}
	return Kind{}, false
}
