package page

import "testing"

func TestLocalNeverLeavesTheDashboard(t *testing.T) {
	for address, want := range map[string]string{
		"/security/findings?q=a%26b":         "/security/findings?q=a%26b",
		"/security":                          "/security",
		"https://example.com/security/rules": "/security/rules",
		"//example.com":                      "fallback",
		"/securityx":                         "fallback",
		"/security/%2e%2e/logout":            "fallback",
		"javascript:alert(1)":                "fallback",
		"":                                   "fallback",
	} {
		if got := Local(address, "fallback"); got != want {
			t.Errorf("%q leads to %q, want %q", address, got, want)
		}
	}
}
