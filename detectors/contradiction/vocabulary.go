package contradiction

import (
	"strings"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// stems makes a lazily built set of words.
func stems(words string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(words) {
			set[prose.Stem(word)] = true
		}
		return set
	})
}

// labels introduce a remark, an item or a turn. As the last word of a key they take many values.
var labels = stems(`note example tip hint todo fixme warning caution important see also link source reference ref step changelog
	key secret token password credential session trace hash checksum commit
	question answer q a input output result return returns param parameter argument arg option usage description summary
	detail comment reason why how what when then given good bad correct incorrect wrong right before after pro con use run
	fix fixed feat feature bug chore doc docs test refactor perf ci build add added change changed remove removed update
	updated new issue problem solution error info debug user assistant human system ai agent tool task item action idea goal
	fact rule lesson learning decision preference like dislike hobby interest skill tag topic reminder observation insight
	event done next command file import include exclude allow deny prefer avoid try default value type case e.g eg ie
	by cc from to subject re date time mood weather created modified timestamp message text content http https mailto
	expected actual got want thank credit copyright breaking deprecated fyi nb ps memory entry log request response`)

// identities name the record that the lines after them describe.
var identities = stems(`name id title uuid slug`)

// topics are headings that sort notes and do not say who or what they are about.
var topics = stems(`note notes memory memories fact facts session log daily journal today summary context general misc other
	important key current update updated new old latest recent setting config configuration preference pref project team
	user profile info information detail about overview decision infrastructure infra ops operation deployment deploy
	environment setup contact people billing finance long term agent assistant knowledge learned thing remember reference
	meeting work personal claude gemini md main core stack tech convention rule instruction entry record item copy later
	earlier first second file database on monday tuesday wednesday thursday friday saturday sunday`)

// attributes have one value even where it is an ordinary word: "The theme is dark".
var attributes = stems(`color colour editor language database region timezone zone theme branch owner manager contact lead
	provider vendor plan tier currency framework format shell city country policy mode environment host server port address
	deadline budget limit timeout email version method level day approver`)

func takesManyValues(key []prose.Word) bool {
	last := key[len(key)-1]
	if last.Kind == prose.Number {
		return len(key) == 1 || labels()[key[len(key)-2].Text]
	}
	switch last.Text {
	case "dat", "tim", "typ", "user", "command", "fil", "agent", "tool", "system", "sourc", "valu":
		// These are loose alone, and definite in "launch date" or "database user".
		return len(key) == 1
	}
	return labels()[last.Text]
}

// opensNoKey is true of words that start code, a clause or a reference to something said before.
func opensNoKey(word string) bool {
	switch word {
	case "var", "let", "const", "export", "set", "def", "func", "type", "for", "if", "else", "when", "while", "where", "unless", "once",
		"it", "this", "that", "these", "there", "here", "he", "she", "they", "his", "her", "its", "their", "you", "what", "which", "who",
		"a", "an", "one", "another", "each", "every", "some", "any", "all", "no", "and", "but", "or", "so", "as", "with", "in", "see", "use",
		"ensure", "verify", "check", "make", "assume", "suppose", "say", "maybe", "yesterday", "today", "today's", "last":
		return true
	}
	return false
}

// judgements describe a thing and do not name it: "The database is slow".
var judgements = stems(`slow fast down up ready fine good bad great nice big small large tight high low new old busy away
	optional required empty full valid invalid available unavailable correct wrong important stable broken safe secure
	late close near clear simple easy hard expensive cheap helpful happy sick out back`)
