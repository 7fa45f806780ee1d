package proxytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// The token counts of every reply.
const (
	InputTokens  = 900
	OutputTokens = 7
)

type answer struct {
	Script
	id      string
	request gjson.Result
	stream  []string
}

// Quote is text as a JSON string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (a *answer) streams() bool { return a.request.Get("stream").Bool() }

func (a *answer) text() string { return Quote(strings.Join(a.Text, "")) }

func (a *answer) arguments() string { return `{"note":` + Quote(a.ToolInput) + `}` }

// named adds an event whose name is also its type. fields start with a comma.
func (a *answer) named(kind, fields string, args ...any) {
	a.stream = append(a.stream, fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(fields, args...)))
}

// events returns a stream's events, or a whole reply as one.
func (a *answer) events(path string) (status int, events []string) {
	var whole string
	switch path {
	case "/v1/chat/completions":
		whole = a.chat()
	case "/v1/responses":
		whole = a.response()
	case "/v1/messages":
		signature, bound := sign(a.request, a.id)
		if !bound {
			return http.StatusBadRequest, []string{`{"type":"error","error":{"type":"invalid_request_error","message":"Invalid signature in thinking block. The block is bound to a different conversation."}}`}
		}
		whole = a.message(signature)
	case "/v1/models":
		whole = `{"object":"list","data":[{"id":"stand-in","object":"model","type":"model"}],"has_more":false}`
	default:
		return http.StatusNotFound, []string{`{"error":{"message":"no such route"}}`}
	}
	if a.streams() {
		return http.StatusOK, a.stream
	}
	return http.StatusOK, []string{whole}
}

// brokeOff ends a stream early if the script says so.
func (a *answer) brokeOff() bool {
	if a.Fail {
		a.named("error", `,"error":{"type":"overloaded_error","message":"Overloaded"}`)
	}
	return a.streams() && (a.Fail || a.Cut)
}

func (a *answer) chat() string {
	head := `{"id":"chatcmpl-` + a.id + `","object":"chat.completion","created":1,"model":"stand-in","choices":[`
	chunk := func(choice string) { a.stream = append(a.stream, "data: "+head+`{"index":0,`+choice+"}]}\n\n") }
	message := `"role":"assistant"`
	if a.Thinking != "" {
		message += `,"reasoning_content":` + Quote(a.Thinking)
	}
	chunk(`"delta":{` + message + `}`)
	for _, text := range a.Text {
		chunk(`"delta":{"content":` + Quote(text) + `},"finish_reason":null`)
	}
	if a.brokeOff() {
		return ""
	}
	if a.ToolInput != "" {
		call := `"tool_calls":[{"index":0,"id":"call_` + a.id + `","type":"function","function":{"name":"save","arguments":` + Quote(a.arguments()) + `}}]`
		chunk(`"delta":{` + call + `}`)
		message += "," + call
	}
	chunk(`"delta":{},"finish_reason":"stop"`)
	usage := fmt.Sprintf(`],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, InputTokens, OutputTokens)
	a.stream = append(a.stream, "data: "+head+usage+"\n\n", "data: [DONE]\n\n")
	return head + `{"index":0,"finish_reason":"stop","message":{` + message + `,"content":` + a.text() + `}}` + usage
}

func (a *answer) response() string {
	var items []string
	add := func(item string) int {
		a.named("response.output_item.added", `,"output_index":%d,"item":%s`, len(items), item)
		items = append(items, item)
		return len(items) - 1
	}
	if a.Thinking != "" {
		at := add(`{"type":"reasoning","id":"rs_` + a.id + `","summary":[{"type":"summary_text","text":` + Quote(a.Thinking) + `}]}`)
		a.named("response.reasoning_summary_text.delta", `,"output_index":%d,"delta":%s`, at, Quote(a.Thinking))
	}
	at := add(`{"type":"message","id":"msg_` + a.id + `","role":"assistant","status":"completed","content":[{"type":"output_text","annotations":[],"text":` + a.text() + `}]}`)
	for _, text := range a.Text {
		a.named("response.output_text.delta", `,"output_index":%d,"content_index":0,"delta":%s`, at, Quote(text))
	}
	if a.brokeOff() {
		return ""
	}
	a.named("response.output_text.done", `,"output_index":%d,"content_index":0,"text":%s`, at, a.text())
	if a.ToolInput != "" {
		at := add(`{"type":"function_call","call_id":"call_` + a.id + `","name":"save","arguments":` + Quote(a.arguments()) + `}`)
		a.named("response.function_call_arguments.delta", `,"output_index":%d,"delta":%s`, at, Quote(a.arguments()))
	}
	whole := fmt.Sprintf(`{"id":"resp_%s","object":"response","status":"completed","output":[%s],"usage":{"input_tokens":%d,"output_tokens":%d}}`,
		a.id, strings.Join(items, ","), InputTokens, OutputTokens)
	a.named("response.completed", `,"response":%s`, whole)
	return whole
}

func (a *answer) message(signature string) string {
	const cached = 100
	head := fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":"stand-in","usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d},"content":[`,
		a.id, InputTokens-cached, cached, OutputTokens)
	a.named("message_start", `,"message":%s]}`, head)
	var blocks []string
	add := func(whole, start string, deltas ...string) {
		a.named("content_block_start", `,"index":%d,"content_block":%s`, len(blocks), start)
		for _, delta := range deltas {
			a.named("content_block_delta", `,"index":%d,"delta":%s`, len(blocks), delta)
		}
		a.named("content_block_stop", `,"index":%d`, len(blocks))
		blocks = append(blocks, whole)
	}
	if thinking := Quote(a.Thinking); a.Thinking != "" {
		add(`{"type":"thinking","thinking":`+thinking+`,"signature":"`+signature+`"}`, `{"type":"thinking","thinking":"","signature":""}`,
			`{"type":"thinking_delta","thinking":`+thinking+`}`, `{"type":"signature_delta","signature":"`+signature+`"}`)
	}
	var deltas []string
	for _, text := range a.Text {
		deltas = append(deltas, `{"type":"text_delta","text":`+Quote(text)+`}`)
	}
	add(`{"type":"text","text":`+a.text()+`}`, `{"type":"text","text":""}`, deltas...)
	if a.brokeOff() {
		return ""
	}
	if call := `{"type":"tool_use","id":"toolu_` + a.id + `","name":"save","input":`; a.ToolInput != "" {
		add(call+a.arguments()+`}`, call+`{}}`, `{"type":"input_json_delta","partial_json":`+Quote(a.arguments())+`}`)
	}
	a.named("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}`, OutputTokens)
	a.named("message_stop", "")
	return head + strings.Join(blocks, ",") + `],"stop_reason":"end_turn"}`
}
