// Package outbound is the one way to reach an address that a user entered. It keeps such requests
// out of the server's own network, and keeps URLs, which may be credentials, out of errors.
package outbound

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// A Guard decides which addresses may be dialled. The zero Guard allows only HTTPS to public ones.
type Guard struct {
	listed []netip.Prefix
}

// NewGuard makes a guard that also allows the given addresses and CIDR ranges, even over plain HTTP.
func NewGuard(allowDestinations []string) (Guard, error) {
	var guard Guard
	for _, text := range allowDestinations {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		prefix, err := ParseRange(text)
		if err != nil {
			return Guard{}, fmt.Errorf("--allow-destinations takes addresses and ranges, such as 127.0.0.1 or 10.20.0.0/16, not %q", text)
		}
		guard.listed = append(guard.listed, prefix)
	}
	return guard, nil
}

// ParseRange reads a CIDR range, or one address.
func ParseRange(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if addr, notAddr := netip.ParseAddr(text); notAddr == nil {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	if prefix.Addr().Is4In6() && prefix.Bits() >= 96 {
		prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
	}
	return prefix, err
}

// Check returns an *Error unless addr may be dialled, with TLS or without.
func (g Guard) Check(addr netip.Addr, encrypted bool) error {
	addr = addr.WithZone("").Unmap()
	if within(g.listed, addr) {
		return nil
	}
	if kind := internalKind(addr); kind != "" {
		return refused("%s is a %s address. To reach it, start the server with --allow-destinations %[1]s.", addr, kind)
	}
	if !encrypted {
		return refused("Plain HTTP is not encrypted. Use https://, or start the server with --allow-destinations %s.", addr)
	}
	return nil
}

var (
	nat64        = prefixes("64:ff9b::/96")
	publicIPv6   = prefixes("2000::/3")
	sharedSpace  = prefixes("100.64.0.0/10")
	specialSpace = prefixes(
		"0.0.0.0/8", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32",       // Azure's host agent
		"2001::/23", "2002::/16", // Teredo and 6to4 tunnel to any IPv4 address
		"2001:db8::/32", "3fff::/20")
)

// internalKind names the kind of an address that is not on the public internet, and is otherwise empty.
func internalKind(addr netip.Addr) string {
	switch {
	case within(nat64(), addr):
		return internalKind(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])))
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate(), within(sharedSpace(), addr):
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case !addr.IsGlobalUnicast(), within(specialSpace(), addr), addr.Is6() && !within(publicIPv6(), addr):
		return "reserved"
	}
	return ""
}

func within(ranges []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

func prefixes(texts ...string) func() []netip.Prefix {
	return sync.OnceValue(func() (parsed []netip.Prefix) {
		for _, text := range texts {
			parsed = append(parsed, netip.MustParsePrefix(text))
		}
		return parsed
	})
}
