package secret

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	// holderField matches, up to its string, a field in which stores keep what a name stands for.
	holderField = lazyPattern(`["'](?i:value|content|text|data|memory|observations|to|secretstring)["'] ?:\s*\[?\s*["']`)
	listItem    = lazyPattern(`^\s*[\[,]\s*["']`)
	mapOpening  = lazyPattern(`^["']\s*:\s*\{`)
	// mapMember matches a member's name, up to its string.
	mapMember = lazyPattern(`^,?\s*["']([\w./ -]+)["']\s*:\s*["']`)
	// nameStringBytes are what a name written as a string holds.
	nameStringBytes = ascii.Alnum("_-./: ")
)

// readNested finds a label's value in the JSON around it: in {"password": {"value": …}}, in
// {"passwords": […]}, and in any field order of {"name": "db password", "observations": […]}.
func (s *scan) readNested(l label) bool {
	const reach, longestName = 320, 48
	quote := ascii.At(s.text, l.end)
	if quote != '"' && quote != '\'' || l.vague && !l.has("passwords") || ascii.At(s.text, nameStringBytes.Start(s.text, l.start, longestName)-1) != quote {
		return false
	}
	from, to := l.end+1, min(len(s.text), l.end+reach)
	if end := strings.IndexByte(s.text[from:to], '}'); end >= 0 {
		to = from + end
	}
	if after := strings.TrimLeft(s.text[from:to], " "); strings.HasPrefix(after, ":") {
		from = to - len(strings.TrimLeft(after, ": "))
		if ascii.At(s.text, from) != '{' {
			return s.readList(l, from)
		}
	} else if start := strings.LastIndexAny(s.text[max(0, l.start-reach):l.start], "{}"); start >= 0 {
		from = max(0, l.start-reach) + start
	}
	for _, field := range holderField().FindAllStringIndex(s.text[from:to], 4) {
		if s.judge(l, s.valueAt(from+field[1]-1, true)) {
			return true
		}
	}
	return false
}

// readNamedSecrets judges each string of {"secrets": {"NAME": …}}, whatever its name.
func (s *scan) readNamedSecrets(l label) (found bool) {
	const reach = 128
	if l.kind != keyLabel || !l.has("secrets") && (l.vague || !l.has("keys")) || describesSecret(l.words[len(l.words)-1]) {
		return false
	}
	opening := mapOpening().FindString(s.text[l.end:min(len(s.text), l.end+reach)])
	l.vague = false
	for at := l.end + len(opening); opening != ""; {
		member := mapMember().FindStringSubmatch(s.text[at:min(len(s.text), at+reach)])
		if member == nil {
			break
		}
		v := s.valueAt(at+len(member[0])-1, true)
		if !v.quoted {
			break
		}
		describes := slices.ContainsFunc(splitName(member[1]), func(word string) bool { return describesSecret(word) || makesPublic(word) })
		if text := s.text[v.start:v.end]; !describes && !isUUID(text) && looksLikeKey(text, 20) && !strings.ContainsAny(text, ":/") {
			// The members' own labels are still to be read.
			read := s.labelsRead
			found = s.judge(l, v) || found
			s.labelsRead = read
		}
		at = v.end + 1
	}
	return found
}

// readList judges each string of the list that opens at text[at].
func (s *scan) readList(l label, at int) (found bool) {
	for at < len(s.text) && (found || s.text[at] == '[') {
		lead := listItem().FindString(s.text[at:min(len(s.text), at+64)])
		if lead == "" {
			break
		}
		v := s.valueAt(at+len(lead)-1, true)
		if !v.quoted || !s.judge(l, v) {
			break
		}
		found, at = true, v.end+1
		s.labelsRead = max(s.labelsRead, v.end)
	}
	return found
}
