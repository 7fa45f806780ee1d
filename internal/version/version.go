// Package version says which build of mnemowatch this is.
package version

import "runtime/debug"

// release is set by a packager:
// -ldflags "-X github.com/mnemowatch/mnemowatch/internal/version.release=v1.2.3".
var release string

// String is the release if one was set, else the version that the Go toolchain recorded.
func String() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" && build.Main.Version != "(devel)" {
		return build.Main.Version
	}
	return "devel"
}
