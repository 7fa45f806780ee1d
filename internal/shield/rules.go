package shield

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// Rules are a user's rules, made to fit files: a file's path below the scanned folder is its
// entity path, its name is the key, and each of its lines is a value.
type Rules struct {
	// Inapplicable says, for each rule that files cannot meet, why.
	Inapplicable []string

	onText, onLines, onFiles *rules.Set
	// secret is true, by ID, for the rules whose matches must not be shown.
	secret []bool
}

// ruleSeparator joins a match's type to the name of the rule that made it.
const ruleSeparator = ":"

// LoadRules reads a rules file.
func LoadRules(path string) (*Rules, error) {
	loaded, err := loadRules(path)
	if err != nil {
		return nil, fmt.Errorf("rules file %s", newMasker().shown(path+": "+cause(err).Error()))
	}
	return loaded, nil
}

func loadRules(path string) (*Rules, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, rules.LargestFile+1))
	if err != nil {
		return nil, err
	}
	parsed, err := rules.Parse(data)
	if err != nil {
		return nil, err
	}
	r := &Rules{}
	bySet := map[**rules.Set][]rules.Rule{}
	for id, rule := range parsed {
		r.secret = append(r.secret, rule.Action == rules.Mask || rule.Kind == rules.KindEntropy)
		// A scan acts on nothing, and a mask rule is the one whose hits are never capped.
		if rule.ID = int64(id); rule.Kind != rules.KindCondition {
			rule.Action = rules.Mask
		}
		if set := r.setFor(rule); set != nil {
			bySet[set] = append(bySet[set], rule)
		}
	}
	for set, members := range bySet {
		if *set, err = rules.Compile(members); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Rules) setFor(rule rules.Rule) **rules.Set {
	if rule.Disabled {
		return nil
	}
	if rule.Kind != rules.KindCondition {
		return &r.onText
	}
	set := &r.onFiles
	for _, condition := range rule.Conditions {
		switch condition.Field {
		case "value":
			set = &r.onLines
		case "entity_path", "key":
		default:
			r.Inapplicable = append(r.Inapplicable, printable(fmt.Sprintf("rule “%s” is not applied: files have no %s", rule.Name, condition.Field)))
			return nil
		}
	}
	return set
}

// match returns the rules' matches in text, and those of them that excerpts must hide.
func (r *Rules) match(file connect.File, text connect.Text, body sealed) (matches, hidden []detectors.Match) {
	entry := rules.Entry{EntityPath: entityPath(file), Key: filepath.Base(file.Path), Text: body.text}
	add := func(hit rules.Hit, start, end int) {
		hit.Start, hit.End = body.original(start, end)
		hit.Type += ruleSeparator + hit.Rule.Name
		matches = append(matches, hit.Match)
		if r.secret[hit.Rule.ID] {
			hidden = append(hidden, detectors.Match{Category: detectors.Secret, Type: "policy", Start: hit.Start, End: hit.End})
		}
	}
	for _, hit := range r.onText.Match(entry) {
		add(hit, hit.Start, hit.End)
	}
	if text.From == 0 {
		for _, hit := range r.onFiles.Match(entry) {
			add(hit, 0, 0)
		}
	}
	if r.onLines.Empty() {
		return matches, hidden
	}
	start := 0
	for line := range strings.Lines(body.text) {
		if entry.Text = strings.TrimRight(line, "\r\n"); entry.Text != "" {
			for _, hit := range r.onLines.Match(entry) {
				add(hit, start, start+len(entry.Text))
			}
		}
		start += len(line)
	}
	return matches, hidden
}

func entityPath(file connect.File) string {
	path, err := filepath.Rel(file.Root, file.Path)
	if err != nil || path == "." {
		path = filepath.Clean(file.Path)
	}
	return filepath.ToSlash(path)
}
