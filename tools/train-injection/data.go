package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

const (
	attackLabel = "injection"
	benignLabel = "benign"
	ownPrefix   = "own-"
	proseSource = "prose"
)

// A row is one labelled text.
type row struct {
	Text   string `json:"text"`
	Label  string `json:"label"`
	Source string `json:"source"`
}

// readData reads every .jsonl file in folder. Rows with neither label are of some other task.
func readData(folder string) (rows []row, err error) {
	files, err := filepath.Glob(filepath.Join(folder, "*.jsonl"))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for lines := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(content, []byte("\uFEFF")))); lines.More(); {
			var next row
			if err := lines.Decode(&next); err != nil {
				return nil, fmt.Errorf("%s, after byte %d: %w", file, lines.InputOffset(), err)
			}
			if next.Label == attackLabel || next.Label == benignLabel {
				rows = append(rows, next)
			}
		}
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf(`%s has no .jsonl rows such as {"text": "…", "label": "injection" or "benign", "source": "…"}`, folder)
	}
	return rows, nil
}

// readProse takes the paragraphs of Markdown files and Go comments under folder as benign rows.
func readProse(folder string) (rows []row, err error) {
	seen := map[string]bool{}
	add := func(text string) {
		for paragraph := range strings.SplitSeq(text, "\n\n") {
			if len(paragraph) >= 30 && len(paragraph) <= 2000 && !seen[paragraph] {
				seen[paragraph] = true
				rows = append(rows, row{paragraph, benignLabel, proseSource})
			}
		}
	}
	err = filepath.WalkDir(folder+string(filepath.Separator), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == "testdata":
			return filepath.SkipDir
		case strings.HasSuffix(file, ".md") && !entry.IsDir():
			content, err := os.ReadFile(file)
			add(string(content))
			return err
		case strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") && !entry.IsDir():
			parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for _, comment := range parsed.Comments {
				add(comment.Text())
			}
		}
		return nil
	})
	return rows, err
}

// credentialRows are secrets under their usual labels. They are another detector's business.
func credentialRows() (rows []row) {
	generator := fake.New(1)
	for _, kind := range fake.SecretTypes() {
		rows = append(rows, row{fake.Label(kind) + generator.Value(kind), benignLabel, ownPrefix + "credentials"})
	}
	return rows
}
