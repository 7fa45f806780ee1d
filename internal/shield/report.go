package shield

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/mnemowatch/mnemowatch/detectors/standards"
)

// NewJSONL writes each finding to out as one line of JSON.
func NewJSONL(out *bufio.Writer) func(Finding) error {
	encoder := newEncoder(out)
	return func(f Finding) error {
		entries := standards.For(f.Category, f.Type)
		return encoder.Encode(struct {
			Finding
			OWASP []string `json:"owasp,omitempty"`
			CWE   []string `json:"cwe,omitempty"`
		}{f, standards.IDs(entries, standards.OWASP), standards.IDs(entries, standards.CWE)})
	}
}

func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
