package secret

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	// pgpassCues are the usual ports of Postgres and its poolers, and the wildcard.
	pgpassCues      = []string{":5432:", ":5433:", ":5434:", ":5439:", ":6432:", ":6543:", ":25060:", ":26257:", ":*:"}
	pgpassHostBytes = ascii.Alnum("-._*/")
	// pgpassLine matches host:port:database:user:password.
	pgpassLine = lazyPattern(`^([\w.*/-]+):(?:\d{4,5}|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):((?:[^\s:"'\x60\\]|\\[:\\])+)(?:$|[\s"'\x60])`)
	// sourceFile matches the names that a search prints before a line's number.
	sourceFile = lazyPattern(`\.(?:go|[jt]sx?|py|rs|[ch]|cpp|java|rb|css|md|txt|log|json|ya?ml)$`)
)

// readPgpass reads the line of a Postgres password file whose port or database is at text[at].
func (s *scan) readPgpass(at int) {
	const longestHost, longestLine = 128, 400
	start := pgpassHostBytes.Start(s.text, at, longestHost)
	if ascii.At(s.text, start-1) == ':' && ascii.IsDigit(s.text[start]) {
		start = pgpassHostBytes.Start(s.text, start-1, longestHost)
	}
	if ascii.At(s.text, start-1) == ':' {
		return
	}
	line := s.text[start:min(len(s.text), start+longestLine)]
	found := pgpassLine().FindStringSubmatchIndex(line)
	if found == nil || sourceFile().MatchString(line[:found[3]]) {
		return
	}
	password := line[found[4]:found[5]]
	if !isPlaceholderPassword(password) && !strings.Contains(line[:found[4]], ":"+password+":") && (looksLikePassword(password) || isPlainWord(password)) {
		s.report(&hardcodedPassword, start+found[4], start+found[5], false, detectors.Signal{Name: "pgpass", Detail: "It ends a line of a Postgres password file."})
	}
}
