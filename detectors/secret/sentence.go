package secret

import (
	"strings"
	"unicode/utf8"

	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	introducesValue = wordSet(`is was to be now as becomes became remains reads still are use ist lautet est es é è это - – — = : ->`)
	changesSubject  = wordSet(`commit id hash sha digest fingerprint checksum ticket issue version named called stored kept saved
		file path prompt field form page screen dialog username policy length algorithm but if when because`)
	// cjkCopulas tie a label to its value in Chinese, Japanese and Korean.
	cjkCopulas = []string{"是", "为", "為", "は", "는", "은"}
)

// readSentence finds the value in "the password for billing is X" and in "use X as the password".
func (s *scan) readSentence(l label) {
	if !s.readAfter(l) {
		s.readBefore(l)
	}
}

func (s *scan) readAfter(l label) bool {
	const mostWords, reach = 9, 96
	near := s.text[:min(len(s.text), l.end+reach)]
	at := nameCloserBytes.End(near, l.end)
	if l.foreign {
		for _, copula := range cjkCopulas {
			if strings.HasPrefix(near[at:], copula) {
				at += len(copula)
				return s.judgeWord(l, blankBytes.End(near, at+len(operatorAt(near[at:]))), true)
			}
		}
	}
	introduced, direct := strings.HasPrefix(near[l.end:], "'s "), true
	if introduced || ascii.At(near, at) == ',' {
		at++
	}
	for count := 0; count < mostWords && ascii.At(near, at) == ' '; count++ {
		at = blankBytes.End(near, at)
		if ascii.At(near, at) == '(' && s.judgeWord(l, at+1, false) || introduced && s.judgeWord(l, at, direct) {
			return true
		}
		end := at
		for end < len(near) && near[end] > ' ' {
			end++
		}
		word := ascii.Lower(near[at:end])
		if word == "" || changesSubject(strings.TrimRight(word, ":,")) || strings.ContainsAny(word[len(word)-1:], ".;?!\"{}=") && word != "=" {
			break
		}
		introduced = introducesValue(word) || word[len(word)-1] == ':'
		direct = word == "is" || word == "is:" || word == "was"
		at = end
	}
	if introduced && endsLine(s.text, at) {
		v, ok := s.valueBelow(at, l)
		return ok && s.judge(l, v)
	}
	return false
}

// judgeWord judges the word at text[at]. Quotation marks right after "is" make it a literal.
func (s *scan) judgeWord(l label, at int, afterIs bool) bool {
	v := s.valueAt(at, l.kind == passwordLabel)
	v.inSentence, v.certain = true, afterIs && v.quoted && s.text[v.start-1] != '`'
	return s.judge(l, v)
}

func (s *scan) readBefore(l label) {
	const reach, longestWord = 48, 256
	from := max(0, l.start-reach)
	before := s.text[from:l.start]
	link := max(strings.LastIndex(before, " as "), strings.LastIndex(before, " is the "), strings.LastIndex(before, " is my "), strings.LastIndex(before, " is our "))
	if link < 0 || strings.ContainsAny(before[link:], "\n.,;:") || strings.Count(before[link:], " ") > 6 {
		return
	}
	end := from + link
	start := end
	for start > max(0, end-longestWord) && s.text[start-1] > ' ' && s.text[start-1] < utf8.RuneSelf {
		start--
	}
	if v := s.valueAt(start, l.kind == passwordLabel); v.end <= end && v.end >= end-1 {
		v.inSentence = true
		s.judge(l, v)
	}
}
