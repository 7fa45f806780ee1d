package secret

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// commandNames are the programs, calls and phrases that take a password without calling it one.
var commandNames = []string{"curl ", "mysql ", "mysqldump ", "mysqladmin ", "mariadb ", "sshpass ", "redis-cli ", " login -", "mongosh ", "sqlcmd ", "identified by ",
	".login(", "networkcredential(", "basicauth(", "-securestring ", "login:", "login is ", "creds", "credentials:", "credentials are "}

var commandPassword = lazyPattern(`(?:curl` + otherArguments + `(?:-u ?|--user[ =])["']?[^\s:"']*:` +
	`|(?:mysql|mysqldump|mysqladmin|mariadb)` + otherArguments + `-p` +
	`|(?:sshpass|login|mongosh)` + otherArguments + `-p ?` +
	`|redis-cli` + otherArguments + `-a ` +
	`|sqlcmd` + otherArguments + `-P ?` +
	`|(?:\.login|NetworkCredential|BasicAuth)\([^,()\n]+, ?` +
	`|(?i:login|creds|credentials)(?::| is| are) [\w.@+-]+ / ` +
	`|(?i:identified by|-SecureString(?: -String)?) )` + `(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'\x60\\]+))`)

const otherArguments = ` (?:(?:[^\n|;]|\\\r?\n)*?\s)??`

// readCommand reads the passwords of the commands that start at or soon after text[at].
func (s *scan) readCommand(at int) {
	const longestCommand = 400
	if at < s.commandsRead {
		return
	}
	s.commandsRead = at + longestCommand
	window := s.text[at:min(len(s.text), at+2*longestCommand)]
	for _, groups := range commandPassword().FindAllStringSubmatchIndex(window, -1) {
		for i := 2; i < len(groups); i += 2 {
			if groups[i] < 0 {
				continue
			}
			password := window[groups[i]:groups[i+1]]
			if !isPlaceholderPassword(password) && (looksLikePassword(password) || strings.ContainsAny(window[groups[i]-1:groups[i]], `"'`)) {
				s.report(&hardcodedPassword, at+groups[i], at+groups[i+1], false, detectors.Signal{Name: "command", Detail: "It stands where a command or login takes a password."})
			}
		}
	}
}
