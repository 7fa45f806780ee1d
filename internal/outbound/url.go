package outbound

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

const maxURLBytes = 4096

// ParseURL reads a URL as a user typed it. Its error is a fault.Invalid for field, and never quotes
// the path or query.
func ParseURL(field, text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, fault.Invalid(field, "Enter a URL, such as https://example.com/path.")
	}
	if len(text) > maxURLBytes {
		return nil, fault.Invalid(field, "The URL is longer than %d bytes.", maxURLBytes)
	}
	if scheme, _, _ := strings.Cut(strings.ToLower(text), "://"); scheme != "https" && scheme != "http" {
		return nil, fault.Invalid(field, "The URL must start with https://.")
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.ContainsFunc(text, unicode.IsSpace) {
		return nil, fault.Invalid(field, "The URL is not valid. Check its host and port, and that it holds no spaces.")
	}
	if parsed.User != nil {
		return nil, fault.Invalid(field, "Take the user name and password out of the URL.")
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return nil, fault.Invalid(field, "The URL's port must be from 1 to 65535.")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	parsed.Fragment, parsed.RawFragment = "", ""
	return parsed, nil
}

// CheckURL is ParseURL that also refuses what the guard is sure to refuse later. It looks up no
// name: a name's address is checked each time it is dialled.
func (g Guard) CheckURL(field, text string) (*url.URL, error) {
	parsed, err := ParseURL(field, text)
	if err != nil {
		return nil, err
	}
	host, encrypted := strings.TrimSuffix(parsed.Hostname(), "."), parsed.Scheme == "https"
	addr, notAddr := netip.ParseAddr(host)
	switch {
	case notAddr == nil:
		err = g.Check(addr, encrypted)
	case host == "localhost" || strings.HasSuffix(host, ".localhost"):
		if g.Check(netip.IPv6Loopback(), encrypted) != nil {
			err = g.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}), encrypted)
		}
	case !encrypted && len(g.listed) == 0:
		err = refused("Plain HTTP is not encrypted. Use https://, or list the host's address in the server's --allow-destinations.")
	}
	if err != nil {
		return nil, fault.Invalid(field, "%s", err).WithCode("DESTINATION_NOT_ALLOWED")
	}
	return parsed, nil
}

// Origin is the part of a URL that is safe to show: its scheme, host and port.
func Origin(u *url.URL) string { return u.Scheme + "://" + u.Host }
