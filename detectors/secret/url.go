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
	authority := s.text[from:authorityBytes.End(s.text[:min(len(s.text), from+longestAuthority)], from)]
	sign := strings.LastIndexByte(authority, '@')
	if sign < 0 {
		// What is no port is a password, with a slash that should have been escaped.
		authority = slashedAuthority(s.text[from:min(len(s.text), from+longestAuthority)], authority)
		if sign = strings.LastIndexByte(authority, '@'); sign < 0 {
			return
		}
	}
	user, password, _ := strings.Cut(authority[:sign], ":")
	if password == "" && looksLikeKey(user, 20) {
		s.report(&urlPassword, from, from+len(user), false, detectors.Signal{Name: "url", Detail: "A random token stands in a URL's place for a user."})
	}
	if password == user || isPlaceholderPassword(password) || strings.ContainsAny(user, "?#,") {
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
	s.report(kind, from+len(user)+1, from+sign, proven, detectors.Signal{Name: "url", Detail: "It stands in a URL's place for a password."})
}

var slashedLogin = lazyPattern(`^[\w.-]*:(?:/|\d*[A-Za-z+])[\w+/=]{8,}@[\w.-]+`)

func slashedAuthority(rest, authority string) string {
	if !strings.Contains(authority, ":") || ascii.At(rest, len(authority)) != '/' {
		return ""
	}
	return slashedLogin().FindString(rest)
}

// readDSN reads the password of the MySQL data source name whose "@tcp(" is at text[at].
func (s *scan) readDSN(at int) {
	_, password, _ := strings.Cut(s.text[userInfoBytes.Start(s.text, at, 128):at], ":")
	if !isPlaceholderPassword(password) {
		s.report(&connectionString, at-len(password), at, false, detectors.Signal{Name: "url", Detail: "It stands in a data source name's place for a password."})
	}
}
