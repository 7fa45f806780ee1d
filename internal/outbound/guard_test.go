package outbound

import (
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

func listing(t testing.TB, destinations ...string) Guard {
	t.Helper()
	guard, err := NewGuard(destinations)
	if err != nil {
		t.Fatal(err)
	}
	return guard
}

func says(err error, want string) bool {
	if err == nil || want == "" {
		return err == nil && want == ""
	}
	return strings.Contains(err.Error(), want)
}

func TestDefaultAllowsOnlyHTTPSToPublicAddresses(t *testing.T) {
	for want, addresses := range map[string]string{
		"":           "93.184.215.14 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:93.184.215.14 64:ff9b::5db8:d70e",
		"loopback":   "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1",
		"private":    "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		"link-local": "169.254.1.1 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1",
		"reserved":   "0.0.0.0 0.1.2.3 :: 224.0.0.1 ff02::1 255.255.255.255 198.18.0.1 ::7f00:1 2002:7f00:1:: 2001::1 fec0::1 64:ff9b:1::1 ::ffff:0:a00:1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if err := (Guard{}).Check(netip.MustParseAddr(text), true); !says(err, want) {
				t.Errorf("%s: got %v, want %q", text, err, want)
			}
			if (Guard{}).Check(netip.MustParseAddr(text), false) == nil {
				t.Errorf("%s is allowed over plain HTTP", text)
			}
		}
	}
}

func TestListedAddressesAreAllowed(t *testing.T) {
	guard := listing(t, " 10.20.0.0/16", "127.0.0.1", "", "::ffff:192.168.1.0/120", "fd00::/8")
	for text, want := range map[string]bool{
		"10.20.3.4": true, "::ffff:10.20.3.4": true, "127.0.0.1": true, "192.168.1.9": true, "fd00::1": true,
		"10.21.0.1": false, "127.0.0.2": false, "::1": false, "93.184.215.14": false,
	} {
		if err := guard.Check(netip.MustParseAddr(text), false); (err == nil) != want {
			t.Errorf("%s: %v", text, err)
		}
	}
	if _, err := NewGuard([]string{"splunk.internal"}); !says(err, "addresses and ranges") {
		t.Errorf("a host name: %v", err)
	}
}

func TestIPv6FormsAreJudgedAsTheirIPv4Address(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		four := [4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address"))
		plain := netip.AddrFrom4(four)
		translated := netip.MustParseAddr("64:ff9b::" + plain.String())
		for _, form := range []netip.Addr{netip.AddrFrom16(plain.As16()), translated} {
			if (Guard{}.Check(form, true) == nil) != (Guard{}.Check(plain, true) == nil) {
				t.Fatalf("%s and %s are judged differently", form, plain)
			}
		}
	})
}

func TestCheckURL(t *testing.T) {
	for text, want := range map[string]string{
		" HTTPS://Example.com/hidden?sig=hidden\n": "",
		"":                                "Enter a URL",
		"example.com/hidden":              "must start with https://",
		"file:///hidden":                  "must start with https://",
		"https:///hidden":                 "not valid",
		"https://example.com/a hidden":    "no spaces",
		"https://example.com/%hidden":     "not valid",
		"https://me:hidden@example.com":   "user name and password",
		"https://example.com:99999":       "port",
		"http://example.com/hidden":       "Plain HTTP",
		"https://LOCALHOST./hidden":       "--allow-destinations 127.0.0.1",
		"https://[::ffff:a00:1]:1/hidden": "10.0.0.1 is a private",
	} {
		_, err := Guard{}.CheckURL("url", text)
		if !says(err, want) || err != nil && (strings.Contains(err.Error(), "hidden") || fault.From(err).Field != "url") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := listing(t, "127.0.0.0/8").CheckURL("url", "http://localhost:8088"); err != nil {
		t.Error(err)
	}
}
