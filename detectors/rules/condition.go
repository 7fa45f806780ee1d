package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Fields lists what a condition can look at.
func Fields() []string {
	return []string{"confidence", "memory_type", "recall_count", "agent_id", "entity_path", "key", "shared", "value"}
}

// Ops lists the comparisons that fit a field.
func Ops(field string) []string {
	switch field {
	case "confidence", "recall_count":
		return []string{"eq", "ne", "lt", "lte", "gt", "gte"}
	case "shared":
		return []string{"eq", "ne"}
	case "value":
		return []string{"eq", "ne", "lt", "lte", "gt", "gte", "contains"}
	}
	return []string{"eq", "ne", "contains"}
}

// Operand is the condition's value as a person would type it.
func (c Condition) Operand() string {
	var text string
	if json.Unmarshal(c.Value, &text) == nil {
		return text
	}
	return string(bytes.TrimSpace(c.Value))
}

func (c Condition) String() string { return c.Field + " " + c.Op + " " + string(c.Value) }

type test func(*subject) bool

func (c *compiled) setConditions(conditions []Condition) error {
	if len(conditions) == 0 || len(conditions) > mostConditions {
		return invalid("conditions", "give between 1 and %d conditions", mostConditions)
	}
	for i, condition := range conditions {
		condition.Field, condition.Op = tidy(condition.Field), tidy(condition.Op)
		at := fmt.Sprintf("conditions[%d].", i)
		if !slices.Contains(Fields(), condition.Field) {
			return invalid(at+"field", "use one of %s", strings.Join(Fields(), ", "))
		}
		if ops := Ops(condition.Field); !slices.Contains(ops, condition.Op) {
			return invalid(at+"op", "%s takes %s", condition.Field, strings.Join(ops, ", "))
		}
		operand, problem := condition.typedOperand()
		if problem != "" {
			return invalid(at+"value", "%s", problem)
		}
		condition.Value, _ = json.Marshal(operand) // a finite number, bool or string
		c.Conditions, c.tests = append(c.Conditions, condition), append(c.tests, newTest(condition, operand))
	}
	return nil
}

// typedOperand reads the value as the float64, bool or string that the field needs, however it is quoted.
func (c Condition) typedOperand() (operand any, problem string) {
	text := c.Operand()
	number, isNumber := parseNumber(text)
	switch raw := bytes.TrimSpace(c.Value); {
	case text == "" || raw[0] == '[' || raw[0] == '{':
		return nil, "give one value to compare with"
	case len(text) > longestPattern:
		return nil, fmt.Sprintf("a value has at most %d bytes", longestPattern)
	case c.Field == "confidence":
		return number, unless(isNumber && number >= 0 && number <= 1, "confidence is a number from 0 to 1")
	case c.Field == "recall_count":
		return number, unless(isNumber && number >= 0 && number == math.Trunc(number), "recall_count is a whole number, 0 or more")
	case c.Field == "shared":
		return tidy(text) == "true", unless(tidy(text) == "true" || tidy(text) == "false", "shared is true or false")
	case c.Field == "memory_type" && c.Op != "contains":
		known := slices.Contains([]string{"fact", "belief", "experience", "procedure"}, tidy(text))
		return tidy(text), unless(known, "memory_type is fact, belief, experience or procedure")
	case c.Op[0] == 'l' || c.Op[0] == 'g':
		return number, unless(isNumber, c.Op+" compares numbers; for text use eq, ne or contains")
	}
	return text, ""
}

func unless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func newTest(c Condition, operand any) test {
	switch want := operand.(type) {
	case bool:
		return func(s *subject) bool { return (s.Shared == want) == (c.Op == "eq") }
	case float64:
		return func(s *subject) bool {
			have, known := s.number(c.Field)
			return known && ordered(c.Op, cmp.Compare(have, want))
		}
	}
	want := operand.(string)
	if c.Op == "contains" {
		folded := fold(nil, want)
		return func(s *subject) bool {
			if c.Field == "value" {
				return bytes.Contains(s.folded(), folded)
			}
			return bytes.Contains(fold(nil, s.word(c.Field)), folded)
		}
	}
	return func(s *subject) bool {
		have := s.word(c.Field)
		return (have != "" || c.Field == "value") && (have == want) == (c.Op == "eq")
	}
}

func ordered(op string, order int) bool {
	switch op {
	case "lt":
		return order < 0
	case "lte":
		return order <= 0
	case "gt":
		return order > 0
	case "gte":
		return order >= 0
	}
	return (order == 0) == (op == "eq")
}

// number reports false for what the store does not know, which meets no condition.
func (s *subject) number(field string) (float64, bool) {
	switch {
	case field == "recall_count":
		return float64(s.RecallCount), true
	case field == "value":
		return parseNumber(s.decoded())
	case s.Confidence != nil:
		return *s.Confidence, true
	}
	return 0, false
}

func (s *subject) word(field string) string {
	switch field {
	case "memory_type":
		return s.MemoryType
	case "agent_id":
		return s.AgentID
	case "entity_path":
		return s.EntityPath
	case "key":
		return s.Key
	}
	return s.decoded()
}
