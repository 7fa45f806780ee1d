package secret

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	schemeBytes    = ascii.Alnum("+")
	authorityBytes = ascii.Alnum("-._~%!$&*+,;=:@^#?(){}[]<>|")
	hostBytes      = ascii.Alnum("-._")
	userInfoBytes  = ascii.Alnum("-._~%!$&*+:^#")

	isDatabaseScheme = wordSet(`postgres postgresql mysql mariadb mongodb redis rediss valkey amqp amqps mssql sqlserver oracle
		clickhouse cockroachdb cassandra couchbase neo4j bolt nats kafka snowflake redshift db2`)
)

// readURL reads the password in the URL whose "://" is at text[at].
func (s *scan) readURL(at int) {
	const longestAuthority = 400
	from := at + len("://")
	rest := s.text[from:min(len(s.text), from+longestAuthority)]
	authority := rest[:authorityBytes.End(rest, 0)]
	if strings.Contains(authority, ":") && ascii.At(rest, len(authority)) > ' ' {
		// What is no port is a password, with characters that should have been escaped.
		if login := unescapedLogin(rest, authority); len(login) > len(authority) {
			authority = login
		}
	}
	sign := strings.LastIndexByte(authority, '@')
	if sign < 0 {
		return
	}
	user, password, _ := strings.Cut(authority[:sign], ":")
	if password == "" && looksLikeKey(user, 20) {
		s.report(&urlPassword, from, from+len(user), false, detectors.Signal{Name: "url", Detail: "A random token stands in a URL's place for a user."})
	}
	v := s.unmasked(value{start: from + sign - len(password), end: from + sign})
	if v.end > from+sign {
		v.end = max(v.start, from+sign)
	}
	if password = s.text[v.start:v.end]; password == user || isPlaceholderPassword(password) || strings.ContainsAny(user, "?#,") {
		return
	}
	kind := &urlPassword
	if scheme, _, _ := strings.Cut(s.text[schemeBytes.Start(s.text, at, 32):at], "+"); isDatabaseScheme(ascii.Lower(scheme)) {
		kind = &connectionString
	}
	host := authority[sign+1 : hostBytes.End(authority, sign+1)]
	random := len(password) >= 12 && looksRandom(password)
	if strings.Contains(host, "example") && !random {
		return
	}
	proven := random && host != "localhost" && host != "127.0.0.1"
	s.report(kind, v.start, v.end, proven, detectors.Signal{Name: "url", Detail: "It stands in a URL's place for a password."})
}

var (
	// oddLogin matches a login whose password holds a slash, a quotation mark or another alphabet's letters.
	oddLogin = lazyPattern(`^[\w.-]*:(?:/|\d*[^\d\s/"'\x60\\,;)\]?#<$\x{2000}-\x{ffff}-])(?:[^\s"'\x60\\]|["'\x60][\w#!$%&*]){7,}@[\w.-]+`)
	// hostThenPath matches a login that is whole before its path, which may have an "@" of its own.
	hostThenPath = lazyPattern(`^[^/]*@(?:[\w-]*[.:][\w.:-]+|[\w-]+(?:/[a-z\d_./-]*)?(?:$|[^\w./-]))`)
)

func unescapedLogin(rest, authority string) string {
	if !strings.Contains(rest, "@") || strings.Contains(authority, "@") && hostThenPath().MatchString(rest) {
		return ""
	}
	if login := oddLogin().FindString(rest); !strings.Contains(login, "://") {
		return login
	}
	return ""
}

// readDSN reads the password of the MySQL data source name whose "@tcp(" is at text[at].
func (s *scan) readDSN(at int) {
	_, password, _ := strings.Cut(s.text[userInfoBytes.Start(s.text, at, 128):at], ":")
	if !isPlaceholderPassword(password) {
		s.report(&connectionString, at-len(password), at, false, detectors.Signal{Name: "url", Detail: "It stands in a data source name's place for a password."})
	}
}
