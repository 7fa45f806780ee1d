// Package secret finds credentials: tokens known by their shape, values that a label or sentence
// calls a password or key, private keys, and any of them escaped or encoded.
//
// A text is read twice: once for a few label words, and once for long runs of token characters.
// Patterns run only on the runs that look random, and only when their keyword is at hand.
package secret

import (
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
	"github.com/mnemowatch/mnemowatch/detectors/internal/literal"
	"github.com/mnemowatch/mnemowatch/detectors/internal/overlap"
)

const (
	// deepest is how many layers of escaping and encoding are undone.
	deepest = 5
	// shortestRun is the least length of a token known by its shape.
	shortestRun = 16
)

var runBytes = ascii.Alnum("_-+/.=~:")

type detector struct{}

// New makes the detector. Its matches are ordered by Start and never overlap.
func New() detectors.Detector { return detector{} }

func (detector) Detect(text string) []detectors.Match { return detect(text, 0) }

// A scan is one reading of one text: the input, or something decoded from it.
type scan struct {
	text    string
	depth   int
	matches []detectors.Match

	// How far each kind of reading has come, so that none covers the same ground again.
	labelsRead, base64Read, commandsRead, cookiesRead int
	// The rows of the latest table.
	rowsStart, rowsEnd int
	// awsKeyEnd is where the latest AWS key id ended.
	awsKeyEnd int
}

func detect(text string, depth int) []detectors.Match {
	s := scan{text: text, depth: depth}
	// Decoded matches come first, so that they win a tie and Value is the decoded one.
	s.readEscapes()
	s.readRuns()
	s.readCues()
	return withRepeats(text, overlap.Resolve(s.matches, specificity))
}

func (s *scan) readRuns() {
	for start, end := runBytes.NextRun(s.text, 0, shortestRun); start >= 0; start, end = runBytes.NextRun(s.text, end, shortestRun) {
		switch run := s.text[start:end]; {
		case isUUID(run):
			s.readPack(start, end)
		case s.readShaped(start, end), !hasRandomStretch(run):
		default:
			s.readPack(start, end)
			if !s.readEncoded(start, end) {
				s.readUnlabelled(start, end)
			}
		}
	}
}

type cueKind int

const (
	labelCue cueKind = iota
	foreignLabelCue
	urlCue
	dsnCue
	privateKeyCue
	commandCue
	pipeCue
	seedCue
	cookieCue
	pinCue
	pgpassCue
)

// cues are the words near which a secret with no shape of its own may stand.
type cues struct {
	set   *literal.Set
	words []string
	kinds []cueKind
}

var loadCues = sync.OnceValue(func() *cues {
	var all cues
	for kind, words := range [][]string{
		labelCue:        {"pass", "pwd", "_pw", "secret", "token", "key", "auth", "credential", "creds", "bearer", "psk", "psw", ".pw", "pw:", "pw=", "pw is", " pw ", "sig="},
		foreignLabelCue: foreignPasswordWords,
		urlCue:          {"://"},
		dsnCue:          {"@tcp("},
		privateKeyCue:   {"--begin ", "- begin "},
		commandCue:      commandNames,
		pipeCue:         passwordReaders,
		seedCue:         {"seed phrase", "seed_phrase", "recovery phrase", "mnemonic"},
		pinCue:          {"pin:", "pin=", "pin is ", "pin code"},
		pgpassCue:       pgpassCues,
		cookieCue:       {"cookie:", "cookie\":"},
	} {
		for _, word := range words {
			all.words, all.kinds = append(all.words, word), append(all.kinds, cueKind(kind))
		}
	}
	all.set = literal.New(all.words...)
	return &all
})

func (s *scan) readCues() {
	cues := loadCues()
	for at, index := range cues.set.All(s.text) {
		switch cues.kinds[index] {
		case labelCue:
			s.readLabel(blankBytes.End(s.text, at))
		case foreignLabelCue:
			s.readValueOf(label{kind: passwordLabel, start: at, end: at + len(cues.words[index]), foreign: true})
		case urlCue:
			s.readURL(at)
		case dsnCue:
			s.readDSN(at)
		case privateKeyCue:
			s.readPrivateKey(at)
		case commandCue:
			s.readCommand(at)
		case pipeCue:
			s.readPiped(at)
		case seedCue:
			s.readSeedPhrase(at)
		case pinCue:
			s.readPIN(at)
		case pgpassCue:
			s.readPgpass(at)
		case cookieCue:
			s.readCookies(at)
		}
	}
}

// report adds text[start:end] as a secret of a kind.
func (s *scan) report(kind *detectors.Info, start, end int, proven bool, signal detectors.Signal) {
	verification := detectors.Structural
	if !proven {
		if insideMask(s.text, start) {
			return
		}
		verification = detectors.Heuristic
	}
	s.matches = append(s.matches, detectors.Match{
		Category: detectors.Secret, Type: kind.Type, Severity: kind.Severity, Verification: verification,
		Start: start, End: end, Value: s.text[start:end], Signals: []detectors.Signal{signal},
	})
}

// specificity ranks the matches of one credential: the more a type says about it, the better.
func specificity(m detectors.Match) int {
	rank := 4
	switch m.Type {
	case highEntropyToken.Type:
		return 0
	case hardcodedSecret.Type, hardcodedPassword.Type, authorizationHeader.Type:
		return 1
	case connectionString.Type, urlPassword.Type:
		return 2
	case privateKey.Type:
		return 8
	}
	if m.Signals[0].Name == packSignal {
		rank = 3
	}
	if m.Verification.Confirmed() {
		rank += 2
	}
	return rank
}
