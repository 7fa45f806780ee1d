package shield

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/standards"
	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/version"
)

// GitHub code scanning refuses a run with more results, or a rule with a longer description.
const mostSARIFResults, longestSARIFText = 25_000, 1_023

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind  string            `json:"columnKind"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
	Default          struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties struct {
		SecuritySeverity string   `json:"security-severity"`
		Tags             []string `json:"tags"`
	} `json:"properties"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifResult struct {
	RuleID       string           `json:"ruleId"`
	RuleIndex    int              `json:"ruleIndex"`
	Level        string           `json:"level"`
	Message      sarifText        `json:"message"`
	Locations    [1]sarifLocation `json:"locations"`
	Fingerprints struct {
		LineHash string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
	Properties struct {
		Category     detectors.Category     `json:"category"`
		Severity     detectors.Severity     `json:"severity"`
		Verification detectors.Verification `json:"verification"`
	} `json:"properties"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

var sarifScales = [...]struct{ level, score string }{
	detectors.Informational: {"note", "0.1"},
	detectors.Low:           {"note", "2.0"},
	detectors.Medium:        {"warning", "5.5"},
	detectors.High:          {"error", "8.0"},
	detectors.Critical:      {"error", "9.5"},
}

type sarifReport struct {
	out io.Writer
	worst
}

func (r *sarifReport) Finish(s Summary) error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}, Invocations: []sarifInvocation{r.invocation(s)}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "mnemowatch", version.String(), []sarifRule{}
	ruleIndexes, occurrences := map[string]int{}, map[string]int{}
	for _, f := range r.kept() {
		result := newSARIFResult(f, artifactURI(workingDir, f.Path))
		if _, known := ruleIndexes[result.RuleID]; !known {
			ruleIndexes[result.RuleID] = len(driver.Rules)
			driver.Rules = append(driver.Rules, newSARIFRule(f))
		}
		result.RuleIndex = ruleIndexes[result.RuleID]
		hash := result.Fingerprints.LineHash
		occurrences[hash]++
		result.Fingerprints.LineHash = fmt.Sprintf("%s:%d", hash, occurrences[hash])
		run.Results = append(run.Results, result)
	}
	return newEncoder(r.out).Encode(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func (r *sarifReport) invocation(s Summary) sarifInvocation {
	invocation := sarifInvocation{Successful: s.Failed == 0}
	notify := func(level, message string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifText{escapeSARIF(message)}})
	}
	for _, note := range s.Notes {
		if note.Failed {
			notify("error", note.Message)
		} else {
			notify("note", note.Message)
		}
	}
	if r.dropped() > 0 {
		notify("warning", fmt.Sprintf("The %d least severe findings are left out. Use --format jsonl for all of them.", r.dropped()))
	}
	return invocation
}

// ruleID is the finding's type, with its severity if that is unusual: a rule has only one.
func ruleID(f Finding) string {
	if f.Rule != "" {
		return f.Type + "/" + f.Rule
	}
	if info, builtIn := engine.Describe(f.Type); builtIn && info.Severity != f.Severity {
		return f.Type + "/" + f.Severity.String()
	}
	return f.Type
}

func newSARIFRule(f Finding) sarifRule {
	info, _ := engine.Describe(f.Type)
	rule := sarifRule{
		ID:               ruleID(f),
		ShortDescription: sarifText{shorten(f.Title, longestSARIFText)},
		FullDescription:  sarifText{shorten(cmp.Or(info.Why, f.Title), longestSARIFText)},
		Help:             sarifText{f.advice()},
	}
	scale := sarifScales[f.Severity]
	rule.Default.Level, rule.Properties.SecuritySeverity = scale.level, scale.score
	rule.Properties.Tags = []string{"security", string(f.Category)}
	for _, entry := range standards.For(f.Category, f.Type) {
		rule.Properties.Tags = append(rule.Properties.Tags, strings.ToLower("external/"+entry.Catalogue+"/"+entry.ID))
		rule.Help.Text += fmt.Sprintf("\n%s %s: %s", entry.ID, entry.Name, entry.URL)
	}
	return rule
}

func newSARIFResult(f Finding, uri string) sarifResult {
	result := sarifResult{RuleID: ruleID(f), Level: sarifScales[f.Severity].level}
	result.Properties.Category, result.Properties.Severity, result.Properties.Verification = f.Category, f.Severity, f.Verification
	label, region := f.label(), sarifRegion{f.Line, max(1, f.Column), f.EndLine, max(1, f.EndColumn)}
	if f.Part != "" {
		label, region = fmt.Sprintf("%s, line %d", label, f.Line), sarifRegion{1, 1, 1, 1}
	}
	result.Message.Text = escapeSARIF(label + ": " + f.Excerpt)
	result.Locations[0].Physical.Artifact.URI, result.Locations[0].Physical.Region = uri, region
	// Only masked text is hashed, so the hash cannot be used to guess a password.
	hash := sha256.Sum256([]byte(strings.Join([]string{uri, f.Part, f.Type, f.Excerpt}, "\x00")))
	result.Fingerprints.LineHash = fmt.Sprintf("%x", hash[:8])
	return result
}

// escapeSARIF keeps a file's text from being read as a link or a placeholder.
func escapeSARIF(text string) string {
	return strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}").Replace(text)
}

// artifactURI is relative for a file below the working directory, which is where CI has its checkout.
func artifactURI(workingDir, path string) string {
	if connect.IsURL(path) {
		return path
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(workingDir, path)
	}
	if relative, err := filepath.Rel(workingDir, path); err == nil && filepath.IsLocal(relative) {
		return (&url.URL{Path: filepath.ToSlash(relative)}).String()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
