// Package plainjson encodes JSON that is not bound for a page, so that <, > and & stay as written.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal is json.Marshal without the escapes for HTML.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Must is Marshal for a value whose type always encodes.
func Must(value any) []byte {
	text, err := Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
