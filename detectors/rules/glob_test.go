package rules_test

import (
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mnemowatch/mnemowatch/detectors/rules"
)

func TestAQuotedPathMatchesOnlyItself(t *testing.T) {
	for _, path := range []string{"a/b", "**", "a/*", "a/?", "a/[bc]", "a/{b,c}", `a\b`, "a/[", "a/"} {
		glob := rules.QuoteGlob(path)
		if err := rules.CheckGlob("glob", glob); err != nil || !doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob, "a/c") {
			t.Errorf("%q became %q: %v", path, glob, err)
		}
	}
}

func TestAFolderIsNotTakenForAGlob(t *testing.T) {
	if rules.CheckGlob("scope", "customers/") == nil {
		t.Error("a scope that would match nothing was accepted")
	}
}
