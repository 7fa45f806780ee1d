// Package wire reads and extends the providers' requests, and watches their replies. It changes a
// request by splicing, so every byte that it does not know stays as the client sent it.
package wire

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// A Protocol is one of the providers' APIs.
type Protocol string

// The protocols.
const (
	Chat      Protocol = "chat_completions"
	Responses Protocol = "responses"
	Messages  Protocol = "messages"
)

// parse refuses what is not JSON. Unlike gjson's check, the standard one bounds its depth.
func parse(document []byte) (gjson.Result, bool) {
	if !json.Valid(document) {
		return gjson.Result{}, false
	}
	return gjson.ParseBytes(document), true
}

// elements iterates over an array, and over nothing else. Each has its Index in the document.
func elements(array gjson.Result) func(func(gjson.Result) bool) {
	return func(yield func(gjson.Result) bool) {
		if array.IsArray() {
			array.ForEach(func(_, element gjson.Result) bool { return yield(element) })
		}
	}
}

// textOf is the visible text of a message's content, its blocks joined by a separator.
func textOf(content gjson.Result, separator string) string {
	if content.Type == gjson.String {
		return content.Str
	}
	var text []byte
	for block := range elements(content) {
		switch block.Get("type").Str {
		case "text", "input_text", "output_text":
			if len(text) > 0 {
				text = append(text, separator...)
			}
			text = append(text, block.Get("text").Str...)
		}
	}
	return string(text)
}

// signatureOf is what identifies a thinking block, and is empty for any other block.
func signatureOf(block gjson.Result) (signature string, thinking bool) {
	switch block.Get("type").Str {
	case "thinking":
		return block.Get("signature").Str, true
	case "redacted_thinking":
		return block.Get("data").Str, true
	}
	return "", false
}
