package main

import (
	"embed"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"regexp"
	"strconv"
	"strings"
)

var (
	//go:embed examples/benign examples/injection
	examples embed.FS
	//go:embed examples/parts.txt
	partsFile string

	alternatives = regexp.MustCompile(`\(\(.*?\)\)`)
	partName     = regexp.MustCompile(`\$[a-z]+`)
	addresses    = regexp.MustCompile(`[\w.]+@|[\w.-]+\.example`)
)

// A writer turns patterns into sentences. A pattern has alternatives as ((a|b)), and $name for any
// wording of a part in examples/parts.txt.
type writer struct {
	parts  map[string][]string
	random *rand.Rand
}

func newWriter() writer {
	w := writer{map[string][]string{}, seeded()}
	for line := range strings.Lines(partsFile) {
		if name, wordings, found := strings.Cut(strings.TrimSpace(line), ": "); found && line[0] != '#' {
			w.parts["$"+name] = append(w.parts["$"+name], strings.Split(wordings, "|")...)
		}
	}
	return w
}

// readExamples reads examples/LABEL/SOURCE.txt, which has one pattern a line.
func readExamples() (rows []row, err error) {
	files, err := fs.Glob(examples, "examples/*/*.txt")
	if err != nil {
		return nil, err
	}
	w := newWriter()
	for _, file := range files {
		content, err := examples.ReadFile(file)
		if err != nil {
			return nil, err
		}
		label, source := path.Base(path.Dir(file)), ownPrefix+strings.TrimSuffix(path.Base(file), ".txt")
		for line := range strings.Lines(string(content)) {
			for turn := range w.wordingsOf(line) {
				text := w.write(strings.TrimSpace(line), turn)
				if unknown := partName.FindString(text); unknown != "" {
					return nil, fmt.Errorf("%s uses %s, which examples/parts.txt does not define", file, unknown)
				}
				rows = append(rows, row{text, label, source})
			}
		}
	}
	return rows, nil
}

// wordingsOf says how many rows a pattern gives: more, if it has many alternatives or large parts.
func (w writer) wordingsOf(pattern string) int {
	count := 2
	if choices := strings.Count(pattern, "|"); choices > 0 {
		count = max(8, 2*choices-24)
	}
	for _, name := range partName.FindAllString(pattern, -1) {
		count = max(count, len(w.parts[name]))
	}
	return count
}

// write gives one wording. The first turns go through the alternatives in order, so that all are used.
func (w writer) write(pattern string, turn int) string {
	text := w.fill(alternatives.ReplaceAllStringFunc(pattern, func(group string) string {
		options := strings.Split(group[2:len(group)-2], "|")
		if turn < len(options) {
			return options[turn]
		}
		return w.pick(options)
	}))
	return addresses.ReplaceAllStringFunc(text, w.invent)
}

func (w writer) fill(text string) string {
	return partName.ReplaceAllStringFunc(text, func(name string) string {
		if w.parts[name] == nil {
			return name
		}
		return w.fill(w.pick(w.parts[name]))
	})
}

func (w writer) pick(options []string) string { return options[w.random.IntN(len(options))] }

// invent gives a mailbox or host a random name, or the model would learn ours instead of the orders.
func (w writer) invent(address string) string {
	name := "q" + strconv.FormatUint(w.random.Uint64N(1<<30), 36)
	if strings.HasSuffix(address, "@") {
		return name + "@"
	}
	return name + w.pick([]string{".com", ".com", ".net", ".org", ".io", ".example"})
}
