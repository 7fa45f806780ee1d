package shield

import "sync"

var sharedMasker = sync.OnceValue(newMasker)

// Shown makes a path, or a message that holds one, fit to print: secrets are masked and control
// characters spelled out.
func Shown(message string) string { return sharedMasker().shown(message) }
