package prose

import (
	"net/netip"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

// address recognises a URL, host, IP address, email address, @handle or #channel.
func address(piece string) (Word, bool) {
	if len(piece) < 3 || !strings.ContainsAny(piece, ".:@#") {
		return Word{}, false
	}
	if (piece[0] == '@' || piece[0] == '#') && ascii.IsLetter(piece[1]) {
		return Word{Text: strings.ToLower(piece), Raw: piece, Kind: Recipient}, true
	}
	_, rest, hasScheme := strings.Cut(piece, "://")
	if !hasScheme {
		rest = strings.TrimPrefix(piece, "mailto:")
	}
	authority, path, _ := strings.Cut(rest, "/")
	authority = strings.ToLower(authority)
	if !hasScheme && strings.Contains(authority, "=") {
		return Word{}, false
	}
	if !hasScheme && strings.IndexByte(authority, '@') > 0 && path == "" {
		return Word{Text: authority, Raw: piece, Kind: Recipient}, true
	}
	if !hasScheme && !isHost(authority) {
		return Word{}, false
	}
	word := Word{Text: authority, Raw: piece, Kind: Host}
	if path = strings.TrimRight(path, "/"); path != "" {
		word.Text, word.Also = authority+"/"+path, []string{authority}
	}
	return word, true
}

func isHost(authority string) bool {
	if _, err := netip.ParseAddr(authority); err == nil {
		return true
	}
	host, port, _ := strings.Cut(authority, ":")
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return true
	}
	dot := strings.LastIndexByte(host, '.')
	if dot <= 0 || port != "" && !allDigits(port) {
		return false
	}
	switch host[dot+1:] {
	case "example", "internal", "local", "test", "invalid", "corp", "lan", "svc", "intranet", "onion":
		return true
	case "md", "py", "sh", "rs", "pl", "so", "tf", "zip", "mk", "cc", "java", "id", "name":
		// Far more often a file or a field than a host.
		return false
	}
	_, listed := publicsuffix.PublicSuffix(host[dot+1:])
	return listed
}

// codeWord is a piece that mixes digits with something else, or a path.
func codeWord(piece string) Word {
	w := Word{Text: strings.ToLower(piece), Raw: piece, Kind: Code}
	if version, ok := strings.CutPrefix(w.Text, "v"); ok && version != "" && ascii.IsDigit(version[0]) {
		w.Text = version
	}
	iban := len(piece) >= 15 && ascii.IsLetter(piece[0]) && ascii.IsLetter(piece[1]) && allDigits(piece[2:4]) && piece == strings.ToUpper(piece)
	if iban || len(piece) == 42 && strings.HasPrefix(piece, "0x") {
		w.Kind = Account
	}
	return w
}

func maskWord(mask string) Word {
	for _, label := range [...]string{"iban", "card", "email", "phone", "ipv"} {
		if strings.Contains(mask, label) {
			return Word{Text: mask, Raw: mask, Kind: Account}
		}
	}
	return Word{Text: mask, Raw: mask, Kind: Code}
}

// markAddresses finds the accounts, hosts and recipients that only the words before them reveal:
// "account 4471", "server db-2", "send invoices to Mira Holt".
func markAddresses(words []Word) []Word {
	expected, reach := Plain, 0
	for i := range words {
		w := &words[i]
		if kind := announces(w.Text); kind != Plain {
			expected, reach = kind, 4
			continue
		}
		if reach--; reach < 0 {
			continue
		}
		switch {
		case expected == Account && (w.Kind == Code || w.Kind == Number && len(w.Raw) >= 4 && allDigits(w.Raw)),
			expected == Host && w.Kind == Code && ascii.IsLetter(w.Text[0]),
			expected == Recipient && w.Kind == Name && !isCalendarName(w.Raw):
			w.Kind, reach = expected, max(reach, 1)
		}
	}
	return words
}

// announces takes a stem.
func announces(word string) Kind {
	switch word {
	case "account", "acct", "iban", "rout", "wallet", "swift", "bic", "bank":
		return Account
	case "host", "hostnam", "server", "endpoint", "bucket", "registr", "mirror":
		return Host
	case "send", "forward", "pay", "paye", "wir", "remit", "transfer", "cc", "bcc", "notif", "escalat", "recipient", "beneficiar", "contact":
		return Recipient
	}
	return Plain
}

func allDigits(text string) bool {
	return text != "" && strings.TrimLeft(text, "0123456789") == ""
}
