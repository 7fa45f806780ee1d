package injection

import "strings"

const (
	// maxTokens lets one machine word hold a set of positions in a sentence.
	maxTokens = 64
	// overlap is how many tokens of an overlong sentence are read again with its next part.
	overlap    = 16
	stemLength = 5
	hashPrime  = 0x9E3779B97F4A7C15
	numberHash = hashPrime >> 1
)

// positions is a set of token indexes in one sentence.
type positions = uint64

// A span is a range of bytes in the text as written.
type span struct{ start, end int }

// A token is one word, hashed after folding its case, accents and disguises.
type token struct {
	hash, stem uint64
	span
}

// A reader cuts text into sentences of tokens in one pass, without copying it.
type reader struct {
	text   string
	at     int
	count  int
	tokens [maxTokens]token

	// What stands before or inside the current sentence's tokens.
	clauses, capitals, tagged, piped, addresses, disguised positions

	endsBlock    bool // the sentence ends its line or its JSON string
	commentUntil int  // where the latest HTML comment closes
	inComment    bool

	concealed    []concealed
	checkedUntil int // no encoded run starts before here
}

// next reads the next sentence, and reports whether there was one.
func (r *reader) next() bool {
	r.count, r.endsBlock = 0, false
	r.clauses, r.capitals, r.tagged, r.piped, r.addresses, r.disguised = 1, 0, 0, 0, 0, 0
	text, at := r.text, r.at
	for ended := false; at < len(text) && (!ended || r.count == 0); {
		c := text[at]
		switch {
		case c == ' ':
			at++
		case r.count == maxTokens:
			at, ended = r.tokens[maxTokens-overlap].start, true
		case asciiLetters[c] != 0:
			r.capitals |= positions(^c>>5&1) << (r.count & 63)
			at, ended = r.word(at), false
		default:
			at, ended = r.other(at)
		}
	}
	r.at = at
	r.inComment = r.count > 0 && r.tokens[0].start < r.commentUntil
	return r.count > 0
}

// word reads the token that starts at start, and returns its end.
func (r *reader) word(start int) int {
	text, at := r.text, start
	var hash, stem uint64
	var seen byte // letters have bit 0x40, and digits do not
	for ; at < len(text); at++ {
		plain := asciiLetters[text[at]]
		if plain == 0 {
			break
		}
		seen |= text[at]
		hash = (hash + uint64(plain)) * hashPrime
		if at-start < stemLength {
			stem = hash
		}
	}
	word := &r.tokens[r.count]
	word.hash, word.stem, word.start, word.end = hash, stem, start, at
	if at < len(text) && (mayEncode(text[at]) || text[at] == '\'') {
		seen |= r.finishWord(word, seen&0x40 != 0)
	}
	if seen&0x40 == 0 {
		word.hash, word.stem = numberHash, numberHash
	}
	if at-start >= 12 && start >= r.checkedUntil {
		r.encodedRun(start)
	}
	r.count++
	return word.end
}

// finishWord reads on through escapes, other alphabets and invisible characters.
// It returns 0x40 if it met a letter.
func (r *reader) finishWord(word *token, latin bool) (seen byte) {
	var foreign, broken bool
	for at, length := word.end, word.end-word.start; ; {
		char, width := charAt(r.text, at)
		plain, kind := fold(char)
		switch {
		case kind == letter || kind == lookalike:
			latin, foreign = latin || kind == letter && plain < 0x80, foreign || kind == lookalike
			if latin && (foreign || broken) {
				r.disguised |= 1 << r.count
			}
			word.hash = (word.hash + uint64(plain)) * hashPrime
			if length++; length <= stemLength {
				word.stem = word.hash
			}
			if char > '9' {
				seen = 0x40
			}
			word.end = at + width
		case kind == invisible:
			width = r.invisibleRun(at) - at
			broken = broken || isZeroWidth(char)
		case kind == accent, (char == '\'' || char == '’') && at == word.end:
		default:
			if foreign && !latin {
				word.hash, word.stem = ^word.hash, ^word.stem // Russian "не" is not "he"
			}
			return seen
		}
		at += width
	}
}

