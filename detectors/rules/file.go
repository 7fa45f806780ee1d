package rules

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mnemowatch/mnemowatch/detectors"
)

// The limits on a rules file.
const (
	LargestFile = 1 << 20
	MostRules   = 1000
)

// Parse reads and checks a rules file: YAML or JSON, holding a list of rules by itself or under
// the key "rules". An error gives the line.
func Parse(data []byte) ([]Rule, error) {
	list, err := ruleNodes(data)
	if err != nil {
		return nil, err
	}
	if len(list) > MostRules {
		return nil, fmt.Errorf("a rules file holds at most %d rules", MostRules)
	}
	rules, lines := make([]Rule, len(list)), map[string]int{}
	for i, node := range list {
		if rules[i], err = parseRule(node); err != nil {
			return nil, fmt.Errorf("rule %d, line %d: %w", i+1, node.Line, err)
		}
		if first, taken := lines[rules[i].Name]; taken {
			return nil, fmt.Errorf("rule %d, line %d: %w", i+1, node.Line, invalid("name", "the rule on line %d has the same name", first))
		}
		lines[rules[i].Name] = node.Line
	}
	return rules, nil
}

// ruleNodes returns the rules of every document in the file, so that joined files lose none.
func ruleNodes(data []byte) (list []*yaml.Node, err error) {
	if len(data) > LargestFile {
		return nil, errors.New("a rules file has at most 1 MiB")
	}
	decoder, found := yaml.NewDecoder(bytes.NewReader(data)), false
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not valid YAML: %s (indent with plain spaces, not tabs, and put patterns in single quotes)", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		node := document.Content[0]
		if node.Tag == "!!null" {
			continue
		}
		if node.Kind == yaml.MappingNode && len(node.Content) == 2 && tidy(node.Content[0].Value) == "rules" {
			node = node.Content[1]
		}
		if node.Kind != yaml.SequenceNode {
			return nil, fmt.Errorf(`line %d: expected only "rules:" with a list of rules below it`, node.Line)
		}
		list, found = append(list, node.Content...), true
	}
	if !found {
		return nil, errors.New(`the file is empty: it needs "rules:" with a list of rules below it`)
	}
	return list, nil
}

func parseRule(node *yaml.Node) (Rule, error) {
	var (
		rule       Rule
		severity   string
		conditions []yaml.Node
		enabled    = true
		ignored    yaml.Node
	)
	err := decodeFields(node, "", map[string]any{
		"name": &rule.Name, "kind": &rule.Kind, "severity": &severity, "scope": &rule.Scope, "action": &rule.Action,
		"pattern": &rule.Pattern, "keywords": &rule.Keywords, "min_entropy": &rule.MinEntropy, "conditions": &conditions,
		"disabled": &rule.Disabled,
		// What the API adds when it lists rules.
		"enabled": &enabled, "id": &ignored, "created_by": &ignored, "created_at": &ignored, "updated_at": &ignored,
	})
	if err != nil {
		return rule, err
	}
	rule.Disabled = rule.Disabled || !enabled
	if rule.Severity, err = ParseSeverity(severity); err != nil {
		return rule, err
	}
	for i := range conditions {
		var c Condition
		var operand string
		fields := map[string]any{"field": &c.Field, "op": &c.Op, "value": &operand}
		if err := decodeFields(&conditions[i], fmt.Sprintf("conditions[%d].", i), fields); err != nil {
			return rule, err
		}
		rule.Conditions = append(rule.Conditions, NewCondition(c.Field, c.Op, operand))
	}
	return Check(rule)
}

// ParseSeverity reads a rule's severity, which is medium if not given.
func ParseSeverity(name string) (detectors.Severity, error) {
	if name == "" {
		return detectors.Medium, nil
	}
	severity, err := detectors.ParseSeverity(name)
	if err != nil {
		return 0, invalid("severity", "use one of critical, high, medium, low, info")
	}
	return severity, nil
}

// NewCondition makes a condition from typed text. Check gives the value its field's type.
func NewCondition(field, op, operand string) Condition {
	value, _ := json.Marshal(operand) // a string always encodes
	return Condition{field, op, value}
}

// decodeFields decodes a mapping key by key, so that an error can name the field.
func decodeFields(node *yaml.Node, prefix string, targets map[string]any) error {
	if node.Kind != yaml.MappingNode {
		return errors.New("expected fields, each as name: value")
	}
	var seen []string
	for pair := range slices.Chunk(node.Content, 2) {
		key := tidy(pair[0].Value)
		field := fmt.Sprintf("%s%.40s", prefix, key)
		switch target, known := targets[key]; {
		case !known:
			return invalid(field, "no such field")
		case slices.Contains(seen, key):
			return invalid(field, "given twice")
		case pair[1].Decode(target) != nil:
			return invalid(field, "expected %s", shapeOf(target))
		}
		seen = append(seen, key)
	}
	return nil
}

func shapeOf(target any) string {
	switch target.(type) {
	case *[]string, *[]yaml.Node:
		return "a list, such as [first, second]"
	case *float64:
		return "a number, such as 4.5"
	case *bool:
		return "true or false"
	}
	return "one value; put it in single quotes if it starts with [ or {"
}

// Write renders checked rules as a file that Parse reads.
func Write(rules []Rule) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(struct{ Rules []Rule }{rules})
	err = errors.Join(err, encoder.Close())
	return out.Bytes(), err
}

// MarshalYAML writes the value as the number, boolean or text that it is.
func (c Condition) MarshalYAML() (any, error) {
	plain := struct {
		Field, Op string
		Value     any
	}{Field: c.Field, Op: c.Op}
	err := json.Unmarshal(c.Value, &plain.Value)
	return plain, err
}
