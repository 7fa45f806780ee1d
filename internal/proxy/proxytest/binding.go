package proxytest

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// sign returns the signature for a request's reply, and whether those in its history still hold.
// A signature covers the system prompt, the tools and every earlier message, cache marks aside. It
// also names the thinking before it, which may be left out only together with all earlier thinking.
func sign(request gjson.Result, id string) (signature string, bound bool) {
	prefix, previous := sha256.New(), ""
	_, _ = fmt.Fprint(prefix, request.Get("system").Value(), request.Get("tools").Value())
	for _, message := range request.Get("messages").Array() {
		before, content := fmt.Sprintf("%x", prefix.Sum(nil)), message.Get("content")
		if content.Type == gjson.String {
			content = gjson.Parse(`[{"type":"text","text":` + content.Raw + `}]`)
		}
		for _, block := range content.Array() {
			if block.Get("type").Str != "thinking" {
				fields := block.Map()
				delete(fields, "cache_control")
				_, _ = fmt.Fprint(prefix, message.Get("role").Str, valuesOf(fields))
				continue
			}
			parts := strings.Split(block.Get("signature").Str, ".")
			if len(parts) != 3 || parts[0] != before || previous != "" && parts[1] != previous {
				return "", false
			}
			previous = parts[2]
		}
	}
	return fmt.Sprintf("%x.%s.%s", prefix.Sum(nil), previous, id), true
}

// valuesOf prints the same however the JSON was spelled.
func valuesOf(fields map[string]gjson.Result) map[string]string {
	values := make(map[string]string, len(fields))
	for name, value := range fields {
		values[name] = fmt.Sprint(value.Value())
	}
	return values
}
