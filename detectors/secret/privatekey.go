package secret

import (
	"encoding/base64"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	keyHeader  = lazyPattern(`(?i)^-{2,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{2,5}`)
	keyFooter  = lazyPattern(`(?i)^-{2,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{2,5}`)
	dashBytes  = ascii.Of("-")
	pemBytes   = ascii.Alnum("+/=")
	keyEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\n", `\/`, "/")
)

// readPrivateKey reads a key block, whether its lines are whole, joined, quoted or cut short.
func (s *scan) readPrivateKey(at int) {
	const longestMarker, longestKey, shortestBody = 72, 16 << 10, 60
	start := dashBytes.Start(s.text, at, 3)
	header := keyHeader().FindString(s.text[start:min(len(s.text), start+longestMarker)])
	if header == "" {
		return
	}
	from := start + len(header)
	inside, end := s.text[from:min(len(s.text), from+longestKey)], 0
	if dashes := strings.Index(inside, "----"); dashes >= 0 {
		if footer := keyFooter().FindString(inside[dashes:min(len(inside), dashes+longestMarker)]); footer != "" {
			end = from + dashes + len(footer)
		}
		inside = inside[:dashes]
	}
	if end == 0 {
		inside = inside[:bodyEnd(inside)]
		end = from + len(inside)
	}
	body := keyBody(keyEscapes.Replace(inside))
	if len(body) < shortestBody || !hasRandomStretch(body) || ascii.Entropy(body) < 3.5 {
		return
	}
	signal, proven := detectors.Signal{Name: "format", Detail: "Base64 follows a private key's header."}, opensAsKey(body)
	if proven {
		signal.Detail = "Its body decodes to the structure of a key."
	}
	s.report(&privateKey, start, end, proven, signal)
}

// bodyEnd is where the base64 lines of a block without a footer stop.
func bodyEnd(inside string) int {
	const firstGap, laterGap = 120, 12
	last, gap := 0, firstGap
	for start, end := pemBytes.NextRun(inside, 0, shortestRun); start >= 0 && start-last <= gap; start, end = pemBytes.NextRun(inside, end, shortestRun) {
		if last = end; end-start >= 40 {
			gap = laterGap
		}
	}
	return last
}

// keyBody joins a block's long base64 lines, leaving out its headers and quoting.
func keyBody(inside string) string {
	var body strings.Builder
	for start, end := pemBytes.NextRun(inside, 0, 40); start >= 0; start, end = pemBytes.NextRun(inside, end, shortestRun) {
		body.WriteString(inside[start:end])
	}
	return body.String()
}

// opensAsKey reports whether base64 begins as a key does in DER, OpenSSH's format or OpenPGP's.
func opensAsKey(body string) bool {
	head, err := base64.StdEncoding.DecodeString(body[:24])
	if err != nil || len(head) < 16 {
		return false
	}
	if head[0] == 0x30 {
		first := head[2]
		if head[1] == 0x81 || head[1] == 0x82 {
			first = head[2+head[1]&3]
		}
		return first == 0x02 || first == 0x30
	}
	return strings.HasPrefix(string(head), "openssh-key-v1") || head[0] == 0x94 || head[0] == 0x95 || head[0] == 0xC5
}
