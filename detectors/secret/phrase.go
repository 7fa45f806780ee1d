package secret

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	// phrase matches words up to the end of a line or clause.
	phrase = lazyPattern(`^([\pL\d][\pL\d!?#@$%&*'-]*(?: [\pL\d][\pL\d!?#@$%&*'-]*){1,7})(?:[.,;]?(?:$|[\r\n"]|\\n)|[.,;] | [(#|—–-])`)
	// appPassword matches the four groups of letters that mail providers issue.
	appPassword = lazyPattern(`^[a-z]{4}(?: [a-z]{4}){3}\b`)
	seedPhrase  = lazyPattern("^(?i:[a-z]+[ _]phrase|mnemonic)[\"'*]*(?: ?[:=]| is:?)[\\s\"'`*]*((?:[a-z]{3,8} ){11,23}[a-z]{3,8})\\b")

	isRemarkWord = wordSet(`a an the is are was be been not no in on at to for from of by with via and or if as it its this that
		see ask use used uses using same must should can will may only when until since after before per each every
		stored kept saved set sent shared expires expired rotated rotate changed needed required optional none
		min max minimum maximum least characters chars digits letters long days password passphrase vault manager your enter`)
	isProgram = wordSet(`npm npx pnpm yarn bun deno node go cargo make just task python python3 pip uv poetry pytest flask alembic
		ruby rails rake bundle php composer java mvn gradle dotnet mix docker podman kubectl helm terraform ansible git gh aws
		psql pgcli createdb dropdb mysql mariadb mongosh prisma flyway restic borg ssh sshpass curl sh bash sudo env exec`)
)

// wholePhrase extends an assigned value to the words after it, if together they are one password.
func (s *scan) wholePhrase(l label, v value) (value, bool) {
	if l.kind != passwordLabel || l.vague || v.quoted || v.inSentence || ascii.At(s.text, v.end) != ' ' {
		return v, false
	}
	first, rest := s.text[v.start:v.end], s.text[v.start:min(len(s.text), v.start+128)]
	if groups := appPassword().FindString(rest); groups != "" && oddness(groups) >= 0.3 {
		return value{start: v.start, end: v.start + len(groups)}, true
	}
	found := phrase().FindStringSubmatch(rest)
	if found == nil || oddness(first) >= 0.4 || isPlaceholderPassword(found[1]) || jargon().MatchString(first) {
		return v, false
	}
	words := strings.Fields(found[1])
	whole := value{start: v.start, end: v.start + len(found[1])}
	switch {
	case len(words) < 3, slices.ContainsFunc(words, func(word string) bool { return isRemarkWord(ascii.Lower(word)) }):
		return v, false
	case !slices.ContainsFunc(words, func(word string) bool { return ascii.IsLower(word[0]) }) && ascii.Has(found[1], ascii.IsDigit):
		return whole, true
	case s.text[v.start-1] == '=' && (isProgram(words[1]) || strings.Contains(words[1], "-") || !startsLine(s.text, l.start) && ascii.At(s.text, l.start-1) != '"'):
		return v, false // A command follows the variable.
	}
	return whole, looksLikePassword(first) || l.has("passphrase") && len(words) >= 4 && len(first) < len(found[1])/2
}

// readSeedPhrase reads the twelve to twenty-four words that recover a wallet.
func (s *scan) readSeedPhrase(at int) {
	found := seedPhrase().FindStringSubmatchIndex(s.text[at:min(len(s.text), at+260)])
	if found == nil {
		return
	}
	// No list of seed words has these, and hardly a sentence of that length lacks them.
	if start, end := at+found[2], at+found[3]; !slices.ContainsFunc(strings.Fields(s.text[start:end]), isGlueWord) {
		s.report(&hardcodedSecret, start, end, false, detectors.Signal{Name: "label", Detail: "The words are called a recovery phrase."})
	}
}

var isGlueWord = wordSet(`the and for are was not with from your their which should`)

var pin = lazyPattern(`^PIN(?: code)?(?:[:=]| is)[ *"'\x60]*(\d{4,8})(?:$|[\s"'\x60*,;)\\]|\.(?:$|\D))`)

func (s *scan) readPIN(at int) {
	if found := pin().FindStringSubmatchIndex(s.text[at:min(len(s.text), at+32)]); found != nil && !ascii.IsAlnum(ascii.At(s.text, at-1)) &&
		!isStockPassword(s.text[at+found[2]:at+found[3]]) {
		s.report(&hardcodedPassword, at+found[2], at+found[3], false, detectors.Signal{Name: "label", Detail: "The number is called a PIN."})
	}
}