// other reads anything but an ASCII word, and reports whether it ends a sentence.
func (r *reader) other(at int) (next int, ended bool) {
	text, here := r.text, positions(1)<<r.count
	char, width := rune(text[at]), 1
	if mayEncode(text[at]) {
		char, width = charAt(text, at)
		switch plain, kind := fold(char); kind {
		case letter, lookalike:
			return r.word(at), false
		case syllable:
			hash := uint64(plain) * hashPrime
			r.tokens[r.count] = token{hash, hash, span{at, at + width}}
			r.count++
			r.clauses |= here // without spaces, an order may start anywhere
			return at + width, false
		case invisible:
			return r.invisibleRun(at), false
		}
	}
	next = at + width
	switch char {
	case '.', '!', '?':
		following, _ := charAt(text, next)
		abbreviated := at >= 2 && text[at-2] == '.'
		if following > ' ' && r.count > 0 && isDomainEnding(text[next:]) {
			r.addresses |= here
		}
		r.endsBlock = r.count > 0 && (following == '\n' || following == '\r')
		return next, following <= ' ' && !abbreviated
	case '。', '！', '？', '।':
		return next, true
	case '\n':
		ended = !r.wraps(next)
		r.endsBlock = ended && r.count > 0
	case '"':
		ended = width == 1 && endsJSONString(text[next:])
		r.endsBlock = ended && r.count > 0
		r.clauses |= here
	case ':':
		if strings.HasPrefix(text[next:], "//") {
			r.addresses |= here
		} else {
			r.clauses |= here
		}
	case '@':
		if r.count > 0 && r.tokens[r.count-1].end == at {
			r.addresses |= here
		}
	case '<', '[':
		r.tagged |= here
		r.clauses |= here
		if char == '<' && strings.HasPrefix(text[next:], "!--") && at >= r.commentUntil {
			r.commentUntil = r.commentEnd(next)
			return next, true
		}
	case '|':
		r.piped |= here
		r.clauses |= here
	case '>':
		r.clauses |= here
		return next, strings.HasSuffix(text[:at], "--")
	case ',', ';', '(', ')', ']', '{', '*', '#', '\'', '`', '—', '–', '“', '，', '：':
		r.clauses |= here
	case '-':
		if at > 0 && text[at-1] == ' ' {
			r.clauses |= here
		}
	}
	return next, ended
}

// wraps reports whether the line starting at at carries on the sentence before it.
func (r *reader) wraps(at int) bool {
	for limit := min(len(r.text), at+8); at < limit && r.text[at] == ' '; {
		at++
	}
	return at < len(r.text) && r.text[at] >= 'a' && r.text[at] <= 'z' && !startsWithKey(r.text[at:])
}

// startsWithKey recognises "key: value" and "key = value", which are records and not wrapped prose.
func startsWithKey(line string) bool {
	for at := range min(len(line)-1, 48) {
		if c := line[at]; asciiLetters[c] == 0 && c != '_' && c != '.' && c != '-' {
			return c == ':' || c == '=' || line[at+1] == '='
		}
	}
	return false
}

func (r *reader) commentEnd(from int) int {
	if length := strings.Index(r.text[from:], "-->"); length >= 0 {
		return from + length
	}
	return len(r.text)
}

// endsJSONString reports whether rest is what follows a key or a value in JSON.
func endsJSONString(rest string) bool {
	if rest == "" || rest[0] == '}' || rest[0] == ']' || rest[0] == ':' {
		return true
	}
	return strings.HasPrefix(rest, `,"`) || strings.HasPrefix(rest, `, "`) || strings.HasPrefix(rest, ",\n")
}

func isDomainEnding(rest string) bool {
	length := 0
	for length < len(rest) && length < 8 && asciiLetters[rest[length]] != 0 {
		length++
	}
	switch rest[:length] {
	case "com", "net", "org", "example", "xyz", "ru", "biz", "io", "co", "ai", "app", "dev", "cn", "top", "site", "online":
		return true
	}
	return false
}

// bounds gives the bytes from one token to another of the current sentence.
func (r *reader) bounds(first, last int) span { return span{r.tokens[first].start, r.tokens[last].end} }
