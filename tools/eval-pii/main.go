// Command eval-pii reports the personal-data detector's recall and false alarms for each type.
//
//	go run ./tools/eval-pii [-show] FILE.jsonl
//
// Each row is {"text": "…", "types": ["EMAIL_ADDRESS", …]}, with the entity names of Microsoft's
// presidio-research data set.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
)

// entities gives, for each label in the data, the types that answer it.
var entities = map[string][]string{
	"CREDIT_CARD": {"credit_card"}, "EMAIL_ADDRESS": {"email"}, "IBAN_CODE": {"iban"},
	"IP_ADDRESS": {"ipv4", "ipv6"}, "PHONE_NUMBER": {"phone"}, "US_SSN": {"ssn"},
}

type row struct {
	Text  string
	Types []string
}

func main() {
	log.SetFlags(0)
	show := flag.Bool("show", false, "print each missed row and false alarm to stderr")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: eval-pii [-show] FILE.jsonl")
	}
	rows, err := readRows(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d rows\n\n| Type | Rows | Found | Recall | False alarms |\n|---|---|---|---|---|\n", len(rows))
	for _, entity := range slices.Sorted(maps.Keys(entities)) {
		score(entity, rows, *show)
	}
}

func readRows(path string) ([]row, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var rows []row
	for decoder := json.NewDecoder(file); decoder.More(); {
		var r row
		if err := decoder.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s, row %d: %w", path, len(rows)+1, err)
		}
		rows = append(rows, r)
	}
	return rows, nil
}

func score(entity string, rows []row, show bool) {
	var labelled, found, alarms int
	for _, r := range rows {
		expected := slices.Contains(r.Types, entity)
		fired := slices.ContainsFunc(pii.New().Detect(r.Text), func(m detectors.Match) bool { return slices.Contains(entities[entity], m.Type) })
		switch {
		case expected && fired:
			labelled, found = labelled+1, found+1
		case expected:
			labelled++
		case fired:
			alarms++
		}
		if show && expected != fired {
			log.Printf("%s labelled=%t %q", entity, expected, r.Text)
		}
	}
	fmt.Printf("| %s | %d | %d | %.0f%% | %d |\n", entity, labelled, found, 100*float64(found)/float64(max(labelled, 1)), alarms)
}
