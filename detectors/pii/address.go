package pii

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	mailboxBytes = ascii.Alnum("._%+-")
	domainBytes  = ascii.Alnum(".-")
	hexBytes     = ascii.Of("0123456789abcdefABCDEF")
	ipv6Bytes    = ascii.Of("0123456789abcdefABCDEF:.")

	// An "@" also joins a picture to its scale, and a package to its file.
	fileEndings = []string{"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "ts", "css", "json", "md", "go", "service", "tgz"}
	// These mailboxes are nobody's.
	stockMailboxes = []string{"git", "noreply", "no-reply", "user", "username", "you", "your", "your.email", "youremail", "foo"}
)

func (s *scan) readEmails() {
	for at := 0; ; at++ {
		distance := strings.IndexByte(s.text[at:], '@')
		if distance < 0 {
			return
		}
		at += distance
		start := mailboxBytes.Start(s.text, at, 64)
		start = min(at, start+max(0, escapeWidth(s.text, start-1)-1))
		for start < at && !ascii.IsAlnum(s.text[start]) {
			start++
		}
		domain := strings.TrimRight(s.text[at+1:domainBytes.End(s.text, at+1)], ".-")
		ending := ascii.Lower(domain[strings.LastIndexByte(domain, '.')+1:])
		if start == at || len(ending) < 2 || len(ending)+1 >= len(domain) || ascii.Has(ending, func(c byte) bool { return !ascii.IsLetter(c) }) ||
			slices.Contains(fileEndings, ending) || slices.Contains(stockMailboxes, ascii.Lower(s.text[start:at])) || inURLAuthority(s.text, start) {
			continue
		}
		end := at + 1 + len(domain)
		s.report(&email, start, end, ascii.Lower(s.text[start:end]), false, formatSignal)
	}
}

// inURLAuthority reports whether text[at] starts the user or password of a URL.
func inURLAuthority(text string, at int) bool {
	if ascii.At(text, at-1) == ':' {
		at = mailboxBytes.Start(text, at-1, 64)
	}
	return strings.HasSuffix(text[:at], "://")
}

func (s *scan) readIPv6() {
	const firstGroup, longest = 4, 45
	for at := 0; ; at++ {
		distance := strings.IndexByte(s.text[at:], ':')
		if distance < 0 {
			return
		}
		// Every range that is given to hosts starts with four digits, which slices and scopes do not.
		at += distance
		start := at - firstGroup
		if start < 0 || !hexBytes.All(s.text[start:at]) || ascii.IsAlnum(s.before(start)) {
			continue
		}
		at = ipv6Bytes.End(s.text, at) - 1
		written := strings.TrimRight(s.text[start:at+1], ".:")
		if len(written) > longest || ascii.IsAlnum(ascii.At(s.text, start+len(written))) || !ascii.Has(written, ascii.IsDigit) {
			continue
		}
		if address, err := netip.ParseAddr(written); err == nil && address.IsGlobalUnicast() {
			s.report(&ipv6, start, start+len(written), address.String(), false, formatSignal)
		}
	}
}

// readIPv4 reads the address, if any, that starts at text[start], and returns where it ends.
func (s *scan) readIPv4(start int) (end int, ok bool) {
	written := strings.TrimRight(s.text[start:dottedBytes.End(s.text[:min(len(s.text), start+18)], start)], ".")
	if strings.Count(written, ".") != 3 {
		return 0, false
	}
	address, err := netip.ParseAddr(written)
	if end = start + len(written); err != nil {
		return 0, false
	}
	if address.IsGlobalUnicast() && address.As4()[0] != 255 && address.As4()[0] != 0 && !ascii.IsLetter(ascii.At(s.text, end)) &&
		!hasWord(s.text[max(0, start-12):start], []string{"version", "section", "§", "release", "chrome/", "oid", "=="}) {
		s.report(&ipv4, start, end, written, false, formatSignal)
	}
	return end, true
}

var dottedBytes = ascii.Of("0123456789.")
