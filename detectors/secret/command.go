package secret

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// commandNames are the programs, calls and phrases that take a password without calling it one.
var commandNames = []string{"curl ", "mysql ", "mysqldump ", "mysqladmin ", "mariadb ", "sshpass ", "redis-cli ", " login -", "mongosh ", "sqlcmd ", "identified by ",
	".login(", "networkcredential(", "basicauth(", "-securestring ", "login:", "login is ", "login admin:", "login root:", "creds", "credentials:", "credentials are ",
	"htpasswd ", "ldapsearch ", "smbclient ", "zip -p", "sqlplus ", "oracle:thin:", "auth=(", "admin / ", "root / "}

var commandPassword = lazyPattern(`(?:curl` + otherArguments + `(?:-u ?|--user[ =])["']?[^\s:"']*:` +
	`|(?:mysql|mysqldump|mysqladmin|mariadb)` + otherArguments + `-p` +
	`|(?:sshpass|login|mongosh)` + otherArguments + `-p ?` +
	`|redis-cli` + otherArguments + `-a ` +
	`|(?:sqlcmd|zip)` + otherArguments + `-P ?` +
	`|ldapsearch` + otherArguments + `-w ?` +
	`|smbclient` + otherArguments + `-U ?[\w.\\/-]+%` +
	`|htpasswd -[a-zA-Z]*b[a-zA-Z]* (?:[\w./-]*[./][\w./-]* )?[\w.@-]+ ` +
	`|(?:\.login|NetworkCredential|BasicAuth|auth=)\([^,()\n]+, ?` +
	`|(?i:login|creds|credentials)(?::| is| are) [\w.@+-]+ / ` +
	`|(?i:identified by|-SecureString(?: -String)?) )` + `(?:"([^"\n]+)"|'([^'\n]+)'|(` + bareArgument + `))` +
	`|(?:sqlplus (?:-\w )?|oracle:thin:)\w+/([^\s@]+)@` +
	`|(?:admin|root) / (\w+[!#$%&*@]` + bareArgument + `|\w+\d[!#$%&*@])` +
	`|(?:login|creds|credentials):? [\w.@+-]+:(\w+[!#$%&*@][^\s"'\x60\\]*)`)

// bareArgument is a word without quotation marks around it, though it may have some inside.
const bareArgument = `[^\s"'\x60\\]+(?:["'\x60][\w#!$%&*@][^\s"'\x60\\]*)*`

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
			s.judgeArgument(value{start: at + groups[i], end: at + groups[i+1], quoted: strings.ContainsAny(window[groups[i]-1:groups[i]], `"'`)})
		}
	}
}

func (s *scan) judgeArgument(v value) {
	v = s.unmasked(v)
	if password := s.text[v.start:v.end]; !isPlaceholderPassword(password) && (v.quoted || looksLikePassword(password)) {
		s.report(&hardcodedPassword, v.start, v.end, false, detectors.Signal{Name: "command", Detail: "It stands where a command or login takes a password."})
	}
}

// passwordReaders mark the commands that take a password on their standard input.
var passwordReaders = []string{"sudo -s", "--password-stdin", "chpasswd", "passwd --stdin"}

var echoed = lazyPattern(`(?:echo(?: -n)?|printf(?: ['"]?%s['"]?)?) (?:"([^"\n]+)"|'([^'\n]+)'|([^\s"']+)) ?\|[^|\n]*$`)

// readPiped reads what is echoed into the command at text[at].
func (s *scan) readPiped(at int) {
	from := max(0, at-160)
	if !strings.Contains(s.text[from:at], "|") || strings.HasPrefix(s.text[at:], "sudo -s") {
		return
	}
	if groups := echoed().FindStringSubmatchIndex(s.text[from:at]); groups != nil {
		start, end := max(groups[2], groups[4], groups[6]), max(groups[3], groups[5], groups[7])
		if strings.HasPrefix(s.text[at:], "chpasswd") {
			start += strings.IndexByte(s.text[from+start:from+end], ':') + 1
		}
		s.judgeArgument(value{start: from + start, end: from + end})
	}
}

var sessionCookie = lazyPattern(`(?i)(?:sess[\w-]*|sid|auth[\w-]*|login|remember[\w-]*)=([\w.%+/=:-]{16,})`)

// readCookies reads the cookies that keep a user signed in, in the header at text[at].
func (s *scan) readCookies(at int) {
	if at < s.cookiesRead {
		return
	}
	header, _, _ := strings.Cut(s.text[at:min(len(s.text), at+longestValue)], "\n")
	s.cookiesRead = at + len(header)
	for _, groups := range sessionCookie().FindAllStringSubmatchIndex(header, -1) {
		if looksLikeKey(header[groups[2]:groups[3]], 16) {
			s.report(&hardcodedSecret, at+groups[2], at+groups[3], false, detectors.Signal{Name: "cookie", Detail: "It is the value of a session cookie."})
		}
	}
}
