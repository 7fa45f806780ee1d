package models

// Liveness is what a vendor said about a credential.
type Liveness string

// The answers. A credential that was never checked has the empty one.
const (
	Live Liveness = "live"
	Dead Liveness = "dead"
	// ProbablyDead is a refusal that the vendor also gives a working key from the wrong address.
	ProbablyDead Liveness = "probably_dead"
	// Unknown is any answer that is not clear, or none.
	Unknown Liveness = "unknown"
)

// A Credential is what is known about one secret, which it names only by its keyed hash.
type Credential struct {
	TenantID   int64
	Credential string
	// Liveness is the last clear answer, given at CheckedAt.
	Liveness  Liveness
	CheckedAt Time
	// Note says, in our own words, why the last check gave no clear answer.
	Note string
	// DueAt is when to check it next, or 0 for never.
	DueAt     Time
	RotatedAt Time
	RotatedBy string
}
