// Package limits holds the stated limits on input.
package limits

// Limits bound what callers may send. The tags make each one a flag and a variable.
type Limits struct {
	ValueBytes   int   `name:"max-value-bytes" env:"MNEMOWATCH_MAX_VALUE_BYTES" default:"1048576" group:"Limits" help:"Largest value of an entry."`
	RequestBytes int64 `name:"max-request-bytes" env:"MNEMOWATCH_MAX_REQUEST_BYTES" default:"33554432" group:"Limits" help:"Largest request or document."`
	JSONDepth    int   `name:"max-json-depth" env:"MNEMOWATCH_MAX_JSON_DEPTH" default:"100" group:"Limits" help:"Deepest nesting of a value."`
	NameBytes    int   `name:"max-name-bytes" env:"MNEMOWATCH_MAX_NAME_BYTES" default:"1024" group:"Limits" help:"Longest entity path or key."`
	KeyRate      int   `name:"max-key-rate" env:"MNEMOWATCH_MAX_KEY_RATE" default:"10000" group:"Limits" help:"Requests a second for one API key."`
}

// Default returns the limits that apply when no flag is given.
func Default() Limits {
	return Limits{ValueBytes: 1 << 20, RequestBytes: 32 << 20, JSONDepth: 100, NameBytes: 1024, KeyRate: 10_000}
}
